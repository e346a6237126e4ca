// SPDX-License-Identifier: GPL-2.0
/*
 * A tracepoint event with a branch stack arms what it watches.
 *
 * The scheduler swaps equal perf contexts between parent and child, and an
 * event's target does not follow. So a task carries no mark of being watched:
 * we look at the events that its context holds now.
 */

#include "internal.h"

/* These change the sample's layout, or ask for less than we give anyway. */
#define HARMLESS_FILTERS \
	(PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_HW_INDEX)

/* Open events, inherited copies aside. Each holds the hooks on. */
static atomic_t cpu_watchers[LBR_STACK_NR_MODES];
static atomic_t task_watchers;

/* The mode that serves the filter of @event, which has a branch stack. */
int lbr_stack_event_mode(const struct perf_event *event)
{
	switch (event->attr.branch_sample_type & ~HARMLESS_FILTERS) {
	case PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK:
		return LBR_STACK_MODE_CALL_STACK;
	case PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY:
		return LBR_STACK_MODE_BRANCHES;
	default:
		return LBR_STACK_MODE_OFF;
	}
}

static bool is_watcher(struct perf_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && has_branch_stack(event);
}

static int context_mode(struct task_struct *task)
{
	struct perf_event_context *ctx;
	int mode = LBR_STACK_MODE_OFF;
	struct perf_event *event;

	guard(rcu)();
	/* Freed by RCU, though not annotated so. */
	ctx = READ_ONCE(task->perf_event_ctxp);
	if (!ctx)
		return mode;

	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		if (!is_watcher(event))
			continue;

		mode = lbr_stack_event_mode(event);
		if (mode == LBR_STACK_MODE_CALL_STACK)
			break;
	}

	return mode;
}

/* There is one filter: a task's own events outrank a CPU's, and call stacks branches. */
int lbr_stack_watched_mode(struct task_struct *task)
{
	int mode = atomic_read(&task_watchers) ? context_mode(task) : LBR_STACK_MODE_OFF;

	if (mode)
		return mode;
	if (atomic_read(&cpu_watchers[LBR_STACK_MODE_CALL_STACK]))
		return LBR_STACK_MODE_CALL_STACK;
	if (atomic_read(&cpu_watchers[LBR_STACK_MODE_BRANCHES]))
		return LBR_STACK_MODE_BRANCHES;
	return LBR_STACK_MODE_OFF;
}

static atomic_t *counter_of(struct perf_event *event)
{
	return event->hw.target ? &task_watchers : &cpu_watchers[lbr_stack_event_mode(event)];
}

/* The request has not yet been allowed, so this may change nothing that anyone can see. */
int lbr_stack_event_init(struct perf_event *event)
{
	if (!has_branch_stack(event) || event->parent)
		return 0;

	/* Not EINVAL: on that perf tries again with parts of the filter left out. */
	if (!lbr_stack_hw.recorders[lbr_stack_event_mode(event)])
		return -EOPNOTSUPP;

	return lbr_stack_sample_init();
}

/* perf_event_open() has succeeded. If arming fails, the event's samples say so. */
void __lbr_stack_event_opened(struct perf_event *event)
{
	bool first;

	if (!is_watcher(event) || lbr_stack_hooks_get())
		return;

	event->pmu_private = counter_of(event);
	first = atomic_inc_return(event->pmu_private) == 1;
	if (event->hw.target)
		lbr_stack_update(event->hw.target);
	else if (first)
		lbr_stack_update_all();
}

/* An event goes after all of its inherited copies. */
void lbr_stack_event_destroy(struct perf_event *event)
{
	atomic_t *counter = event->pmu_private;

	if (!counter)
		return;

	if (atomic_dec_and_test(counter) && (!event->hw.target || event->attr.inherit)) {
		lbr_stack_update_all();
	} else if (event->hw.target) {
		lbr_stack_update(event->hw.target);
		/* perf opens one for each thread and CPU: do not walk all tasks for each. */
		if (event->attr.inherit)
			lbr_stack_update_all_later();
	}

	lbr_stack_hooks_put();
}
