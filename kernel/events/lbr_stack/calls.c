// SPDX-License-Identifier: GPL-2.0
/* A record's call stack, apart from the walk that brings it up to date. */

#include <linux/sizes.h>
#include <linux/slab.h>

#include <asm/syscall.h>

#include "internal.h"

/* Further than this from its top, we take the task to be on another stack. */
#define MAX_STACK	SZ_8M

static size_t frames_size(const struct lbr_stack_record *rec)
{
	return rec->capacity * sizeof(*rec->calls.frames);
}

/* With @is_child, @task is current's, and starts with the steps that current knows. */
int lbr_stack_calls_init(struct lbr_stack_record *rec, struct task_struct *task, bool is_child)
{
	struct lbr_calls *calls = &rec->calls;

	calls->cache = lbr_step_cache_get(task, is_child);
	if (!calls->cache)
		return -ENOMEM;

	calls->frames = lbr_stack_alloc_for(task, frames_size(rec));
	if (calls->frames)
		return 0;

	lbr_step_cache_put(calls->cache);
	return -ENOMEM;
}

/* The frames themselves go with the record, after a grace period. */
void lbr_stack_calls_free(struct lbr_stack_record *rec)
{
	lbr_step_cache_put(rec->calls.cache);
	lbr_stack_free_bytes(frames_size(rec));
}

void lbr_stack_calls_restart(struct lbr_stack_record *rec)
{
	struct lbr_calls *calls = &rec->calls;

	calls->kept = 0;
	calls->shown = 0;
	calls->unproven = 0;
	calls->has_saved_news = false;
	calls->late = true;
	calls->finished = false;
	rec->flags = LBR_STACK_FLAG_PARTIAL;
}

void lbr_stack_copy_calls(struct lbr_stack_record *child, struct lbr_stack_record *parent)
{
	u32 nr = min(parent->nr, child->capacity);

	memcpy(child->calls.frames, parent->calls.frames + parent->calls.shown - nr,
	       nr * sizeof(*child->calls.frames));
	child->calls.kept = nr;
	child->calls.late = parent->calls.late;
	child->since_ns = parent->since_ns;
}

/*
 * Is current where the last walk found it? Reads no user memory. If so, that uses up
 * the hardware's news.
 */
bool lbr_stack_calls_unchanged(struct lbr_stack_record *rec)
{
	struct lbr_news *news = this_cpu_ptr(&lbr_stack_news);
	const struct lbr_stack_delta *delta = &news->delta;
	struct pt_regs *regs = task_pt_regs(current);
	struct lbr_calls *calls = &rec->calls;

	if (!calls->finished || calls->missed || delta->lost || delta->returns != delta->nr ||
	    delta->nr > calls->kept || rec->ip != instruction_pointer(regs) ||
	    rec->sp != user_stack_pointer(regs))
		return false;

	for (unsigned int i = 0; i < delta->nr; i++) {
		const struct lbr_frame *frame = &calls->frames[calls->kept - delta->nr + i];

		if (lbr_frame_from(frame) != delta->branches[i].from ||
		    (frame->to && frame->to != delta->branches[i].to))
			return false;
	}

	news->pending = false;
	return true;
}

/* The task leaves the CPU with no walk, so none of its frames is known to stand. */
void lbr_stack_show_no_calls(struct lbr_stack_record *rec)
{
	rec->nr = 0;
	rec->flags = rec->calls.late ? LBR_STACK_FLAG_PARTIAL : LBR_STACK_FLAG_TRUNCATED;
	rec->calls.finished = false;
}

/* A walk is stuck. Could that be because current has smashed its own stack? */
bool lbr_stack_may_be_crashing(void)
{
	struct pt_regs *regs = task_pt_regs(current);

	return current->mm && lbr_stack_top() - user_stack_pointer(regs) < MAX_STACK &&
	       (current->flags & PF_SIGNALED || syscall_get_nr(current, regs) == -1);
}

/* Keeps the unproven frames if the task has not moved since, and then returns true. */
bool lbr_stack_recheck_unproven(struct lbr_stack_record *rec)
{
	struct lbr_calls *calls = &rec->calls;

	if (lbr_stack_calls_unchanged(rec))
		return true;

	calls->kept -= calls->unproven;
	memmove(calls->frames, calls->frames + calls->unproven,
		calls->kept * sizeof(*calls->frames));
	calls->unproven = 0;
	calls->untargeted = 0;
	return false;
}

/* The task is dying. Where its stack is smashed, the hardware's account is all there is. */
void lbr_stack_show_unproven(struct lbr_stack_record *rec)
{
	struct lbr_calls *calls = &rec->calls;

	if (!calls->unproven || !calls->finished)
		return;

	if (calls->frames[0].step.kind == LBR_STEP_OUTERMOST)
		rec->flags = 0;
	rec->flags |= LBR_STACK_FLAG_UNPROVEN;
	rec->nr = calls->kept;
}
