/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread's record is freed when the thread dies, and only a tracer can read it just before. The
 * watcher is that tracer. It passes every signal on, and changes nothing.
 */
#ifndef LBRTOOL_SOURCE_PTRACE_WATCHER_H
#define LBRTOOL_SOURCE_PTRACE_WATCHER_H

#include <signal.h>

#include "host/perf_event.h"
#include "model/snapshot.h"

/* The signal at a trigger: a thread cannot block SIGSTOP, and its tracer can discard it. */
#define TRIGGER_SIGNAL SIGSTOP

/* For --stop-after: a counter whose overflow freezes the record of the thread. */
struct trigger {
	char event[32];
	u32 type;
	u64 config;
	u64 count;	/* 0 if there is no trigger */
};

/* Parses EVENT=N. Returns NULL, or what is wrong with it. */
const char *trigger_parse(const char *text, struct trigger *trigger);
/* Counts each thread of @pid from its next exec. Returns 0, or -1 after a message. */
int trigger_open(const struct trigger *trigger, pid_t pid, struct core_events *counters);

struct watch_options {
	bool crash_report;
	struct trigger trigger;
	bool kill_at_trigger;
	/* Gets the thread that crashed, or that reached the count of the trigger. */
	void (*report)(const struct snapshot *snapshot);
};

struct watcher {
	const struct watch_options *options;
	pid_t pid;
	struct core_events counters;	/* of the trigger */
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

/* tracee.c: for a thread in a ptrace stop. */
/* Fills in a thread whose pid and tid are set. Returns 0, or -1 after a message. */
int tracee_read(struct thread *thread);

/*
 * The kernel drops a signal that a thread ignores, unless the thread is traced.
 * If @signal is such a one and has made a system call fail with EINTR, as
 * epoll_wait() does, this has the call restarted.
 */
void tracee_hide_ignored_signal(pid_t tid, int signal);

#endif /* LBRTOOL_SOURCE_PTRACE_WATCHER_H */
