/* SPDX-License-Identifier: GPL-2.0 */
/* Pairs each switch-out with the thread's next switch-in, in a file or live. */
#ifndef LBRTOOL_PERFDATA_SCHED_TRACKER_H
#define LBRTOOL_PERFDATA_SCHED_TRACKER_H

#include "perfdata/perfdata.h"
#include "util/hashmap.h"

enum sched_role {
	SCHED_ROLE_NONE,
	SCHED_ROLE_SWITCH,
	SCHED_ROLE_WAKE,
	SCHED_ROLE_STACK_FLAGS,	/* sched_switch_lbr, which comes just before a switch */
	/* A tracepoint whose name and format were lost with the end of the file. */
	SCHED_ROLE_MAYBE_SWITCH,
};

struct sched_event {
	enum sched_role role;
	struct perfdata_field tid;	/* who switches out, or is woken */
	struct perfdata_field comm, state, next_tid, trace_flags;
	struct perfdata_field stack_flags, stack_status;
	bool runs_in_waker;
};

struct sched_event sched_event_describe(const struct perfdata_event *event);

/* Set the first group, and zero the rest. */
struct sched_tracker {
	struct perfdata *perf;
	void (*emit)(void *context, const struct block *block);
	/* May be NULL. */
	void (*first_run)(void *context, pid_t tid, u64 time_ns);
	void *context;
	/* Every switch-in is recorded, and a switch-out may be recorded twice. */
	bool may_repeat;
	/* If not 0: some switches before this time went unrecorded, with no record of the loss. */
	u64 gap_end_ns;

	u64 nr_estimated;

	struct sched_event *events;	/* by index */
	size_t nr_events;
	bool has_stack_flags;
	bool weighted;			/* by perf inject -s, which has done the pairing */
	u64 nr_losses;
	struct hashmap threads;
	/* Maps a tracepoint's tid, of the initial pid namespace, to perf's, where they differ. */
	struct hashmap local_tids;
	struct hashmap counters;	/* id -> its last value */
};

/* Feed both, in time order. They fit struct perfdata_handlers, with the tracker as context. */
int sched_tracker_sample(void *context, const struct perfdata_sample *sample);
int sched_tracker_record(void *context, const struct perf_event_header *record,
			 const struct perfdata_sample *id);
/* Ends the thread's block, if no switch-in has. */
void sched_tracker_running(struct sched_tracker *tracker, pid_t tid, u64 time_ns);
/* Gives @show the threads that are off the CPU, as if their blocks ended now. */
void sched_tracker_peek(const struct sched_tracker *tracker, u64 now_ns,
			void (*show)(void *context, const struct block *block));
/* Emits the threads that are still off the CPU. */
void sched_tracker_finish(struct sched_tracker *tracker, u64 end_ns);
void sched_tracker_free(struct sched_tracker *tracker);

#endif /* LBRTOOL_PERFDATA_SCHED_TRACKER_H */
