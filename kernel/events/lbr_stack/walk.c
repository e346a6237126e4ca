// SPDX-License-Identifier: GPL-2.0
/*
 * Walking current's user stack by steps that are known, from the innermost function
 * out. The frames count only if the walk lands on the thread's first function, or
 * else as far as the hardware or an earlier walk saw them too.
 *
 * The frames of the last walk lie at the start of the array. New ones are staged from
 * its end down, and then moved to follow those old ones that still stand.
 */

#include <linux/jiffies.h>

#include <asm/lbr_stack.h>

#include "internal.h"

enum walk_state {
	WALK_ON,
	WALK_WHOLE,	/* it came to the thread's first function */
	WALK_REJOINED,	/* so it did, through the old frames that are left */
	WALK_FULL,	/* the record has no room for more */
	WALK_STUCK,	/* nothing leads further */
	WALK_MISS,	/* the step at @place has to be proven first */
};

/**
 * struct walk - a walk under way
 * @place: the function that it has come to. Its fp holds only while @fp_slot is 0.
 * @fp_slot: where an inner function has saved that register
 * @step: the step at @place
 * @word: the size of one on the user stack
 * @table: the known steps
 * @frames: the record's array
 * @old: the old frames from here on are closed, or have been staged
 * @staged: the outermost new frame
 * @seen: the outermost new frame that the hardware or an earlier walk saw too
 * @intact: the old frames below this have not been overwritten
 * @news: the hardware's account
 * @nr_news: how many of its calls are left to match
 * @expected: the old frame that it says the last of them was made from, or NULL
 * @agrees: so far the hardware's account is exactly what the stack holds
 */
struct walk {
	struct lbr_place		place;
	unsigned long			fp_slot;
	struct lbr_step			step;
	unsigned int			word;
	struct lbr_step_table		*table;
	struct lbr_frame		*frames;
	struct lbr_frame		*old;
	struct lbr_frame		*staged;
	struct lbr_frame		*seen;
	struct lbr_frame		*intact;
	const struct lbr_stack_delta	*news;
	unsigned int			nr_news;
	struct lbr_frame		*expected;
	bool				agrees;
};

static __always_inline bool read_word(unsigned int size, unsigned long addr, unsigned long *word)
{
	if (size == sizeof(u32))
		return !get_user(*word, (u32 __user *)addr);
	return !get_user(*word, (unsigned long __user *)addr);
}

static bool load_fp(struct walk *walk)
{
	if (walk->fp_slot && !read_word(walk->word, walk->fp_slot, &walk->place.fp))
		return false;

	walk->fp_slot = 0;
	return true;
}

/* Sets the step at the walk's place. *@to is set if a direct call returns there. */
static __always_inline bool look_up_step(struct walk *walk, unsigned long *to)
{
	struct lbr_step_entry entry;
	u32 code;

	if (!lbr_step_find(walk->table, lbr_step_key(&walk->place), &entry))
		return false;

	walk->step = entry.known.step;
	if (unlikely(lbr_step_failed(walk->step))) {
		if (time_after32(jiffies, walk->step.offset))
			return false;
		/* Not every such address is code, and a device may be mapped there. */
		if (walk->step.kind == LBR_STEP_NO_CALL)
			return true;
	}

	*to = walk->step.direct ? walk->place.ip + entry.known.target : 0;

	/* After a fork, the code of the outer functions is not mapped, and has not changed. */
	code = lbr_code_hash(walk->place.ip);
	return code == entry.known.code || !code;
}

static enum walk_state find_unusual_slot(struct walk *walk, struct lbr_frame *frame)
{
	struct lbr_step step = walk->step;

