// SPDX-License-Identifier: GPL-2.0
/* Where the scheduler's tracepoints keep each of their fields. */
#include <string.h>

#include "perfdata/sched_tracker.h"

static const struct sched_event usual_switch = {
	.role = SCHED_ROLE_SWITCH,
	.comm = { 8, BLOCK_COMM_SIZE },
	.tid = { 24, 4 },
	.state = { 32, 8 },
	.next_tid = { 56, 4 },
};

static struct sched_event describe_switch(const struct perfdata_event *event)
{
	struct sched_event sched = usual_switch;

	if (!event->format) {
		sched.role = SCHED_ROLE_MAYBE_SWITCH;
		return sched;
	}
	perfdata_find_field(event, "prev_comm", &sched.comm);
	perfdata_find_field(event, "prev_pid", &sched.tid);
	perfdata_find_field(event, "prev_state", &sched.state);
	perfdata_find_field(event, "next_pid", &sched.next_tid);
	return sched;
}

struct sched_event sched_event_describe(const struct perfdata_event *event)
{
	const u64 needed = PERF_SAMPLE_RAW | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	struct sched_event sched = {};
	const char *name = event->name;

	if (event->attr.type != PERF_TYPE_TRACEPOINT ||
	    (event->attr.sample_type & needed) != needed)
		return sched;
	if (!name || !strcmp(name, "sched:sched_switch"))
		return describe_switch(event);
	if (!perfdata_find_field(event, "pid", &sched.tid))
		return sched;

	if (!strcmp(name, "sched:sched_switch_lbr")) {
		sched.role = SCHED_ROLE_STACK_FLAGS;
		perfdata_find_field(event, "flags", &sched.stack_flags);
		perfdata_find_field(event, "status", &sched.stack_status);
	} else if (!strcmp(name, "sched:sched_waking") || !strcmp(name, "sched:sched_wakeup")) {
		sched.role = SCHED_ROLE_WAKE;
		sched.runs_in_waker = true;
		perfdata_find_field(event, "common_flags", &sched.trace_flags);
	} else if (!strcmp(name, "sched:sched_stat_sleep") ||
		   !strcmp(name, "sched:sched_stat_blocked")) {
		sched.role = SCHED_ROLE_WAKE;
	}
	return sched;
}
