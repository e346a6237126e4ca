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

#include "arch/layout.h"
#include "stack/cursor.h"
#include "symbols/internal.h"
#include "util/alloc.h"

#define SEARCH_LIMIT		(1024UL * 1024)
#define MAX_CALL_LENGTH		8
#define SYSCALL_LENGTH		2
/* In a sigcontext, how many words sp lies before ip. */
#define SP_BEFORE_IP_64		1
#define SP_BEFORE_IP_32		7
#define LOSS_FLAGS (LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_PARTIAL | LBR_STACK_FLAG_GAP)

struct entry {
	struct frame frame;
	u64 return_address;	/* 0 if the call could not be decoded */
	bool gap_follows;
};

struct walk {
	struct cursor cursor;
	struct entry *entries;
	size_t nr_entries;
	size_t next;		/* the newest entry that is neither kept nor dropped */
	struct record *record;
	bool join;

	bool dropped;		/* an entry was dead */
	bool searched;		/* a step was made by search */
	bool in_gap;		/* frames may be missing after the last one kept */
	bool omitted;		/* so is a frame that we know of, without @join */
	bool unrecorded;	/* the last frame of the walk was not in the record */
};

static void load_entries(struct walk *walk)
{
	const struct record *record = walk->record;

	walk->entries = xcalloc(record->nr_frames, sizeof(*walk->entries));
	for (size_t i = 1; i < record->nr_frames; i++) {
		struct entry *entry = &walk->entries[walk->nr_entries];

		*entry = (struct entry){ .frame = record->frames[i] };
		entry->gap_follows = (record->flags & LBR_STACK_FLAG_GAP) && i == record->gap_after;
		entry->return_address = frame_return_address(&entry->frame);
		/* Haswell records a call to the next instruction, which nothing returns from. */
		if (!entry->return_address || entry->return_address != entry->frame.target ||
		    entry->gap_follows)
			walk->nr_entries++;
	}
}

static bool resumes_at(const struct entry *entry, u64 address)
{
	u64 from = entry->frame.address;

	/* A system call that is to be restarted resumes before itself. */
	if (entry->frame.kind == FRAME_SIGNAL)
		return address == from || address == from - SYSCALL_LENGTH;
	if (entry->return_address)
		return address == entry->return_address;
	return address > from + 1 && address <= from + MAX_CALL_LENGTH;
}

static bool matches(const struct entry *entry, const struct frame *frame)
{
	return (entry->frame.kind == FRAME_SIGNAL) == (frame->kind == FRAME_SIGNAL) &&
	       resumes_at(entry, frame->address);
}

/* The index of the entry for a frame of the real stack, or nr_entries. */
static size_t find_entry(const struct walk *walk, const struct frame *frame)
{
	size_t index = walk->next;

	while (index < walk->nr_entries && !matches(&walk->entries[index], frame))
		index++;
	return index;
}

static void add_frame(struct walk *walk, const struct frame *frame)
{
	struct record *record = walk->record;

	if ((walk->in_gap || walk->omitted) && !(record->flags & LBR_STACK_FLAG_GAP)) {
		record->flags |= LBR_STACK_FLAG_GAP;
		record->gap_after = record->nr_frames - 1;
	}
	walk->omitted = false;
	*record_add_frame(record) = *frame;
}

/* Keeps an entry; those before it are dead. @certain: no frame can lie in between. */
static void keep_entry(struct walk *walk, size_t index, bool certain)
{
	for (; walk->next < index; walk->next++) {
		walk->in_gap |= walk->entries[walk->next].gap_follows;
		walk->dropped = true;
	}
	walk->in_gap &= !certain;
	add_frame(walk, &walk->entries[index].frame);
	walk->in_gap = walk->entries[walk->next++].gap_follows;
	walk->unrecorded = false;
}

/* The cursor has made a certain step. */
static void keep_cursor(struct walk *walk)
{
	size_t index = find_entry(walk, &walk->cursor.frame);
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
	add_frame(walk, &walk->cursor.frame);
	walk->in_gap = in_gap;
}

/* Where an entry's call went, as an offset in the file of the cursor's frame. */
static bool target_offset(const struct walk *walk, const struct entry *entry, u64 *offset)
{
	struct frame target = { .address = entry->frame.target };

	space_resolve(walk->cursor.target->space, &target);
	*offset = target.offset;
	return target.dso && target.dso == walk->cursor.frame.dso;
}

/* @entry, if given, is the only evidence for @start, so the step must lead to it. */
static bool try_code(struct walk *walk, u64 start, const struct entry *entry)
{
	struct cursor caller = walk->cursor;

	if (!cursor_step_by_code(&caller, start) ||
	    (entry && !cursor_at_trampoline(&caller) && !matches(entry, &caller.frame)))
		return false;
	walk->cursor = caller;
	keep_cursor(walk);
	return true;
}

static bool step_by_code(struct walk *walk)
{
	const struct frame *frame = &walk->cursor.frame;
	const struct symtab_entry *function = symtab_find(frame->dso, frame_lookup_offset(frame));
	u64 start;

	if (!dso_open(frame->dso))
		return false;
	/* A cold part is entered by a jump, with the frame already made. */
	if (function && !strstr(function->raw_name, ".cold") &&
	    try_code(walk, function->symbol.start, NULL))
		return true;
	/* Where no symbol says so, the call that entered a function tells where it begins. */
	for (size_t i = walk->next; i < walk->nr_entries; i++)
		if (target_offset(walk, &walk->entries[i], &start) &&
		    try_code(walk, start, &walk->entries[i]))
			return true;
	return false;
}