	switch (step.kind) {
	case LBR_STEP_FP:
		if (!load_fp(walk))
			return WALK_STUCK;
		frame->slot = walk->place.fp + step.offset;
		break;
	case LBR_STEP_REALIGNED:
		if (!load_fp(walk) ||
		    !read_word(walk->word, walk->place.fp + step.offset, &frame->slot))
			return WALK_STUCK;
		frame->slot -= walk->word;
		walk->fp_slot = walk->place.fp;
		break;
	case LBR_STEP_REGISTER:
		/* Below a signal handler, the task's registers are not this function's. */
		if (walk->place.sp != user_stack_pointer(task_pt_regs(current)))
			return WALK_STUCK;
		frame->slot = walk->place.sp - walk->word;
		if (frame->slot >= TASK_SIZE_MAX - walk->word)
			return WALK_STUCK;
		frame->ret = lbr_stack_register(task_pt_regs(current), step.offset);
		return WALK_ON;
	case LBR_STEP_OUTERMOST:
		return walk->place.sp + step.offset == lbr_stack_top() ? WALK_WHOLE : WALK_MISS;
	default:
		return WALK_STUCK;
	}

	return frame->slot >= walk->place.sp && read_word(walk->word, frame->slot, &frame->ret) ?
	       WALK_ON : WALK_STUCK;
}

/* Reads the slot of the function at the walk's place, and moves to its caller. */
static __always_inline enum walk_state step_out(struct walk *walk, struct lbr_frame *frame)
{
	if (likely(walk->step.kind == LBR_STEP_SP)) {
		frame->slot = walk->place.sp + walk->step.offset;
		if (!read_word(walk->word, frame->slot, &frame->ret))
			return WALK_STUCK;
	} else {
		enum walk_state state = find_unusual_slot(walk, frame);

		if (state != WALK_ON)
			return state;
	}

	if (walk->step.saved_fp)
		walk->fp_slot = frame->slot + walk->step.saved_fp;
#ifdef CONFIG_UPROBES
	if (unlikely(current->utask))
		frame->ret = lbr_stack_unprobe(frame->slot, frame->ret);
#endif

	walk->place.ip = frame->ret;
	walk->place.sp = frame->slot + walk->word;
	walk->place.in_call = true;
	return WALK_ON;
}

/* Does the hardware's account have another frame next? */
static bool is_disputed(const struct walk *walk, const struct lbr_frame *frame)
{
	if (walk->nr_news)
		return !lbr_call_returns_to(&walk->news->branches[walk->nr_news - 1], frame->ret);

	return walk->agrees && walk->expected &&
	       (walk->expected->slot != frame->slot || walk->expected->ret != frame->ret);
}

/*
 * A function can be rewritten with another frame size, and the same instructions around
 * its call. So a step that leads where the hardware does not is proven again.
 */
static noinline enum walk_state step_out_of_rewritable(struct walk *walk, struct lbr_frame *frame)
{
	enum walk_state state;
	struct lbr_place place;

	if (!load_fp(walk))
		return WALK_STUCK;

	place = walk->place;
	state = step_out(walk, frame);
	if (state != WALK_ON || !is_disputed(walk, frame) ||
	    place.sp <= __this_cpu_read(lbr_stack_news.proven_sp))
		return state;

	walk->place = place;
	walk->fp_slot = 0;
	return WALK_MISS;
}

/* The walk has come to a signal frame. Moves on to the code that the signal interrupted. */
static noinline enum walk_state leave_handler(struct walk *walk, struct lbr_frame *frame)
{
	unsigned long context = walk->place.sp + walk->step.offset, unused;
	unsigned int word = walk->word;

	if (!read_word(word, context + lbr_stack_context_ip(word), &walk->place.ip) ||
	    !read_word(word, context + lbr_stack_context_sp(word), &walk->place.sp))
		return WALK_STUCK;

	walk->fp_slot = context + lbr_stack_context_fp(word);
	walk->place.in_call = false;
	frame->ret = walk->place.ip;
	return look_up_step(walk, &unused) ? WALK_ON : WALK_MISS;
}

/* The old frame in the same slot, or NULL. Those in lower slots are closed. */
static __always_inline struct lbr_frame *old_frame_at(struct walk *walk, unsigned long slot)
{
	while (walk->old > walk->frames && walk->old[-1].slot < slot)
		walk->old--;

	return walk->old > walk->frames && walk->old[-1].slot == slot ? walk->old - 1 : NULL;
}

static __always_inline bool is_call_of(const struct lbr_stack_branch *call,
				       const struct lbr_frame *frame)
{
	return lbr_frame_from(frame) - call->from <= LBR_STACK_MAX_CALL_PREFIX;
}

