// SPDX-License-Identifier: GPL-2.0
/*
 * The hardware's account of the running task's calls, between two walks. It may hold
 * calls that longjmp() or an exception has closed, so only a walk can use it.
 */

#include <asm/lbr_stack.h>

#include "internal.h"

DEFINE_PER_CPU(struct lbr_news, lbr_stack_news);

/* Comes before the recorder collects again, which overwrites its buffer. */
void lbr_stack_hold_news(struct lbr_news *news)
{
	struct lbr_stack_delta *delta = &news->delta;

	if (delta->branches == news->held)
		return;

	for (unsigned int i = 0; i < delta->nr; i++)
		news->held[i] = delta->branches[i];
	delta->branches = news->held;
}

/* For news that are pending, and held. */
void lbr_stack_add_news(struct lbr_news *news, const struct lbr_stack_delta *more)
{
	struct lbr_stack_delta *delta = &news->delta;
	unsigned int closed = min(more->returns, delta->nr);

	delta->nr -= closed;
	delta->returns += more->returns - closed;

	if (more->lost || delta->nr + more->nr > ARRAY_SIZE(news->held)) {
		delta->lost = true;
		delta->nr = 0;
	}

	for (unsigned int i = 0; i < more->nr; i++)
		news->held[delta->nr++] = more->branches[i];
}

/* A task can be preempted between a fault and its signal, and a crash may have only these. */
void lbr_stack_save_news(struct lbr_stack_record *rec, const struct lbr_news *news)
{
	const struct lbr_stack_delta *delta = &news->delta;
	struct lbr_calls *calls = &rec->calls;
	struct lbr_frame *room = calls->frames + calls->kept;

	/* The frames of a walk that did not end are shown from the end of the array. */
	calls->has_saved_news = !calls->unproven &&
				calls->kept + delta->nr + rec->nr <= rec->capacity;
	calls->missed |= delta->lost || !calls->has_saved_news;
	if (!calls->has_saved_news)
		return;

	for (unsigned int i = 0; i < delta->nr; i++) {
		room[i].ret = delta->branches[i].from;
		room[i].to = delta->branches[i].to;
	}
	calls->saved_calls = delta->nr;
	calls->saved_returns = min_t(unsigned int, delta->returns, U16_MAX);
}

void lbr_stack_restore_news(struct lbr_calls *calls, struct lbr_news *news)
{
	const struct lbr_frame *room = calls->frames + calls->kept;

	for (unsigned int i = 0; i < calls->saved_calls; i++)
		news->held[i] = (struct lbr_stack_branch){ room[i].ret, room[i].to };
	news->delta = (struct lbr_stack_delta){
		.branches	= news->held,
		.nr		= calls->saved_calls,
		.returns	= calls->saved_returns,
	};
	news->pending = true;
	calls->has_saved_news = false;
}

/* The newest of the oldest @nr calls that could return to @ret. */
const struct lbr_stack_branch *lbr_stack_find_news(const struct lbr_stack_delta *delta,
						   unsigned int nr, unsigned long ret)
{
	while (nr--) {
		if (lbr_call_returns_to(&delta->branches[nr], ret))
			return &delta->branches[nr];
	}

	return NULL;
}

/* Where a call that returns to @ret went, by the hardware. Only a hint, which a proof checks. */
unsigned long lbr_stack_seen_target(unsigned long ret)
{
	struct lbr_news *news = this_cpu_ptr(&lbr_stack_news);
	const struct lbr_stack_branch *call;
	struct lbr_stack_record *rec;

	guard(irqsave)();
	call = lbr_stack_find_news(&news->delta, news->pending ? news->delta.nr : 0, ret);
	if (call)
		return call->to;

	rec = lbr_stack_owned(current);
	for (unsigned int i = lbr_stack_has_calls(rec) ? rec->calls.kept : 0; i--;) {
		if (rec->calls.frames[i].ret == ret)
			return rec->calls.frames[i].to;
	}

	return 0;
}

/* Where the function that has this slot was at the last walk, or 0. A hint as well. */
unsigned long lbr_stack_seen_inside(unsigned long slot, unsigned long ret)
{
	struct lbr_stack_record *rec;

	guard(irqsave)();
	rec = lbr_stack_owned(current);
	for (unsigned int i = 1; lbr_stack_has_calls(rec) && i < rec->calls.kept; i++) {
		const struct lbr_frame *frame = &rec->calls.frames[i - 1];

		if (frame->slot == slot && frame->ret == ret)
			return frame[1].ret;
	}

	return 0;
}
