// SPDX-License-Identifier: GPL-2.0
/*
 * lbrtool record --keep. Judging a long block and making a save both read symbols, which takes
 * time and memory. So a forked worker does them, and the recorder goes on meanwhile.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/stalls.h"
#include "cmd/commands.h"
#include "cmd/save.h"
#include "host/killable.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "view/paths.h"

/* After a trial that found no stall, the next one waits so many times as long as it took. */
#define TRIAL_PAUSE_FACTOR	4
#define LONGEST_TRIAL_PAUSE_NS	(500 * NSEC_PER_MSEC)

enum worker_status { WORKER_SAVED, WORKER_FAILED, WORKER_FOUND_NO_STALL };

struct keeper {
	struct block_sink sink;		/* passes all on to the window, and watches it */
	struct record_options *options;
	char *prefix;
	struct child child;
	struct recorder *recorder;
	struct window *window;
	struct stall_watch watch;
	u64 forget_idle_ns;

	pid_t worker;
	u64 worker_start_ns;
	struct long_block_list on_trial;	/* empty if the save was asked for */
	u64 next_trial_ns;
	size_t nr_saves, nr_failures;
	bool told_full;
};

static atomic_bool save_requested;

static void request_save(int number __maybe_unused)
{
	save_requested = true;
}

static struct keeper *keeper_of(struct block_sink *sink)
{
	return (struct keeper *)sink;
}

static void pass_begin(struct block_sink *sink, u64 time_ns)
{
	struct block_sink *window = &keeper_of(sink)->window->sink;

	window->begin(window, time_ns);
}

static void pass_drained(struct block_sink *sink, u64 time_ns)
{
	struct block_sink *window = &keeper_of(sink)->window->sink;

	window->drained(window, time_ns);
}

static void pass_loss(struct block_sink *sink, u64 count, u64 time_ns)
{
	struct block_sink *window = &keeper_of(sink)->window->sink;

	window->loss(window, count, time_ns);
}

static void pass_task(struct block_sink *sink, const struct task_event *event)
{
	struct keeper *keeper = keeper_of(sink);

	keeper->window->sink.task(&keeper->window->sink, event);
	if (event->kind == TASK_EXIT)
		stall_watch_forget_thread(&keeper->watch, event->tid);
}

/* Takes the blocks that have ended, and in a glance those that have not. */
static void pass_block(struct block_sink *sink, const struct block *block)
{
	struct keeper *keeper = keeper_of(sink);

	if (!(block->flags & BLOCK_PAST_END))
		keeper->window->sink.block(&keeper->window->sink, block);
	if (keeper->watch.min_ns)
		stall_watch_add(&keeper->watch, block);
}

static enum worker_status save_on_request(const struct keeper *keeper, struct save save)
{
	const struct target *target = &keeper->options->follow.collect.target;
	struct pid_list processes = target_processes(target);

	if (target_is_family(target))
		pid_list_add_descendants(&processes);
	save.processes = target->kind == TARGET_ALL ? NULL : &processes;
	save.reason = "SIGUSR1 asked for it";
	return save_write(&save) ? WORKER_FAILED : WORKER_SAVED;
}

static enum worker_status save_if_stalled(struct keeper *keeper, struct save save)
{
	struct long_block_list *stalls = &keeper->on_trial;
	struct pid_list processes = { };
	struct stall_trial trial;

	stall_trial_open(&trial, stalls);
	save_replay(&save, &trial.sink);
	stall_trial_decide(&trial);
	if (!stalls->count)
		return WORKER_FOUND_NO_STALL;
	for (size_t i = 0; i < stalls->count; i++)
		pid_list_add(&processes, stalls->all[i].pid);
	save.processes = &processes;
	save.reason = xasprintf("thread %d (%s) was blocked for %s in %s", stalls->all->tid,
				stalls->all->comm, duration_format(stalls->all->length_ns).text,
				path_in_brief(stalls->all->path, 3));
	stall_trial_close(&trial);
	return save_write(&save) ? WORKER_FAILED : WORKER_SAVED;
}

/* Starts a trial of the suspects, or a save that was asked for. */
static void start_worker(struct keeper *keeper, bool is_trial)
{
	struct window *open_blocks = window_new(0);
	struct save save = {
		keeper->prefix, keeper->options->keep.limit_bytes, .past = keeper->window,
		.open_blocks = open_blocks,
		.end_ns = recorder_peek(keeper->recorder, &open_blocks->sink),
	};

	if (is_trial) {
		keeper->on_trial = keeper->watch.suspects;
		keeper->watch.suspects = (struct long_block_list){ };
	}
	keeper->worker_start_ns = monotonic_ns();
	keeper->worker = fork();
	if (!keeper->worker) {
		killable_disown();
		_exit(is_trial ? save_if_stalled(keeper, save) : save_on_request(keeper, save));
	}
	window_free(open_blocks);
}