/* Finds @frame among the hardware's calls, and takes what only the hardware knows of it. */
static __always_inline bool match_news(struct walk *walk, struct lbr_frame *frame)
{
	while (walk->nr_news) {
		const struct lbr_stack_branch *call = &walk->news->branches[--walk->nr_news];

		if (likely(is_call_of(call, frame))) {
			frame->step.call_length = frame->ret - call->from;
			if (!frame->step.direct)
				frame->to = call->to;
			return true;
		}
		walk->agrees = false;
	}

	return false;
}

/* How far out from @frame do the old frames still hold their slots? Returns the last. */
static __always_inline struct lbr_frame *check_old(struct walk *walk, struct lbr_frame *frame,
						   const unsigned int word_size)
{
	const struct lbr_frame *first = walk->frames;
	struct lbr_frame *fp_saver = NULL;
	unsigned long word;

	/* Every slot has been read before, so all lie in user space. */
	if (!user_read_access_begin((void __user *)frame->slot, word_size))
		return frame;

	for (; frame > first; frame--) {
		if (unlikely(frame->step.kind != LBR_STEP_SP)) {
			unsigned long fp_slot = walk->fp_slot;

			if (fp_saver)
				fp_slot = fp_saver[-1].slot + fp_saver->step.saved_fp;
			if (frame->step.kind != LBR_STEP_FP || fp_slot >= TASK_SIZE_MAX - word_size)
				break;

			word = walk->place.fp;
			if (fp_slot && word_size == sizeof(u32))
				unsafe_get_user(word, (u32 __user *)fp_slot, out);
			else if (fp_slot)
				unsafe_get_user(word, (unsigned long __user *)fp_slot, out);
			if (word + frame->step.offset != frame[-1].slot)
				break;
		}

		if (word_size == sizeof(u32))
			unsafe_get_user(word, (u32 __user *)frame[-1].slot, out);
		else
			unsafe_get_user(word, (unsigned long __user *)frame[-1].slot, out);
		if (word != frame[-1].ret)
			break;
		if (frame->step.saved_fp)
			fp_saver = frame;
	}
out:
	user_read_access_end();
	if (fp_saver)
		walk->fp_slot = fp_saver[-1].slot + fp_saver->step.saved_fp;
	return frame;
}

static __always_inline void reserve(struct walk *walk, unsigned int nr)
{
	walk->staged -= nr;
	if (unlikely(walk->staged < walk->intact)) {
		walk->intact = walk->staged;
		walk->old = min(walk->old, walk->staged);
	}
}

/* The walk has come to the innermost old frame. Goes on through those that still stand. */
static __always_inline enum walk_state follow_old(struct walk *walk)
{
	struct lbr_frame *inner = walk->old - 1, *outer;
	unsigned int nr;

	outer = walk->word == sizeof(u32) ? check_old(walk, inner, sizeof(u32)) :
					    check_old(walk, inner, sizeof(long));
	walk->step = outer->step;
	walk->place.ip = outer->ret;
	walk->place.sp = outer->slot + walk->word;

	if (likely(outer == walk->frames && outer->step.kind == LBR_STEP_OUTERMOST &&
		   walk->place.sp + outer->step.offset == lbr_stack_top()))
		return WALK_REJOINED;

	nr = walk->old - outer;
	walk->old = outer;
	reserve(walk, nr);
	memmove(walk->staged, outer, nr * sizeof(*outer));
	walk->seen = walk->staged;

	/* Its time to try again is in the cache. */
	if (lbr_step_failed(walk->step) && !look_up_step(walk, &(unsigned long){ 0 }))
		return WALK_MISS;

	walk->staged->step.kind = walk->step.kind;
	walk->staged->step.offset = walk->step.offset;
	walk->staged->step.saved_fp = walk->step.saved_fp;
	return WALK_ON;
}

