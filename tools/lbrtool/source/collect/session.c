// SPDX-License-Identifier: GPL-2.0
/* One recording, from its set-up to its summary. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/target.h"
#include "perfdata/output.h"
#include "source/collect/child.h"
#include "source/collect/internal.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/escape.h"

#define TICK_NS		(100 * NSEC_PER_MSEC)
/* A reader sorts two rounds at a time, so a round must outlast a collector's delay. */
#define ROUND_NS	(1500 * NSEC_PER_MSEC)
#define ROUND_BYTES	(4UL << 20)
#define ROUND_DRAINS	2
/* A signal waits this long for the stacks of threads that were blocked at the start. */
#define LEAST_SEARCH_NS	NSEC_PER_SEC
#define ERASE_LINE	"\r\033[K"

struct session {
	const struct recorder_options *options;
	struct recorder recorder;
	struct output output;
	struct child child;
	bool shows_progress;
	u64 round_ns, round_bytes;	/* when and where this round began */
	unsigned int round_drains;
};

static atomic_bool stop_requested;

static void note_signal(int number)
{
	if (number != SIGCHLD)
		stop_requested = true;
}

static void prepare_process(void)
{
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGCHLD, &action, NULL);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	/* So that these come as errors of write(). */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	proc_raise_file_limit();
}

void recorder_watch(struct recorder *recorder, int fd)
{
	/* By edge: the event of a thread that has exited stays ready for ever. */
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, fd, &event))
		pr_warn("cannot watch a buffer, so it may overflow: %s", strerror(errno));
}

static void start_file(struct session *session)
{
	struct perfdata_writer *writer = writer_new(session->output.fd, session->output.is_stream);
	struct utsname machine;

	recording_add_event(writer);
	if (!uname(&machine)) {
		writer_add_text_feature(writer, PERFDATA_FEATURE_HOSTNAME, machine.nodename);
		writer_add_text_feature(writer, PERFDATA_FEATURE_OSRELEASE, machine.release);
		writer_add_text_feature(writer, PERFDATA_FEATURE_ARCH, machine.machine);
	}
	session->recorder.writer = writer;
}

static int drain(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	u64 now = monotonic_ns();

	if (recorder->ops->drain(recorder->collector))
		return -1;
	sideband_advance(recorder, now);
	if (++session->round_drains >= ROUND_DRAINS &&
	    (now - session->round_ns >= ROUND_NS ||
	     writer_size(recorder->writer) - session->round_bytes >= ROUND_BYTES)) {
		writer_end_round(recorder->writer);
		session->round_ns = now;
		session->round_bytes = writer_size(recorder->writer);
		session->round_drains = 0;
	}
	return 0;
}

static int find_sleepers(struct session *session, const struct pid_list *processes)
{
	struct recorder *recorder = &session->recorder;
	size_t done = 0;
	int result = 0;

	recorder->sleepers.searching = true;
	while (done < processes->count && !result) {
		if (processes->pids[done] != recorder->self)
			sleepers_find(recorder, processes->pids[done]);
		done++;
		result = drain(session);
		if (stop_requested && monotonic_ns() - recorder->start_ns > LEAST_SEARCH_NS)
			break;
	}
	recorder_add_loss(recorder, "processes not searched for blocked threads: record for longer",
			  processes->count - done);
	recorder->sleepers.searching = false;
	return result;
}

/* The slow steps come first, so that they neither disturb the target nor fill the rings. */
static int start(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	struct pid_list processes;
	int result;

	recorder->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (recorder->epoll_fd < 0)
		return pr_err("cannot record: no epoll descriptor: %s", strerror(errno));
	ksyms_load_running(&recorder->ksyms);
	if (sideband_open(recorder))
		return -1;
	processes = target_processes(&recorder->target);
	for (size_t i = 0; i < processes.count; i++)
		sideband_describe(recorder, processes.pids[i], 0);

	result = collector_open(recorder, session->options->source);
	recorder->start_ns = monotonic_ns();
	session->round_ns = recorder->start_ns;
	recording_put_loss(recorder->writer, 0, recorder->start_ns);
	/* The failure of a write is told when the writer closes. */
	if (!result && writer_flush(recorder->writer))
		result = -1;
	result = result ?: child_release(&session->child) ?: output_publish(&session->output);
	if (!result && recorder->target.target != TARGET_COMMAND)
		result = find_sleepers(session, &processes);
	free(processes.pids);
	return result;
}

