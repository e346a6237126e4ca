/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread's record dies with it, and only a tracer gets to look in between.
 * The watcher is that tracer. It passes on every signal and steps in nowhere.
 */
#ifndef LBRTOOL_SOURCE_PTRACE_WATCHER_H
#define LBRTOOL_SOURCE_PTRACE_WATCHER_H

#include "model/snapshot.h"
#include "source/ptrace/trigger.h"

struct watch_options {
	bool crash_report;
	struct trigger trigger;
	bool kill_at_trigger;
};

struct watcher {
	const struct watch_options *options;
	pid_t pid;
	int counter;		/* of the trigger, or -1 */
	bool triggered;
	struct crash crashes[NSIG];	/* the latest delivery of each signal */
};

/* Returns 0 if the command may start, watched or not; else -1, after a message. */
int watcher_attach(struct watcher *watcher, pid_t pid, const struct watch_options *options);
/* Until the process is gone. Returns its wait status. */
int watcher_run(struct watcher *watcher);

/*
 * Starts a watcher for @command, and returns in the process that is to exec it:
 * 0, or -1 after a message. That is the caller, so the command keeps its pid,
 * its parent and its exit status. Only to kill at the trigger does the caller
 * stay behind, to exit with 0 then.
 */
int watch_start(const struct watch_options *options, const char *command);

#endif /* LBRTOOL_SOURCE_PTRACE_WATCHER_H */
