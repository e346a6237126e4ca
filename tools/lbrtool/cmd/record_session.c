// SPDX-License-Identifier: GPL-2.0
/* One run of lbrtool record, from its set-up to its summary. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "host/child.h"
#include "host/proc.h"
#include "perfdata/output.h"
#include "perfdata/recording.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/escape.h"

#define TICK_NS		(100 * NSEC_PER_MSEC)
#define ERASE_LINE	"\r\033[K"

struct session {
	struct record_options *options;
	struct recorder *recorder;
	struct recording_sink file;
	struct output output;
	struct child child;
	bool shows_progress;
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
	/* Ignored, so that a closed pipe or a size limit comes as an error of write(). */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	proc_raise_file_limit();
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
	u64 deadline = duration ? recorder_totals(session->recorder)->start_ns + duration :
		       UINT64_MAX;
	u64 now = monotonic_ns(), tick = now + TICK_NS;

	while (!stop_requested && now < deadline && !child_has_ended(&session->child)) {
		if (recorder_poll(session->recorder, min_u64(tick, deadline)))
			return -1;
		now = monotonic_ns();
		if (now < tick)
			continue;
		if (writer_flush(session->file.writer) ||
		    !target_is_alive(&session->options->collect.target))
			break;
		if (session->shows_progress)
			show_progress(session, now);
		tick = now + TICK_NS;
	}
	return 0;
}

static void print_summary(const struct session *session, u64 size)
{
	const struct recorder_totals *totals = recorder_totals(session->recorder);
	struct hashmap_entry *loss;

	for (size_t at = 0; (loss = hashmap_next(&totals->losses, &at));)
		pr_warn("%lu %s", (uintptr_t)loss->value, loss->key);
	fprintf(stderr, "lbrtool: recorded %lu block%s (%s) from source %s: %.1f MB in ",
		totals->nr_blocks, totals->nr_blocks == 1 ? "" : "s",
		duration_format(totals->blocked_ns).text, totals->source,
		(double)size / 1e6);
	escape_print(stderr, session->output.path, ESCAPE_TERMINAL);
	fputc('\n', stderr);
	if (session->shows_progress && !session->output.is_stream)
		pr_hint("see them with: lbrtool report %s", session->output.path);
}

static int record_to_output(struct session *session)
{
	const struct record_options *options = session->options;
	int result = -1, error;
	u64 size;

	recording_sink_open(&session->file, session->output.fd, session->output.is_stream);
	session->recorder = recorder_open(&options->collect, options->source, &session->file.sink);
	/* A write that fails is reported below, when the file closes. */
	if (session->recorder && !writer_flush(session->file.writer))
		result = child_release(&session->child) ?: output_publish(&session->output) ?:
			 recorder_find_sleepers(session->recorder, &stop_requested) ?:
			 collect(session) ?: recorder_finish(session->recorder);
	if (session->shows_progress)
		fputs(ERASE_LINE, stderr);
	size = writer_size(session->file.writer);
	error = recording_sink_close(&session->file);
	if (error)
		return pr_err("cannot write %s: %s%s", session->output.path, strerror(error),
			      session->output.draft || session->output.is_stream ? "" :
			      "; what it holds so far can be read");
	if (!result)
		print_summary(session, size);
	return result;
}

int record_run(struct record_options *options)
{
	struct session session = { .options = options, .shows_progress = isatty(STDERR_FILENO) };
	int result;

	/* Fork first, so that the command inherits our signals and limits unchanged. */
	if (options->command &&
	    child_prepare(&session.child, options->command, !strcmp(options->output, "-")))
		return -1;
	if (options->collect.target.kind == TARGET_COMMAND)
		pid_list_add(&options->collect.target.processes, session.child.pid);
	prepare_process();
	result = output_create(&session.output, options->output) ?: record_to_output(&session);
	child_dismiss(&session.child);
	output_close(&session.output);
	recorder_close(session.recorder);
	return result;
}
