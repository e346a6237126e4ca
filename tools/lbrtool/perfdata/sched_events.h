/* SPDX-License-Identifier: GPL-2.0 */
/* What the samples of the scheduler's tracepoints say. */
#ifndef LBRTOOL_PERFDATA_SCHED_EVENTS_H
#define LBRTOOL_PERFDATA_SCHED_EVENTS_H

#include "model/block.h"
#include "perfdata/perfdata.h"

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
	struct perfdata_field stack_flags, stack_status, stack_since;
	bool runs_in_waker;
};

/* Holds a stack for longer than its sample lives. All zeroes is an empty one. */
struct stack_buffer {
	u64 *words;
	size_t capacity;
};

struct sched_event sched_event_describe(const struct perfdata_event *event);
/* For SCHED_ROLE_MAYBE_SWITCH: whether this sample has the usual layout of a switch. */
bool sched_sample_fits_switch(const struct sched_event *event,
			      const struct perfdata_sample *sample);
/* As in ps; X for a task that has ended. */
char sched_sample_state(const struct sched_event *event, const struct perfdata_sample *sample);
/* For SCHED_ROLE_STACK_FLAGS: LBR_STACK_FLAG_*. A stack that was not captured is truncated. */
u32 sched_sample_stack_flags(const struct sched_event *event, const struct perfdata_sample *sample);
void sched_sample_comm(const struct sched_event *event, const struct perfdata_sample *sample,
		       char comm[BLOCK_COMM_SIZE]);
bool sched_sample_in_interrupt(const struct sched_event *event,
			       const struct perfdata_sample *sample);
/* Copies the best stack that the sample has: its LBR call stack, else its call chain. */
struct raw_stack sched_sample_stack(const struct perfdata_sample *sample,
				    struct stack_buffer *buffer);

#endif /* LBRTOOL_PERFDATA_SCHED_EVENTS_H */