static __always_inline enum walk_state add_frame(struct walk *walk)
{
	struct lbr_frame frame, *old;
	enum walk_state state;
	bool seen;

	state = unlikely(walk->step.rewritable) ? step_out_of_rewritable(walk, &frame) :
						  step_out(walk, &frame);
	if (state != WALK_ON)
		return state;

	old = old_frame_at(walk, frame.slot);
	if (old && old->ret == frame.ret && old->step.kind != LBR_STEP_SIGNAL) {
		if (!walk->nr_news) {
			walk->agrees &= !walk->expected || old == walk->expected;
			walk->expected = NULL;
			return follow_old(walk);
		}
		walk->step = old->step;
		frame.to = old->to;
		if (unlikely(lbr_step_failed(old->step) || old->step.rewritable) &&
		    !look_up_step(walk, &frame.to))
			return WALK_MISS;
	} else if (!look_up_step(walk, &frame.to)) {
		return WALK_MISS;
	}

	frame.step = walk->step;
	if (unlikely(frame.step.kind == LBR_STEP_NO_CALL))
		return WALK_STUCK;

	if (unlikely(frame.step.kind == LBR_STEP_SIGNAL)) {
		state = leave_handler(walk, &frame);
		if (state == WALK_STUCK)
			return state;
		if (old && old->ret == frame.ret)
			frame.to = old->to;
	}

	if (unlikely(walk->staged == walk->frames))
		return WALK_FULL;

	seen = match_news(walk, &frame);
	if (unlikely(!seen)) {
		seen = old && old->ret == frame.ret;
		walk->agrees &= !walk->expected || (seen && old == walk->expected);
		walk->expected = NULL;
	}

	if (old)
		walk->old = old;
	reserve(walk, 1);
	*walk->staged = frame;
	if (seen)
		walk->seen = walk->staged;
	return state;
}

/* An indirect call may have been made again, to another target, without our seeing it. */
static void forget_targets(struct lbr_calls *calls)
{
	for (unsigned int i = max(calls->untargeted, calls->unproven); i < calls->kept; i++) {
		if (!calls->frames[i].step.direct)
			calls->frames[i].to = 0;
	}
	calls->untargeted = calls->kept;
}

/* The calls that the hardware takes to be open below the walk's last frame. */
static noinline unsigned int keep_unproven(struct lbr_stack_record *rec, struct walk *walk)
{
	const struct lbr_stack_delta *news = walk->news;
	struct lbr_calls *calls = &rec->calls;
	unsigned int nr = 0;

	if (!lbr_stack_may_be_crashing() || walk->seen != walk->staged)
		return 0;

	if (!news->lost && !calls->missed && news->returns < calls->kept)
		nr = min_t(unsigned int, walk->old - walk->frames, calls->kept - news->returns);
	if (walk->frames + nr + walk->nr_news > walk->staged)
		return 0;

	for (unsigned int i = 0; i < walk->nr_news; i++) {
		walk->frames[nr++] = (struct lbr_frame){
			.ret		= news->branches[i].from,
			.to		= news->branches[i].to,
			.step.kind	= LBR_STEP_UNKNOWN,
		};
	}

	walk->nr_news = 0;
	calls->unproven = nr;
	return nr;
}

static __always_inline void keep_frames(struct lbr_stack_record *rec, struct walk *walk,
					enum walk_state state)
{
	struct lbr_frame *end = walk->frames + rec->capacity, *from = walk->staged, *to;
	struct lbr_calls *calls = &rec->calls;

	if (likely(state == WALK_REJOINED)) {
		to = walk->old;
	} else if (state == WALK_STUCK) {
		to = walk->frames + keep_unproven(rec, walk);
		from = walk->seen;
	} else {
		to = walk->frames;
	}

	calls->untargeted = min_t(unsigned int, calls->untargeted, to - walk->frames);
	while (from < end)
		*to++ = *from++;

	calls->kept = to - walk->frames;
	if (!walk->agrees || walk->nr_news)
		forget_targets(calls);

	calls->shown = calls->kept;
	rec->nr = calls->kept - calls->unproven;
}

/*
 * Shows the frames so far, and keeps the old ones for the next try. That the hardware's
 * targets are right is not known until a walk ends.
 */
static void show_staged(struct lbr_stack_record *rec, struct walk *walk)
{
	struct lbr_frame *end = walk->frames + rec->capacity;

	for (struct lbr_frame *frame = walk->seen; frame < end; frame++) {
		if (!frame->step.direct)
			frame->to = 0;
	}

	if (walk->intact < walk->frames + rec->calls.kept) {
		rec->calls.kept = walk->intact - walk->frames;
		rec->calls.missed = true;
	}
	rec->calls.shown = rec->capacity;
	rec->nr = end - walk->seen;
}

