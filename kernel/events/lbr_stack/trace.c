// SPDX-License-Identifier: GPL-2.0
/* sched:sched_switch_lbr */

#include "internal.h"

#define CREATE_TRACE_POINTS
#include <trace/events/lbr_stack.h>

/* Two addresses for each must fit in a page of the ring buffer, and print in two. */
#define MAX_ENTRIES	128

struct trace_capture {
	struct lbr_stack_header	header;
	struct lbr_stack_entry	entries[MAX_ENTRIES];
};

/* Used only within the scheduler. */
static DEFINE_PER_CPU(struct trace_capture, trace_capture);

static noinline void lbr_stack_trace_capture(struct lbr_stack_record *rec)
{
	struct trace_capture *capture = this_cpu_ptr(&trace_capture);
	struct lbr_stack_header *header = &capture->header;

	if (lbr_stack_read(current, header, capture->entries,
			   rec->mode == LBR_STACK_MODE_BTS ? 0 : MAX_ENTRIES))
		return;

	trace_sched_switch_lbr(current, header, capture->entries, rec->since_ns);
}

void lbr_stack_trace_switch(struct lbr_stack_record *rec)
{
	if (trace_sched_switch_lbr_enabled())
		lbr_stack_trace_capture(rec);
}
