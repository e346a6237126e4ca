// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stack/finish.h"
#include "stack/replay.h"
#include "util/alloc.h"

/*
 * The check takes the stack for the truth, but a crash may have come from
 * overwriting it. So it may drop frames only if it finds its way to the end.
 */
static void check_calls(struct record *record, const struct unwind_target *target)
{
	struct record checked = {
		.flags = record->flags, .gap_after = record->gap_after, .sp = record->sp,
	};
	const struct frame *last;

	for (size_t i = 0; i < record->nr_frames; i++)
		*record_add_frame(&checked) = record->frames[i];
	verify_stack(target, &checked, false);
	last = &checked.frames[checked.nr_frames - 1];
	if (!(checked.flags & RECORD_FLAG_UNVERIFIED) &&
	    (checked.nr_frames >= record->nr_frames ||
	     dso_is_outermost(last->dso, frame_lookup_offset(last)))) {
		struct frame *unchecked = record->frames;

		record->frames = checked.frames;
		record->nr_frames = checked.nr_frames;
		record->flags = checked.flags;
		record->gap_after = checked.gap_after;
		checked.frames = unchecked;
	} else {
		record->flags |= RECORD_FLAG_UNVERIFIED;
	}
	record_clear(&checked);
}

/* An ip outside all code does not name the innermost open function. Its caller's entry does. */
static void add_innermost_callee(struct record *record, const struct address_space *space)
{
	struct frame callee = { .origin = record->source };

	if (record->nr_frames < 2 || space_find(space, record->frames[0].address))
		return;
	callee.address = record->frames[1].target;
	space_resolve(space, &callee);
	if (!callee.dso)
		return;
	record_add_frame(record);
	memmove(record->frames + 2, record->frames + 1, (record->nr_frames - 2) * sizeof(callee));
	record->frames[1] = callee;
	record->gap_after += !!record->gap_after;
}

void history_finish_record(struct record *record, struct unwind_target *target)
{
	if (!record->nr_frames)
		return;
	for (size_t i = 0; i < record->nr_frames; i++)
		space_resolve(target->space, &record->frames[i]);
	for (size_t i = 0; i < record->nr_branches; i++) {
		space_resolve(target->space, &record->branches[i].from);
		space_resolve(target->space, &record->branches[i].to);
	}
	if (record->mode != LBR_STACK_MODE_CALL_STACK) {
		history_open_calls(record);
		return;
	}
	unwind_set_reg(&target->regs, UNWIND_IP, record->frames[0].address);
	unwind_set_reg(&target->regs, UNWIND_SP, record->sp);
	check_calls(record, target);
	add_innermost_callee(record, target->space);
}