static void show_progress(const struct session *session, u64 now)
{
	const struct recorder *recorder = &session->recorder;

	fprintf(stderr, ERASE_LINE "lbrtool: %lu blocks in %lu s, %.1f MB%s; Ctrl-C stops\r",
		recorder->nr_blocks, (u64)((now - recorder->start_ns) / NSEC_PER_SEC),
		(double)writer_size(recorder->writer) / 1e6,
		recorder->losses.count ? ", some lost" : "");
}

static int collect(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	u64 duration = session->options->duration_ns;
	u64 deadline = duration ? recorder->start_ns + duration : UINT64_MAX;
	u64 now = monotonic_ns(), tick = now + TICK_NS;

	while (!stop_requested && now < deadline && !child_has_ended(&session->child)) {
		u64 pause = min_u64(tick, deadline) - now;
		struct epoll_event ready[64];

		epoll_wait(recorder->epoll_fd, ready, ARRAY_SIZE(ready),
			   (int)((pause + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC));
		if (drain(session))
			return -1;
		now = monotonic_ns();
		if (now < tick)
			continue;
		if (writer_flush(recorder->writer) || !target_is_alive(&recorder->target))
			break;
		sleepers_retry(recorder);
		if (session->shows_progress)
			show_progress(session, now);
		now = monotonic_ns();
		tick = now + TICK_NS;
	}
	return 0;
}

static int finish(struct recorder *recorder)
{
	u64 end_ns = monotonic_ns();

	if (recorder->ops->finish(recorder->collector, end_ns))
		return -1;
	sleepers_finish(recorder, end_ns);
	sideband_advance(recorder, monotonic_ns());
	recording_put_loss(recorder->writer, 0, end_ns);
	return 0;
}

static void print_summary(const struct session *session, u64 size)
{
	const struct recorder *recorder = &session->recorder;
	struct hashmap_entry *loss;

	for (size_t at = 0; (loss = hashmap_next(&recorder->losses, &at));)
		pr_warn("%lu %s", (uintptr_t)loss->value, loss->key);
	fprintf(stderr, "lbrtool: recorded %lu block%s (%s) from source %s: %.1f MB in ",
		recorder->nr_blocks, recorder->nr_blocks == 1 ? "" : "s",
		duration_format(recorder->blocked_ns).text, recorder->ops->name,
		(double)size / 1e6);
	escape_print(stderr, session->output.path, ESCAPE_TERMINAL);
	fputc('\n', stderr);
	if (session->shows_progress && !session->output.is_stream)
		pr_hint("see them with: lbrtool report %s", session->output.path);
}

static int record_to_output(struct session *session)
{
	struct recorder *recorder = &session->recorder;
	int result, error;
	u64 size;

	start_file(session);
	result = start(session) ?: collect(session) ?: finish(recorder);
	if (session->shows_progress)
		fputs(ERASE_LINE, stderr);
	size = writer_size(recorder->writer);
	error = writer_close(recorder->writer);
	if (error)
		return pr_err("cannot write %s: %s%s", session->output.path, strerror(error),
			      session->output.draft || session->output.is_stream ? "" :
			      "; what it holds so far can be read");
	if (!result)
		print_summary(session, size);
	return result;
}

static void recorder_free(struct recorder *recorder)
{
	if (recorder->collector)
		recorder->ops->close(recorder->collector);
	sideband_close(&recorder->sideband);
	sleepers_free(&recorder->sleepers);
	ksyms_free(&recorder->ksyms);
	hashmap_clear(&recorder->kernel_addresses, NULL);
	hashmap_clear(&recorder->kernel_names, NULL);
	hashmap_clear(&recorder->losses, NULL);
	if (recorder->epoll_fd >= 0)
		close(recorder->epoll_fd);
}

int recorder_run(const struct recorder_options *options)
{
	struct session session = {
		.options = options,
		.recorder = { .target = options->target, .self = getpid(), .epoll_fd = -1 },
		.shows_progress = isatty(STDERR_FILENO),
	};
	struct recorder *recorder = &session.recorder;
	pid_t command_pid;
	int result;

	/* First, so that the command has our signals and limits as we were given them. */
	if (options->command &&
	    child_prepare(&session.child, options->command, !strcmp(options->output, "-")))
		return -1;
	command_pid = session.child.pid;
	if (options->target.target == TARGET_COMMAND) {
		recorder->target.pids = &command_pid;
		recorder->target.nr_pids = 1;
	}
	prepare_process();

	result = output_create(&session.output, options->output) ?: record_to_output(&session);
	child_dismiss(&session.child);
	output_close(&session.output);
	recorder_free(recorder);
	return result;
}