/* Whether the entry's call could have led to the cursor's function. */
static bool fits(const struct walk *walk, const struct entry *entry)
{
	const struct frame *frame = &walk->cursor.frame;
	const struct frame_layout *layout;
	u64 start;

	/* From another file, it could have come by a tail call through a PLT. */
	if (!target_offset(walk, entry, &start) || !dso_open(frame->dso))
		return true;
	layout = dso_frame_layout(frame->dso, start, frame_lookup_offset(frame));
	return layout->reached || layout->may_be_reached;
}

static bool find_on_stack(const struct cursor *cursor, const struct entry *entry,
			  struct unwind_regs *caller)
{
	u64 sp = cursor->regs.value[UNWIND_SP], value;
	u64 sp_before_ip = cursor->word == sizeof(u64) ? SP_BEFORE_IP_64 : SP_BEFORE_IP_32;

	for (u64 slot = sp; slot - sp < SEARCH_LIMIT && cursor_read_word(cursor, slot, &value);
	     slot += cursor->word) {
		if (!resumes_at(entry, value))
			continue;
		unwind_set_reg(caller, UNWIND_IP, value);
		unwind_set_reg(caller, UNWIND_SP, slot + cursor->word);
		/* The handler may have a stack of its own. */
		return entry->frame.kind != FRAME_SIGNAL ||
		       cursor_read_word(cursor, slot - sp_before_ip * cursor->word,
					&caller->value[UNWIND_SP]);
	}
	return false;
}

static bool step_by_search(struct walk *walk)
{
	for (size_t i = walk->next; i < walk->nr_entries; i++) {
		const struct entry *entry = &walk->entries[i];
		bool after_gap = walk->in_gap || (i && walk->entries[i - 1].gap_follows);
		struct unwind_regs caller = { };

		if (!(after_gap || fits(walk, entry)) ||
		    !find_on_stack(&walk->cursor, entry, &caller))
			continue;
		cursor_move(&walk->cursor, &caller,
			    entry->frame.kind == FRAME_SIGNAL ? FRAME_SIGNAL : FRAME_RETURN);
		/* The record has already missed a frame, so it may miss more. */
		walk->in_gap |= walk->unrecorded;
		walk->searched = true;
		keep_entry(walk, i, false);
		return true;
	}
	return false;
}

static enum step_result step(struct walk *walk)
{
	enum step_result result = cursor_step(&walk->cursor);

	if (result == STEP_DONE)
		keep_cursor(walk);
	else if (result == STEP_FAILED && (step_by_code(walk) || step_by_search(walk)))
		result = STEP_DONE;
	return result;
}

static void keep_unchecked(struct walk *walk)
{
	while (walk->next < walk->nr_entries)
		keep_entry(walk, walk->next, false);
}

/* A search that stops at stale remains makes live entries look dead. */
static bool all_on_stack_in_order(const struct walk *walk)
{
	struct walk trial = *walk;

	cursor_init(&trial.cursor, walk->cursor.target);
	for (size_t i = 0; i < walk->nr_entries; i++) {
		const struct entry *entry = &walk->entries[i];
		struct unwind_regs caller = { };

		if (!(fits(&trial, entry) || (i && entry[-1].gap_follows)) ||
		    !find_on_stack(&trial.cursor, entry, &caller))
			return false;
		cursor_move(&trial.cursor, &caller,
			    entry->frame.kind == FRAME_SIGNAL ? FRAME_SIGNAL : FRAME_RETURN);
	}
	return true;
}

static void restart(struct walk *walk, u32 flags)
{
	walk->record->nr_frames = 1;
	walk->record->flags = flags & ~LBR_STACK_FLAG_GAP;
	walk->in_gap = (flags & LBR_STACK_FLAG_GAP) && !walk->record->gap_after;
	walk->omitted = false;
	walk->next = 0;
}

void verify_stack(const struct unwind_target *target, struct record *record, bool join)
{
	struct walk walk = { .record = record, .join = join };
	enum step_result result = STEP_DONE;
	u32 flags = record->flags;
	bool left_over;

	if (!record->nr_frames)
		return;
	load_entries(&walk);
	restart(&walk, flags);
	cursor_init(&walk.cursor, target);
	for (size_t steps = 1; result == STEP_DONE && steps < UNWIND_MAX_FRAMES; steps++)
		result = step(&walk);
	left_over = walk.next < walk.nr_entries;

	if (walk.searched && (walk.dropped || left_over)) {
		if (all_on_stack_in_order(&walk)) {
			restart(&walk, flags);
			keep_unchecked(&walk);
		} else {
			record->flags |= RECORD_FLAG_UNVERIFIED;
		}
	} else if (result == STEP_OUTERMOST && !walk.omitted) {
		record->flags &= ~(LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_PARTIAL);
	} else if (result != STEP_OUTERMOST && left_over) {
		keep_unchecked(&walk);
		record->flags |= RECORD_FLAG_UNVERIFIED;
	} else if ((walk.unrecorded || walk.in_gap) && !(record->flags & LOSS_FLAGS)) {
		record->flags |= LBR_STACK_FLAG_TRUNCATED;
	}
	free(walk.entries);
}