static void await_worker(struct keeper *keeper, int wait_flags)
{
	int status = W_EXITCODE(WORKER_FAILED, 0);
	u64 now;

	if (keeper->worker < 0)
		pr_err("cannot start a save: %s", strerror(errno));
	else if (!keeper->worker || !waitpid(keeper->worker, &status, wait_flags))
		return;
	if (WIFSIGNALED(status))
		pr_err("a save was ended by a signal: %s", strsignal(WTERMSIG(status)));
	now = monotonic_ns();
	if (status == W_EXITCODE(WORKER_FOUND_NO_STALL, 0)) {
		stall_watch_acquit(&keeper->watch, &keeper->on_trial);
		keeper->next_trial_ns = now + min_u64(LONGEST_TRIAL_PAUSE_NS, TRIAL_PAUSE_FACTOR *
						      (now - keeper->worker_start_ns));
	} else {
		++*(status ? &keeper->nr_failures : &keeper->nr_saves);
		if (keeper->on_trial.count)
			keeper->next_trial_ns = keeper->worker_start_ns +
						keeper->options->keep.gap_ns;
	}
	free(keeper->on_trial.all);
	keeper->on_trial = (struct long_block_list){ };
	keeper->worker = 0;
}

/* Suspects that come within the gap after a save are tried at its end, so none is missed. */
static void save_if_due(struct keeper *keeper, u64 now, int wait_flags)
{
	await_worker(keeper, wait_flags);
	if (keeper->worker)
		return;
	if (atomic_exchange(&save_requested, false))
		start_worker(keeper, false);
	else if (keeper->watch.suspects.count && now >= keeper->next_trial_ns)
		start_worker(keeper, true);
	await_worker(keeper, wait_flags);
}

static void tick(struct keeper *keeper, u64 now)
{
	/* A place that was idle may turn out not to be, once its thread has shown other waits. */
	if (now >= keeper->forget_idle_ns) {
		hashmap_clear(&keeper->watch.idle_places, NULL);
		keeper->forget_idle_ns = now + keeper->window->length_ns;
	}
	if (keeper->watch.min_ns)
		recorder_glance(keeper->recorder, keeper->watch.min_ns, &keeper->sink);
	if (keeper->window->was_full && !keeper->told_full)
		pr_warn("%lu MiB hold less than --keep asks for; narrow the target",
			WINDOW_MAX_BYTES >> 20);
	keeper->told_full = keeper->window->was_full;
}

static int keep(struct keeper *keeper)
{
	const struct record_options *options = keeper->options;
	u64 now = monotonic_ns(), next_tick = now;
	u64 deadline = options->duration_ns ? now + options->duration_ns : UINT64_MAX;

	pr_message("", "keeping the last %s from source %s; 'kill -USR1 %d' saves it",
		   duration_format(options->keep.length_ns).text,
		   recorder_totals(keeper->recorder)->source, getpid());
	while (!follow_must_stop && now < deadline && !child_has_ended(&keeper->child)) {
		if (now >= next_tick) {
			if (!target_is_alive(&options->follow.collect.target))
				break;
			tick(keeper, now);
			next_tick = now + FOLLOW_TICK_NS;
		}
		save_if_due(keeper, now, WNOHANG);
		if (recorder_poll(keeper->recorder, min_u64(next_tick, deadline)))
			return -1;
		now = monotonic_ns();
	}
	/* Sorting holds the latest records back until the second drain. */
	for (int drain = 0; drain < 2; drain++)
		if (recorder_poll(keeper->recorder, 0))
			return -1;
	do
		save_if_due(keeper, UINT64_MAX, 0);
	while (keeper->watch.suspects.count && !follow_must_stop);
	record_print_losses(keeper->recorder);
	pr_message("", "made %zu save%s", keeper->nr_saves, keeper->nr_saves == 1 ? "" : "s");
	return keeper->nr_failures ? -1 : 0;
}

int record_keep(struct record_options *options)
{
	struct sigaction action = { .sa_handler = request_save, .sa_flags = SA_RESTART };
	struct keeper keeper = {
		{
			.begin = pass_begin, .block = pass_block, .task = pass_task,
			.loss = pass_loss, .drained = pass_drained,
		},
		options, save_find_prefix(options->output),
		.window = window_new(options->keep.length_ns),
		.watch.min_ns = options->keep.save_on_ns,
	};
	int result = -1;

	if (keeper.prefix && !follow_prepare(&options->follow, &keeper.child, false)) {
		sigaction(SIGUSR1, &action, NULL);
		keeper.recorder = recorder_open(&options->follow.collect, options->follow.source,
						&keeper.sink);
	}
	if (keeper.recorder)
		result = child_release(&keeper.child) ?:
			 recorder_find_sleepers(keeper.recorder, &follow_must_stop) ?:
			 keep(&keeper);
	await_worker(&keeper, 0);
	child_dismiss(&keeper.child);
	recorder_close(keeper.recorder);
	stall_watch_free(&keeper.watch);
	window_free(keeper.window);
	free(keeper.prefix);
	return result;
}
