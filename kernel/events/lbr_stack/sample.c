// SPDX-License-Identifier: GPL-2.0
/* The branch stack of a tracepoint's perf sample. */

#include <linux/trace_events.h>

#include <trace/events/sched.h>

#include "internal.h"

#define MAX_ENTRIES	256

/* Task, softirq and hardirq. An NMI gets an empty stack. */
#define NR_LEVELS	3

struct sample_stack {
	u64 storage[struct_size_t(struct perf_branch_stack, entries, MAX_ENTRIES) / sizeof(u64)];
};

struct sample_stacks {
	struct sample_stack level[NR_LEVELS];
};

/* Set once, before the first event that needs it exists. */
static struct sample_stacks __percpu *sample_stacks;

/* With no stack at all, perf_output_sample() would leave out the index that perf expects. */
static struct perf_branch_stack empty_stack = { .hw_idx = -1ULL };

int lbr_stack_sample_init(void)
{
	struct sample_stacks __percpu *stacks;

	if (READ_ONCE(sample_stacks))
		return 0;

	stacks = alloc_percpu(struct sample_stacks);
	if (!stacks)
		return -ENOMEM;

	if (cmpxchg(&sample_stacks, NULL, stacks))
		free_percpu(stacks);
	return 0;
}

static void add_entry(struct perf_branch_stack *stack, u64 from, u64 to, unsigned int type)
{
	stack->entries[stack->nr++] = (struct perf_branch_entry){ from, to, .type = type };
}

static void add_branches(struct perf_branch_stack *stack, struct lbr_stack_record *rec, u32 max)
{
	for (u32 age = 0; age < min(max, rec->nr); age++)
		add_entry(stack, lbr_stack_entry(rec, age)->from, lbr_stack_entry(rec, age)->to,
			  PERF_BR_UNKNOWN);
}

static unsigned int branch_type(const struct lbr_frame *frame)
{
	if (frame->step.kind == LBR_STEP_SIGNAL)
		return PERF_BR_IRQ;
	return frame->step.direct ? PERF_BR_CALL : PERF_BR_IND_CALL;
}

/* @rec is NULL if current has no call stack that holds for this moment. */
static void add_calls(struct perf_branch_stack *stack, struct lbr_stack_record *rec, u32 max)
{
	unsigned long ip = instruction_pointer(task_pt_regs(current));
	u32 lacks = rec ? rec->flags : LBR_STACK_FLAG_PARTIAL, nr = rec ? rec->nr : 0;

	/* No room to say that the stack is short. */
	if (max < 2)
		return;

	if (nr + !!lacks > max) {
		nr = max - 1;
		lacks = lacks ?: LBR_STACK_FLAG_TRUNCATED;
	}

	for (u32 age = 1; age <= nr; age++) {
		const struct lbr_frame *frame = &rec->calls.frames[rec->calls.shown - age];

		add_entry(stack, lbr_frame_from(frame), frame->to, branch_type(frame));
	}

	/* perf takes the first entry's target for the innermost function, even if there is none. */
	if (!nr)
		add_entry(stack, ip, ip, PERF_BR_UNKNOWN);
	else if (!stack->entries[0].to)
		stack->entries[0].to = ip;

	if (lacks)
		add_entry(stack, 0, lacks, PERF_BR_UNKNOWN);
}

static void note_sampled_fault(void)
{
	struct lbr_stack_record *rec = lbr_stack_owned(current);

	if (lbr_stack_has_calls(rec))
		rec->calls.sampled_ip = instruction_pointer(task_pt_regs(current));
}

/* A wake-up and a page fault come with interrupts off, but before any run queue is locked. */
static enum lbr_effort effort_for(struct perf_event *event)
{
	enum lbr_effort effort = lbr_stack_effort_here();

	if (effort != LBR_EFFORT_NONE || event->tp_event->tp == &__tracepoint_sched_switch)
		return effort;
	if (event->tp_event->tp == &__tracepoint_sched_waking)
		return LBR_EFFORT_BRIEF;
	if (strcmp(trace_event_name(event->tp_event), "page_fault_user"))
		return effort;

	note_sampled_fault();
	return LBR_EFFORT_BRIEF;
}

static struct perf_branch_stack *lbr_stack_for_sample(struct perf_event *event)
{
	unsigned int level = interrupt_context_level();
	int mode = lbr_stack_event_mode(event);
	struct perf_branch_stack *stack;
	struct lbr_stack_record *rec;
	u32 max;

	if (level >= NR_LEVELS || !is_user_task(current))
		return &empty_stack;

	stack = (struct perf_branch_stack *)&this_cpu_ptr(sample_stacks)->level[level];
	stack->nr = 0;
	stack->hw_idx = -1ULL;

	/* perf's --stitch-lbr, which needs the index, trusts the hardware's depth. */
	max = branch_sample_hw_index(event) ? lbr_stack_hw.depth : MAX_ENTRIES;
	/* perf_sample_save_brstack() would cut a longer stack, and leave no mark. */
	max = min_t(u32, max, event->attr.sample_max_stack);

	lbr_stack_refresh(effort_for(event));
	guard(irqsave)();
	rec = lbr_stack_live();
	if (rec && rec->mode != mode)
		rec = NULL;

	if (mode == LBR_STACK_MODE_CALL_STACK)
		add_calls(stack, rec, max);
	else if (rec)
		add_branches(stack, rec, max);
	return stack;
}

void __lbr_stack_sample(struct perf_sample_data *data, struct perf_event *event, bool own)
{
	if (is_sampling_event(event))
		perf_sample_save_brstack(data, event,
					 own ? lbr_stack_for_sample(event) : &empty_stack, NULL);
}
