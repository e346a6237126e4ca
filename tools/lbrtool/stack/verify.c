// SPDX-License-Identifier: GPL-2.0
/*
 * longjmp, exceptions and context swaps leave frames without a return, so the
 * hardware's record holds the true stack with dead frames in between. This walks
 * the real stack and keeps the entries that it meets. For each frame it tries:
 *
 *  1. CFI, which is certain;
 *  2. the frame size that the function's code proves;
 *  3. a search up the stack for the next recorded call that fits the function.
 *
 * A search can be fooled by the remains of earlier calls. So it counts as
 * proof only if the whole record turns out to be alive.
 */
#include <string.h>

#include "stack/cursor.h"
#include "symbols/internal.h"
#include "util/alloc.h"

#define SEARCH_LIMIT		(1024UL * 1024)

struct recorded_call {
	struct frame frame;
	u64 return_address;	/* 0 if the call could not be decoded */
};

struct verifier {
	struct cursor cursor;
	struct recorded_call *entries;
	size_t nr_entries;
	size_t next;		/* the newest entry that is neither kept nor dropped */
	struct stack *stack;	/* the frames kept so far */
	bool join;

	bool dropped;		/* an entry was dead */
	bool searched;		/* a step was made by search */
	bool in_gap;		/* frames may be missing after the last one kept */
	bool omitted;		/* a known frame was left out, for lack of @join */
	bool unrecorded;	/* the last frame of the walk was not in the record */
};

static void load_entries(struct verifier *walk)
{
	const struct stack *stack = walk->stack;

	walk->entries = xcalloc(stack->nr_frames, sizeof(*walk->entries));
	for (size_t i = 1; i < stack->nr_frames; i++) {
		struct recorded_call call = { stack->frames[i],
					      frame_return_address(&stack->frames[i]) };

		/* Haswell records a call to the next instruction, which nothing returns from. */
		if (!call.return_address || call.return_address != call.frame.target ||
		    call.frame.gap_follows)
			walk->entries[walk->nr_entries++] = call;
	}
}

static bool resumes_at(const struct arch *arch, const struct recorded_call *entry, u64 address)
{
	u64 from = entry->frame.address;

	/* A system call that is to be restarted resumes before itself. */
	if (entry->frame.kind == FRAME_SIGNAL)
		return address == from || address == from - arch->syscall_length;
	if (entry->return_address)
		return address == entry->return_address;
	return address > from + 1 && address <= from + arch->max_call_length;
}

static bool matches(const struct recorded_call *entry, const struct cursor *cursor)
{
	const struct frame *frame = &cursor->frame;

	return (entry->frame.kind == FRAME_SIGNAL) == (frame->kind == FRAME_SIGNAL) &&
	       resumes_at(cursor->arch, entry, frame->address);
}

/* The index of the entry for the cursor's frame, or nr_entries. */
static size_t find_entry(const struct verifier *walk)
{
	size_t index = walk->next;

	while (index < walk->nr_entries && !matches(&walk->entries[index], &walk->cursor))
		index++;
	return index;
}

static void add_frame(struct verifier *walk, struct frame frame)
{
	struct stack *stack = walk->stack;

	if (walk->in_gap || walk->omitted) {
		stack->flags |= LBR_STACK_FLAG_GAP;
		stack->frames[stack->nr_frames - 1].gap_follows = true;
	}
	walk->omitted = false;
	frame.gap_follows = false;
	stack_add(stack, frame);
}

/* Keeps a recorded call, and drops the newer ones as dead. @certain: no frame was skipped. */
static void keep_entry(struct verifier *walk, size_t index, bool certain)
{
	for (; walk->next < index; walk->next++) {
		walk->in_gap |= walk->entries[walk->next].frame.gap_follows;
		walk->dropped = true;
	}
	walk->in_gap &= !certain;
	add_frame(walk, walk->entries[index].frame);
	walk->in_gap = walk->entries[walk->next++].frame.gap_follows;
	walk->unrecorded = false;
}

/* Keeps the frame that a certain step has reached, as its recorded call if it has one. */
static void keep_cursor(struct verifier *walk)
{
	size_t index = find_entry(walk);
	bool in_gap = walk->in_gap;

	if (index < walk->nr_entries) {
		keep_entry(walk, index, true);
		return;
	}
	walk->unrecorded = !cursor_at_trampoline(&walk->cursor);
	if (!walk->join && walk->unrecorded) {
		walk->omitted = true;
		return;
	}
	walk->in_gap = false;
	add_frame(walk, walk->cursor.frame);
	walk->in_gap = in_gap;
}

/* Where an entry's call went, as an offset in the file of the cursor's frame. */
static bool target_offset(const struct verifier *walk, const struct recorded_call *entry,
			  u64 *offset)
{
	struct frame target = { .address = entry->frame.target };

	space_resolve(walk->cursor.capture->space, &target);
	*offset = target.offset;
	return target.dso && target.dso == walk->cursor.frame.dso;
}

/* Steps by the code from @start. If only @entry vouches for @start, the step must reach it. */
static bool try_code(struct verifier *walk, u64 start, const struct recorded_call *entry)
{
	struct cursor caller = walk->cursor;

	if (!cursor_step_by_code(&caller, start) ||
	    (entry && !cursor_at_trampoline(&caller) && !matches(entry, &caller)))
		return false;
	walk->cursor = caller;
	keep_cursor(walk);
	return true;
}