static __always_inline enum walk_state find_leaf_step(struct lbr_calls *calls, struct walk *walk)
{
	unsigned long unused;

	if (walk->place.ip == calls->leaf_ip && walk->place.sp == calls->leaf_sp) {
		walk->step = calls->leaf_step;
		return WALK_ON;
	}

	/* A new thread begins in its parent's code, but has nothing to return to. */
	if (unlikely(walk->place.sp == lbr_stack_top()))
		return WALK_WHOLE;
	if (!look_up_step(walk, &unused))
		return WALK_MISS;

	if (likely(!lbr_step_failed(walk->step) && !walk->step.rewritable)) {
		calls->leaf_ip = walk->place.ip;
		calls->leaf_sp = walk->place.sp;
		calls->leaf_step = walk->step;
	}
	return WALK_ON;
}

/* Is sp in the program's own code and memory? Not in exec, nor while a uprobe steps. */
static __always_inline bool can_walk(struct lbr_calls *calls)
{
#ifdef CONFIG_UPROBES
	if (unlikely(current->utask && current->utask->active_uprobe))
		return false;
#endif
	return current->mm == calls->cache->mm && nmi_uaccess_okay();
}

/**
 * lbr_stack_walk() - Bring current's call stack up to date
 * @rec: its record, which the caller is writing
 * @miss: set if the walk does not come to an end
 *
 * Return: false if the step at @miss is not known. The record then has the frames up to
 * there, and the hardware's news stay pending.
 */
bool lbr_stack_walk(struct lbr_stack_record *rec, struct lbr_place *miss)
{
	struct lbr_news *news = this_cpu_ptr(&lbr_stack_news);
	struct pt_regs *regs = task_pt_regs(current);
	struct lbr_calls *calls = &rec->calls;
	enum walk_state state = WALK_STUCK;
	struct walk walk;

	if (unlikely(calls->unproven) && lbr_stack_recheck_unproven(rec))
		return true;

	walk.place.ip = instruction_pointer(regs);
	walk.place.sp = user_stack_pointer(regs);
	walk.place.fp = frame_pointer(regs);
	walk.place.in_call = false;
	walk.fp_slot = 0;
	walk.word = lbr_stack_word_size(regs);
	walk.table = rcu_dereference_sched(calls->cache->table);
	walk.frames = calls->frames;
	walk.old = walk.frames + calls->kept;
	walk.intact = walk.old;
	walk.staged = walk.frames + rec->capacity;
	walk.seen = walk.staged;
	walk.news = &news->delta;
	walk.nr_news = news->delta.nr;
	walk.expected = news->delta.returns < calls->kept ? walk.old - 1 - news->delta.returns :
							    NULL;
	walk.agrees = !news->delta.lost && !calls->missed;

	pagefault_disable();
	if (likely(can_walk(calls)))
		state = find_leaf_step(calls, &walk);
	while (state == WALK_ON)
		state = add_frame(&walk);
	if (unlikely(state == WALK_MISS) && !load_fp(&walk))
		walk.place.fp = 0;
	pagefault_enable();

	/* An overrun that wipes every return address makes its function look like the first. */
	if (unlikely(state == WALK_WHOLE) && (walk.nr_news || (walk.agrees && walk.expected)) &&
	    lbr_stack_may_be_crashing())
		state = WALK_STUCK;

	calls->finished = state != WALK_MISS;
	if (likely(calls->finished)) {
		keep_frames(rec, &walk, state);
		calls->missed = false;
		news->pending = false;
	} else {
		show_staged(rec, &walk);
		*miss = walk.place;
	}

	if (likely(state == WALK_REJOINED || state == WALK_WHOLE)) {
		rec->flags = 0;
		calls->late = false;
	} else {
		rec->flags = calls->late && state != WALK_FULL ? LBR_STACK_FLAG_PARTIAL :
								 LBR_STACK_FLAG_TRUNCATED;
	}
	return calls->finished;
}
