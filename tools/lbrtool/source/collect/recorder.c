// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "source/collect/internal.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"

/* Even in a hurry, the search for threads that were blocked at the start gets this long. */
#define LEAST_SEARCH_NS	NSEC_PER_SEC

const struct collector_ops * const collectors[] = {
	&lbr_collector,
	&bpf_collector,
	NULL
};

static bool is_suited(const struct collector_ops *ops, const char *name, unsigned int abilities)
{
	return (!name || !strcmp(ops->name, name)) && !(abilities & ~ops->abilities);
}

const struct collector_ops *collector_find(const char *name, unsigned int abilities)
{
	size_t i = 0;

	while (collectors[i] && !is_suited(collectors[i], name, abilities))
		i++;
	return collectors[i];
}

static int open_collector(struct recorder *recorder, const char *name)
{
	const struct collector_options *options = recorder->options;
	unsigned int needed = options->stacks != STACKS_AUTO ? COLLECT_STACK_CHOICE : 0;
	char *whys[ARRAY_SIZE(collectors)] = {};

	for (size_t i = 0; collectors[i] && !recorder->collector; i++) {
		if (!is_suited(collectors[i], name, needed))
			continue;
		recorder->ops = collectors[i];
		recorder->collector = collectors[i]->open(recorder, options, &whys[i]);
	}
	for (size_t i = 0; collectors[i]; i++) {
		if (whys[i] && recorder->collector)
			pr_message("", "recording from source %s, not %s: %s", recorder->ops->name,
				   collectors[i]->name, whys[i]);
		else if (whys[i])
			pr_err("cannot record from source %s: %s", collectors[i]->name, whys[i]);
		free(whys[i]);
	}
	if (!recorder->ops)
		pr_err("no source can record with all of these options");
	return recorder->collector ? 0 : -1;
}

void recorder_watch(struct recorder *recorder, int fd)
{
	/* Edge-triggered, because the event of a thread that has exited stays ready for ever. */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		pr_warn("cannot watch a buffer, so it may overflow: %s", strerror(errno));
}

/* The slow steps come first, so that they neither disturb the target nor fill the rings. */
static int start(struct recorder *recorder, const char *source)
{
	if (recorder->epoll_fd < 0)
		return pr_err("cannot record: no epoll descriptor: %s", strerror(errno));
	ksyms_load_running(&recorder->ksyms);
	if (sideband_open(recorder))
		return -1;
	recorder->first_processes = target_processes(&recorder->options->target);
	for (size_t i = 0; i < recorder->first_processes.count; i++)
		sideband_describe(recorder, recorder->first_processes.pids[i], 0);
	changes_open(recorder);
	if (open_collector(recorder, source))
		return -1;
	recorder->totals.source = recorder->ops->name;
	recorder->totals.start_ns = monotonic_ns();
	recorder->sink->begin(recorder->sink, recorder->totals.start_ns);
	return 0;
}

struct recorder *recorder_open(const struct collector_options *options, const char *source,
			       struct block_sink *sink)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->options = options;
	recorder->sink = sink;
	recorder->self = getpid();
	recorder->end_ns = UINT64_MAX;
	recorder->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (!start(recorder, source))
		return recorder;
	recorder_close(recorder);
	return NULL;
}

bool recorder_wants_process(const struct recorder *recorder, pid_t pid)
{
	return pid != recorder->self;
}

/* A collector also sees the set-up and the end of a recording. False if nothing is left. */
static bool cut_to_recording(const struct recorder *recorder, struct block *block)
{
	u64 start_ns = recorder->totals.start_ns, end_ns = recorder->end_ns;
	u64 over = block->end_ns - min_u64(block->end_ns, end_ns);

	block->end_ns -= over;
	if (block->count > 1)
		return true;
	if (over > block->length_ns)
		return false;
	block->length_ns -= over;
	block->runqueue_ns = min_u64(block->runqueue_ns - min_u64(block->runqueue_ns, over),
				     block->length_ns);
	block->max_ns = min_u64(block->max_ns, block->length_ns);
	if (over)
		block->flags |= BLOCK_PAST_END;
	return block_cut_before(block, start_ns);
}

void recorder_pass_event(struct recorder *recorder, const struct task_event *found)
{
	struct task_event event = *found;

	if (event.time_ns > recorder->end_ns)
		return;
	if (event.time_ns)
		event.time_ns = max_u64(event.time_ns, recorder->totals.start_ns);
	long_blocks_note_event(recorder, &event);
	recorder->sink->task(recorder->sink, &event);
}

static bool is_wanted(const struct recorder *recorder, const struct block *block)
{
	return recorder_wants_process(recorder, block->pid) &&
	       states_include(recorder->options->wait_kinds, block->state) &&
	       (block->count > 1 || block->length_ns >= recorder->options->min_ns);
}

/* False if the block is left out. */
static bool give_block(struct recorder *recorder, struct block *block, struct block_sink *sink)
{
	struct packed_stack *with_python;
	struct block located;
	struct waker waker;

	if (!cut_to_recording(recorder, block) || !is_wanted(recorder, block))
		return false;
	sideband_advance(recorder, block->end_ns);
	sideband_describe(recorder, block->pid, block->end_ns);
	if (block->waker &&
	    (!block->waker->interrupt || packed_has_user_frames(block->waker->stack)))
		sideband_describe(recorder, block->waker->pid, block->end_ns);
	located = *block;
	perfdata_locate_block(recorder->sideband.rings.decoder, &located, &waker);
	with_python = python_frames_complete(recorder->python, &located);
	located.stack = with_python ?: located.stack;
	sink->block(sink, &located);
	free(with_python);
	return true;
}