static bool step_by_code(struct verifier *walk)
{
	const struct frame *frame = &walk->cursor.frame;
	const struct symtab_entry *function = symtab_find(frame->dso, frame_lookup_offset(frame));
	u64 start;

	/* A function's cold part is no starting point: its frame was made before the jump there. */
	if (function && !strstr(function->raw_name, ".cold") &&
	    try_code(walk, function->symbol.start, NULL))
		return true;
	/* Without a symbol, the target of a recorded call may say where the function begins. */
	for (size_t i = walk->next; i < walk->nr_entries; i++)
		if (target_offset(walk, &walk->entries[i], &start) &&
		    try_code(walk, start, &walk->entries[i]))
			return true;
	return false;
}

/* Whether the entry's call could have led to the cursor's function. */
static bool fits(const struct verifier *walk, const struct recorded_call *entry)
{
	const struct frame *frame = &walk->cursor.frame;
	const struct frame_layout *layout;
	u64 start;

	/* A call into another file may have got here by a tail call through a PLT. */
	if (!target_offset(walk, entry, &start))
		return true;
	layout = dso_frame_layout(frame->dso, start, frame_lookup_offset(frame));
	return layout->reached || layout->may_be_reached;
}

/* Moves the cursor to the first place up the stack that holds the return address of @entry. */
static bool find_on_stack(struct cursor *cursor, const struct recorded_call *entry)
{
	bool is_signal = entry->frame.kind == FRAME_SIGNAL;
	struct registers caller = { };
	u64 sp = cursor->regs.value[REGISTER_SP], value;
	s64 word = cursor->arch->word_size;

	for (u64 slot = sp; slot - sp < SEARCH_LIMIT && cursor_read_word(cursor, slot, &value);
	     slot += word) {
		if (!resumes_at(cursor->arch, entry, value))
			continue;
		registers_set(&caller, REGISTER_IP, value);
		registers_set(&caller, REGISTER_SP, slot + word);
		/* A signal handler may have a stack of its own. */
		if (is_signal &&
		    !cursor_read_word(cursor, slot + cursor->arch->signal_sp_from_ip * word,
				      &caller.value[REGISTER_SP]))
			return false;
		cursor_move(cursor, &caller, is_signal ? FRAME_SIGNAL : FRAME_RETURN);
		return true;
	}
	return false;
}

static bool step_by_search(struct verifier *walk)
{
	const struct record *record = walk->cursor.capture->record;
	/* No later call would confirm a search for the last, and a proven stack gets no guess. */
	size_t spared = record && record->proven;

	for (size_t i = walk->next; i + spared < walk->nr_entries; i++) {
		const struct recorded_call *entry = &walk->entries[i];
		bool after_gap = walk->in_gap || (i && walk->entries[i - 1].frame.gap_follows);

		if (!(after_gap || fits(walk, entry)) || !find_on_stack(&walk->cursor, entry))
			continue;
		/* The record lacked the last frame, so the search may have skipped others. */
		walk->in_gap |= walk->unrecorded;
		walk->searched = true;
		keep_entry(walk, i, false);
		return true;
	}
	return false;
}

static enum step_result step(struct verifier *walk)
{
	enum step_result result = cursor_step(&walk->cursor);

	if (result == STEP_DONE)
		keep_cursor(walk);
	else if (result == STEP_FAILED && (step_by_code(walk) || step_by_search(walk)))
		result = STEP_DONE;
	return result;
}

static void keep_unchecked(struct verifier *walk)
{
	while (walk->next < walk->nr_entries)
		keep_entry(walk, walk->next, false);
}

/* Whether a search finds every recorded call, in order. If so, none of them is dead. */
static bool all_on_stack_in_order(const struct verifier *walk)
{
	struct verifier trial = *walk;

	cursor_init(&trial.cursor, walk->cursor.capture);
	for (size_t i = 0; i < walk->nr_entries; i++) {
		const struct recorded_call *entry = &walk->entries[i];

		if (!(fits(&trial, entry) || (i && entry[-1].frame.gap_follows)) ||
		    !find_on_stack(&trial.cursor, entry))
			return false;
	}
	return true;
}

/* Goes back to having kept only the ip. */
static void restart(struct verifier *walk, u32 flags, bool gap_follows_ip)
{
	walk->stack->nr_frames = 1;
	walk->stack->frames->gap_follows = false;
	walk->stack->flags = flags & ~LBR_STACK_FLAG_GAP;
	walk->in_gap = gap_follows_ip;
	walk->omitted = false;
	walk->next = 0;
}

void verify_stack(const struct capture *capture, struct stack *stack, bool join)
{
	struct verifier walk = { .stack = stack, .join = join };
	enum step_result result = STEP_DONE;
	u32 flags = stack->flags;
	bool left_over, gap_follows_ip = stack->frames->gap_follows;

	load_entries(&walk);
	restart(&walk, flags, gap_follows_ip);
	cursor_init(&walk.cursor, capture);
	for (size_t steps = 1; result == STEP_DONE && steps < UNWIND_MAX_FRAMES; steps++)
		result = step(&walk);
	left_over = walk.next < walk.nr_entries;

	if (walk.searched && (walk.dropped || left_over)) {
		if (all_on_stack_in_order(&walk)) {
			restart(&walk, flags, gap_follows_ip);
			keep_unchecked(&walk);
		} else {
			stack->flags |= STACK_FLAG_UNVERIFIED;
		}
	} else if (result == STEP_OUTERMOST && !walk.omitted) {
		stack->flags &= ~STACK_FLAGS_SHORT;
	} else if (result != STEP_OUTERMOST && left_over) {
		keep_unchecked(&walk);
		stack->flags |= STACK_FLAG_UNVERIFIED;
	} else if ((walk.unrecorded || walk.in_gap) &&
		   !(stack->flags & (STACK_FLAGS_SHORT | LBR_STACK_FLAG_GAP))) {
		stack->flags |= LBR_STACK_FLAG_TRUNCATED;
	}
	free(walk.entries);
}
