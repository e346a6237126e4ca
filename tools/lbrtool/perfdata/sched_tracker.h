/* SPDX-License-Identifier: GPL-2.0 */
/* Pairs each switch-out with the thread's next switch-in, in a file or live. */
#ifndef LBRTOOL_PERFDATA_SCHED_TRACKER_H
#define LBRTOOL_PERFDATA_SCHED_TRACKER_H

#include "perfdata/sched_events.h"
#include "util/hashmap.h"

/* Set the first group, and zero the rest. */
struct sched_tracker {
	struct perfdata *perf;
	void (*emit)(void *context, const struct block *block);
	/* May be NULL. */
	void (*first_run)(void *context, pid_t tid, u64 time_ns);
	void *context;
	/* If not 0: a stack is partial only if its record has run unbroken since then. */
	u64 armed_ns;

	u64 nr_estimated;

	struct sched_event *events;	/* by index */
	size_t nr_events;
	bool has_stack_flags;
	bool weighted;			/* by perf inject -s, which has done the pairing */
	u64 nr_losses;
	struct hashmap threads;
	/* Tracepoints use the first pid namespace's tids, and perf its own: those that differ. */
	struct hashmap local_tids;
	struct hashmap counters;	/* id -> its last value */
};

/* Feed both, in time order. */
void sched_tracker_sample(struct sched_tracker *tracker, const struct perfdata_sample *sample);
void sched_tracker_record(struct sched_tracker *tracker, const struct perf_event_header *record,
			  const struct perfdata_sample *id);
/* Ends the thread's block, if no switch-in has. */
void sched_tracker_running(struct sched_tracker *tracker, pid_t tid, u64 time_ns);
/* Emits the threads that are still off the CPU. */
void sched_tracker_finish(struct sched_tracker *tracker, u64 end_ns);
void sched_tracker_free(struct sched_tracker *tracker);

#endif /* LBRTOOL_PERFDATA_SCHED_TRACKER_H */