static void pass_to_sink(struct recorder *recorder, const struct block *found)
{
	struct block block = *found;

	if (!give_block(recorder, &block, recorder->sink))
		return;
	recorder->totals.nr_blocks += block.count;
	recorder->totals.blocked_ns += block.length_ns;
}

void recorder_pass_block(struct recorder *recorder, const struct block *found)
{
	struct packed_stack *completed = long_blocks_complete(&recorder->long_blocks, found);
	struct block block = *found;

	long_blocks_forget(&recorder->long_blocks, found);
	block.stack = completed ?: found->stack;
	pass_to_sink(recorder, &block);
	free(completed);
}

void recorder_show_open_block(struct recorder *recorder, const struct block *found)
{
	struct packed_stack *completed;
	struct block block = *found;

	if (found->length_ns < recorder->viewer_min_ns)
		return;
	completed = long_blocks_complete(&recorder->long_blocks, found);
	block.stack = completed ?: found->stack;
	block.flags |= BLOCK_PAST_END;
	give_block(recorder, &block, recorder->viewer);
	free(completed);
}

void recorder_add_open_block(struct recorder *recorder, const struct block *block)
{
	sleepers_forget(&recorder->sleepers, block);
	recorder_show_open_block(recorder, block);
}

void recorder_add_sum(struct recorder *recorder, const struct block *sum)
{
	sleepers_forget(&recorder->sleepers, sum);
	pass_to_sink(recorder, sum);
}

void recorder_add_block(struct recorder *recorder, const struct block *block)
{
	sleepers_forget(&recorder->sleepers, block);
	recorder_pass_block(recorder, block);
}

void recorder_add_loss(struct recorder *recorder, const char *what, u64 count)
{
	struct hashmap_entry *entry;

	if (!count)
		return;
	entry = hashmap_insert(&recorder->totals.losses, what, strlen(what));
	entry->value = (void *)((uintptr_t)entry->value + count);
	recorder->sink->loss(recorder->sink, count, min_u64(monotonic_ns(), recorder->end_ns));
}

static int drain(struct recorder *recorder)
{
	u64 now = monotonic_ns();

	python_frames_read(recorder->python);
	changes_follow_machine(recorder);
	if (recorder->ops->drain(recorder->collector))
		return -1;
	sideband_advance(recorder, now);
	changes_follow_family(recorder);
	if (recorder->sink->drained)
		recorder->sink->drained(recorder->sink, now);
	return 0;
}

int recorder_find_sleepers(struct recorder *recorder, const atomic_bool *hurry)
{
	const struct pid_list *processes = &recorder->first_processes;
	size_t done = 0;
	int result = 0;

	if (recorder->options->target.kind == TARGET_COMMAND)
		return 0;
	recorder->sleepers.searching = true;
	while (done < processes->count && !result) {
		if (recorder_wants_process(recorder, processes->pids[done]))
			sleepers_find(recorder, processes->pids[done], recorder->totals.start_ns);
		done++;
		result = drain(recorder);
		if (*hurry && monotonic_ns() - recorder->totals.start_ns > LEAST_SEARCH_NS)
			break;
	}
	recorder_add_loss(recorder, "processes not searched for blocked threads: record for longer",
			  processes->count - done);
	recorder->sleepers.searching = false;
	return result;
}

int recorder_poll(struct recorder *recorder, u64 until_ns)
{
	u64 pause = until_ns - min_u64(until_ns, monotonic_ns());
	struct epoll_event ready[64];

	epoll_wait(recorder->epoll_fd, ready, ARRAY_SIZE(ready),
		   (int)((pause + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC));
	if (drain(recorder))
		return -1;
	long_blocks_look(recorder);
	dso_trim_caches();
	return 0;
}

static u64 show_open_blocks(struct recorder *recorder, u64 min_ns, struct block_sink *viewer)
{
	u64 now_ns;

	recorder->viewer = viewer;
	recorder->viewer_min_ns = min_ns;
	now_ns = max_u64(recorder->ops->peek(recorder->collector), recorder->totals.start_ns);
	sleepers_peek(recorder, now_ns, !min_ns);
	return now_ns;
}

void recorder_glance(struct recorder *recorder, u64 min_ns, struct block_sink *viewer)
{
	show_open_blocks(recorder, min_ns, viewer);
}

u64 recorder_peek(struct recorder *recorder, struct block_sink *viewer)
{
	u64 now_ns = show_open_blocks(recorder, 0, viewer);

	if (recorder->ops->flush)
		recorder->ops->flush(recorder->collector);
	return now_ns;
}

int recorder_finish(struct recorder *recorder)
{
	u64 end_ns;

	/* Once more, so that a gap at the very end is told too. */
	recorder->changes.checked_ns = 0;
	if (drain(recorder))
		return -1;
	end_ns = monotonic_ns();
	recorder->end_ns = end_ns;
	if (recorder->ops->finish(recorder->collector, end_ns))
		return -1;
	sleepers_finish(recorder, end_ns);
	sideband_advance(recorder, end_ns);
	recorder->sink->end(recorder->sink, end_ns, false);
	return 0;
}

const struct recorder_totals *recorder_totals(const struct recorder *recorder)
{
	return &recorder->totals;
}

struct ksyms *recorder_kernel_symbols(struct recorder *recorder)
{
	return &recorder->ksyms;
}

void recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->collector)
		recorder->ops->close(recorder->collector);
	sideband_close(&recorder->sideband);
	sleepers_free(&recorder->sleepers);
	changes_close(&recorder->changes);
	long_blocks_free(&recorder->long_blocks);
	python_frames_free(recorder->python);
	ksyms_free(&recorder->ksyms);
	hashmap_clear(&recorder->totals.losses, NULL);
	free(recorder->first_processes.pids);
	if (recorder->epoll_fd >= 0)
		close(recorder->epoll_fd);
	free(recorder);
}
