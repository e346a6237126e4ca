// SPDX-License-Identifier: GPL-2.0
/* One run of lbrtool record, from its set-up to its summary. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/output.h"
#include "cmd/stall.h"
#include "perfdata/recording.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/escape.h"

#define ERASE_LINE	"\r\033[K"
/* How long a reader may take nothing once the recording is due to end, and after a signal. */
#define STALL_LIMIT_NS		(5 * NSEC_PER_SEC)
#define HURRIED_STALL_LIMIT_NS	NSEC_PER_SEC
/* How long a reader that is only slow may make us wait in all, after a signal. */
#define HURRIED_WAIT_LIMIT_NS	(5 * NSEC_PER_SEC)

struct session {
	struct record_options *options;
	struct recorder *recorder;
	struct recording_sink file;
	struct output output;
	struct child child;
	u64 deadline_ns;	/* 0 once the recording has ended */
	u64 hurried_wait_ns;
	bool shows_progress;
};

static bool is_due_to_end(struct session *session, u64 now)
{
	if (follow_must_stop || now >= session->deadline_ns || child_has_ended(&session->child))
		session->deadline_ns = 0;
	return !session->deadline_ns;
}

/* False if the reader holds up a recording that is due to end for too long. */
static bool wait_for_reader(struct session *session)
{
	u64 stalled_ns = 0;

	for (bool ready = fd_is_writable(session->output.fd, 0); !ready;) {
		u64 before = monotonic_ns(), now;

		if (stalled_ns > (follow_must_stop ? HURRIED_STALL_LIMIT_NS : STALL_LIMIT_NS) ||
		    session->hurried_wait_ns > HURRIED_WAIT_LIMIT_NS)
			return false;
		ready = fd_is_writable(session->output.fd, FOLLOW_TICK_NS);
		now = monotonic_ns();
		if (is_due_to_end(session, now) ||
		    (!ready && !target_is_alive(&session->options->follow.collect.target)))
			stalled_ns += now - before;
		if (follow_must_stop)
			session->hurried_wait_ns += now - before;
	}
	return true;
}

/* O_NONBLOCK would affect all who share the pipe. A writable one takes PIPE_BUF at once. */
static ssize_t send_to_stream(void *context, const void *bytes, size_t size)
{
	struct session *session = context;
	ssize_t sent;

	if (!wait_for_reader(session)) {
		errno = ETIMEDOUT;
		return -1;
	}
	sent = write(session->output.fd, bytes, min_u64(size, PIPE_BUF));
	return sent < 0 && errno == EAGAIN ? 0 : sent;
}

static void show_progress(const struct session *session, u64 now)
{
	const struct recorder_totals *totals = recorder_totals(session->recorder);

	fprintf(stderr, ERASE_LINE "lbrtool: %lu blocks in %lu s, %.1f MB%s; Ctrl-C stops\r",
		totals->nr_blocks, (u64)((now - totals->start_ns) / NSEC_PER_SEC),
		(double)writer_size(session->file.writer) / 1e6,
		totals->losses.count ? ", some lost" : "");
}

static int collect(struct session *session)
{
	u64 duration = session->options->duration_ns;
	u64 now = monotonic_ns(), tick = now + FOLLOW_TICK_NS;

	if (duration && session->deadline_ns)
		session->deadline_ns = recorder_totals(session->recorder)->start_ns + duration;
	while (!is_due_to_end(session, now)) {
		if (recorder_poll(session->recorder, min_u64(tick, session->deadline_ns)))
			return -1;
		now = monotonic_ns();
		if (now < tick)
			continue;
		if (writer_flush(session->file.writer) ||
		    !target_is_alive(&session->options->follow.collect.target))
			break;
		if (session->shows_progress && fd_is_writable(STDERR_FILENO, 0))
			show_progress(session, now);
		tick = now + FOLLOW_TICK_NS;
	}
	return 0;
}

void record_print_losses(const struct recorder *recorder)
{
	struct hashmap_entry *loss;

	for (size_t at = 0; (loss = hashmap_next(&recorder_totals(recorder)->losses, &at));)
		pr_warn("%lu %s", (uintptr_t)loss->value, loss->key);
}

static void print_summary(const struct session *session, u64 size)
{
	const struct recorder_totals *totals = recorder_totals(session->recorder);

	record_print_losses(session->recorder);
	fprintf(stderr, "lbrtool: recorded %lu block%s (%s) from source %s: %.1f MB in ",
		totals->nr_blocks, totals->nr_blocks == 1 ? "" : "s",
		duration_format(totals->blocked_ns).text, totals->source,
		(double)size / 1e6);
	escape_print(stderr, session->output.name, ESCAPE_TERMINAL);
	fputc('\n', stderr);
	if (session->shows_progress && !session->output.is_stream)
		pr_hint("see them with: lbrtool report %s", session->output.name);
}

static int record_to_output(struct session *session)
{
	const struct record_options *options = session->options;
	int result = -1, error;
	u64 size;

	recording_sink_open(&session->file, session->output.fd, session->output.is_stream);
	if (session->output.is_stream && !S_ISREG(session->output.old.st_mode))
		writer_send_through(session->file.writer, send_to_stream, session);
	if (options->duration_ns)
		session->deadline_ns = monotonic_ns() + options->duration_ns;
	session->recorder = recorder_open(&options->follow.collect, options->follow.source,
					  &session->file.sink);
	/* A write that fails is reported below, when the file closes. */
	if (session->recorder && !writer_flush(session->file.writer))
		result = child_release(&session->child) ?: output_publish(&session->output) ?:
			 recorder_find_sleepers(session->recorder, &follow_must_stop) ?:
			 collect(session) ?: recorder_finish(session->recorder);
	session->deadline_ns = 0;
	size = writer_size(session->file.writer);
	error = recording_sink_close(&session->file);
	if (session->shows_progress)
		fputs(ERASE_LINE, stderr);
	if (error == ETIMEDOUT && session->output.is_stream)
		return pr_err("the reader of %s has stalled, so the recording is cut short; %s",
			      session->output.name, "record to a file");
	if (error)
		return pr_err("cannot write %s: %s%s", session->output.name, strerror(error),
			      session->output.draft || session->output.is_stream ? "" :
			      "; what it holds so far can be read");
	if (!result)
		print_summary(session, size);
	return result;
}

static int run_session(struct session *session)
{
	struct record_options *options = session->options;
	struct stat standard_output;
	bool takes_stdout = !fstat(STDOUT_FILENO, &standard_output) &&
			    output_is(&session->output, &standard_output) &&
			    !S_ISCHR(standard_output.st_mode);
	int result;

	if (follow_prepare(&options->follow, &session->child, takes_stdout))
		return -1;
	result = record_to_output(session);
	child_dismiss(&session->child);
	recorder_close(session->recorder);
	return result;
}

int record_run(struct record_options *options)
{
	struct session session = {
		options, .deadline_ns = UINT64_MAX, .shows_progress = isatty(STDERR_FILENO),
	};
	u64 patience_ns = options->duration_ns ? options->duration_ns + STALL_LIMIT_NS : 0;
	int result = output_open(&session.output, options->output, OUTPUT_RECORDING, patience_ns) ?:
		     run_session(&session);

	output_close(&session.output);
	return result;
}
