// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "perfdata/callchain.h"
#include "perfdata/sched_events.h"
#include "util/alloc.h"

/* In common_flags */
#define TRACE_FLAG_HARDIRQ	0x08
#define TRACE_FLAG_SOFTIRQ	0x10
#define TRACE_FLAG_NMI		0x40

#define SWITCH_RAW_SIZE		68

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
		perfdata_find_field(event, "since_ns", &sched.stack_since);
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

bool sched_sample_fits_switch(const struct sched_event *event, const struct perfdata_sample *sample)
{
	return sample->raw.size == SWITCH_RAW_SIZE &&
	       (pid_t)perfdata_field_value(sample, event->tid) == sample->tid;
}

char sched_sample_state(const struct sched_event *event, const struct perfdata_sample *sample)
{
	/* One bit for each, since Linux 4.14. A higher one says that the task was preempted. */
	u8 state = perfdata_field_value(sample, event->state);

	return state ? "SDTtXXPI"[__builtin_ctz(state)] : 'R';
}

u32 sched_sample_stack_flags(const struct sched_event *event, const struct perfdata_sample *sample)
{
	if (perfdata_field_value(sample, event->stack_status) != LBR_STACK_STATUS_OK)
		return LBR_STACK_FLAG_TRUNCATED;
	return perfdata_field_value(sample, event->stack_flags);
}

void sched_sample_comm(const struct sched_event *event, const struct perfdata_sample *sample,
		       char comm[BLOCK_COMM_SIZE])
{
	memset(comm, 0, BLOCK_COMM_SIZE);
	if (event->comm.size == BLOCK_COMM_SIZE &&
	    (u64)event->comm.offset + BLOCK_COMM_SIZE <= sample->raw.size)
		memcpy(comm, sample->raw.data + event->comm.offset, BLOCK_COMM_SIZE - 1);
}

bool sched_sample_in_interrupt(const struct sched_event *event,
			       const struct perfdata_sample *sample)
{
	return perfdata_field_value(sample, event->trace_flags) &
	       (TRACE_FLAG_HARDIRQ | TRACE_FLAG_SOFTIRQ | TRACE_FLAG_NMI);
}

static void copy_calls(const struct perfdata_sample *sample, struct raw_stack *stack, u64 *words)
{
	const struct perf_branch_entry *calls = sample->branches;
	size_t nr_calls = sample->nr_branches;
	u64 *targets;

	/* The newest target is often a PLT entry, so the call chain's first address is better. */
	if (stack->nr_user)
		words[0] = stack->user[0];
	else if (nr_calls)
		words[0] = calls[0].to;
	else
		return;
	/* The kernel's way to say that it has no calls to show. */
	if (nr_calls == 1 && calls[0].from == calls[0].to)
		nr_calls = 0;

	targets = words + 1 + nr_calls;
	targets[0] = 0;
	for (size_t i = 0; i < nr_calls; i++) {
		words[i + 1] = calls[i].from;
		targets[i + 1] = calls[i].to;
	}
	stack->user = words;
	stack->nr_user = 1 + nr_calls;
	stack->targets = targets;
	stack->source = ORIGIN_LBR;
}

struct raw_stack sched_sample_stack(const struct perfdata_sample *sample,
				    struct stack_buffer *buffer)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	size_t needed = sample->nr_callchain + 2 * (sample->nr_branches + 1);
	struct raw_stack stack = { .flags = STACK_FLAG_END_UNKNOWN };
	u64 *user;

	if (needed > buffer->capacity || !buffer->words) {
		buffer->words = xreallocarray(buffer->words, needed, sizeof(u64));
		buffer->capacity = needed;
	}
	callchain_split(sample, &stack);
	if (stack.nr_kernel)
		stack.kernel = memcpy(buffer->words, stack.kernel, stack.nr_kernel * sizeof(u64));
	user = buffer->words + stack.nr_kernel;

	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	    attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
		copy_calls(sample, &stack, user);
	} else if (stack.nr_user) {
		/* Code without frame pointers drops out of such a chain, and leaves no sign. */
		stack.user = memcpy(user, stack.user, stack.nr_user * sizeof(u64));
		stack.flags |= RECORD_FLAG_UNVERIFIED;
		stack.source = ORIGIN_UNWIND;
	}
	return stack;
}
