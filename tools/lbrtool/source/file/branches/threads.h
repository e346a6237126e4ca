/* SPDX-License-Identifier: GPL-2.0 */
/* Sorts the branches of a recording into one record for each thread. */
#ifndef LBRTOOL_SOURCE_FILE_BRANCHES_THREADS_H
#define LBRTOOL_SOURCE_FILE_BRANCHES_THREADS_H

#include "model/snapshot.h"
#include "perfdata/perfdata.h"
#include "util/hashmap.h"

struct trace_thread {
	/* Its branches are a ring until the end; the oldest is at branches_seen % nr_branches. */
	struct thread thread;
	bool gap;		/* branches are missing before the next one */
	bool lacks_targets;
	u64 losses;		/* of the whole recording, as of its latest branch */
};

/* All zeroes is empty. */
struct trace_threads {
	struct hashmap by_tid;
	u64 losses;		/* raise it when any thread may have lost branches */
	u64 nr_branches;
};

struct trace_thread *trace_thread_get(struct trace_threads *threads, pid_t tid);
void trace_thread_name(struct trace_thread *thread, const struct perfdata_task *task);
/* In the order of time. Only the newest RECORD_MAX_BRANCHES of a thread are kept. */
void trace_add_branch(struct trace_threads *threads, struct trace_thread *thread,
		      const struct address_space *space, u64 from, u64 to, enum branch_kind kind);
/*
 * Moves the threads that have branches to @history, the busiest first, and empties
 * @threads. Returns @result, which is that of the reading, or -1 if there are none.
 */
int trace_threads_finish(struct trace_threads *threads, struct snapshot *history, const char *name,
			 int result);

/* targets.c */
/*
 * Without perf record -d, a BTS sample says only where its branch came from.
 * Fills in the targets: a direct branch has its own in the code, and any other
 * went to the straight run of code that ends in the next one. Drops a branch
 * for which neither is known. Returns how many targets are estimates.
 */
size_t targets_infer(struct record *record);

#endif /* LBRTOOL_SOURCE_FILE_BRANCHES_THREADS_H */
