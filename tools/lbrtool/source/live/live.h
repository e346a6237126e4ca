/* SPDX-License-Identifier: GPL-2.0 */
/* Where live threads are now, read from /proc. No thread is stopped or woken. */
#ifndef LBRTOOL_SOURCE_LIVE_LIVE_H
#define LBRTOOL_SOURCE_LIVE_LIVE_H

#include "host/target.h"
#include "model/snapshot.h"

struct live_options {
	enum origin source;	/* ORIGIN_NONE: the best, joined where that helps */
	bool describe_waits;	/* fill in thread->wait, and ask language runtimes */
	/* Find the other ends of pipes and sockets, and read each process that a wait leads to. */
	bool follow_waits;
	bool may_have_ended;	/* a process that is gone gets no message */
	bool native_only;	/* do not ask language runtimes */
	bool list_tasks;	/* of each process that is asked about as a whole */
};

/* What kept a snapshot from being whole. */
enum live_lack {
	LIVE_NO_PROCESS		= BIT(0),
	LIVE_NO_PTRACE		= BIT(1),
	LIVE_NO_KERNEL_STACK	= BIT(2),
	LIVE_NOT_ARMED		= BIT(3),	/* only if source lbr was asked for */
	LIVE_HOLDER_DENIED	= BIT(4),	/* no access to a process that a wait led to */
};

/*
 * Fills an empty snapshot with the threads of @pids, where the id of a thread
 * other than the first means that thread alone; or, if @pids is NULL, with the
 * threads of every user process but this one. Returns its enum live_lack.
 */
unsigned int live_snapshot(const struct live_options *options, const pid_t *pids, size_t nr_pids,
			   struct snapshot *snapshot);

/* Adds some threads of one process to a snapshot, with their waits. */
void live_read_threads(const struct live_options *options, pid_t pid, const struct pid_list *tids,
		       struct snapshot *snapshot);

struct live_watch {
	u64 observe_ns;		/* how long to watch a thread that woke recently; 0: watch none */
	bool locks_only;	/* watch only the threads that retry a lock */
	bool skips_housekeeping;	/* do not watch a JVM's own threads */
	/* Watch a thread that its timeout wakes until it has been in one place this long, */
	u64 min_wait_ns;
	u64 longest_ns;		/* unless that would take longer than this */
};

/* Sets wakeups_per_second and same_place_ns in the waits of the threads that keep waking. */
void live_find_polling(const struct live_options *options, struct snapshot *snapshot,
		       const struct live_watch *watch);

#endif /* LBRTOOL_SOURCE_LIVE_LIVE_H */
