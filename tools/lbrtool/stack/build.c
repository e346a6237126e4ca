// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stack/build.h"
#include "util/alloc.h"

#define SHOWN_FLAGS	(LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_GAP | LBR_STACK_FLAG_PARTIAL | \
			 RECORD_FLAG_UNVERIFIED)

struct function {
	struct dso *dso;	/* NULL if unknown */
	u64 start;
};

static struct function function_of(const struct frame *frame)
{
	struct function function = { frame->dso, 0 };

	if (!dso_function_start(frame->dso, frame_lookup_offset(frame), &function.start))
		function.dso = NULL;
	return function;
}

static bool same_function(struct function a, struct function b)
{
	return a.dso && a.dso == b.dso && a.start == b.start;
}

static void resolve_frames(struct record *record, const struct raw_stack *raw,
			   const struct address_space *space)
{
	/* A chain of frame pointers ends in whatever the register last held. */
	bool may_stray = !raw->targets && raw->flags & RECORD_FLAG_UNVERIFIED && space->nr_mappings;

	for (size_t i = 0; i < raw->nr_user; i++) {
		struct frame *frame;

		if (i == BLOCK_MAX_FRAMES || (i && may_stray && !space_find(space, raw->user[i]))) {
			record->flags |= LBR_STACK_FLAG_TRUNCATED;
			return;
		}
		frame = record_add_frame(record);
		frame->address = raw->user[i];
		frame->origin = raw->source;
		if (i)
			frame->kind = raw->targets ? FRAME_CALL : FRAME_RETURN;
		if (i && raw->targets)
			frame->target = raw->targets[i];
		space_resolve(space, frame);
	}
}

static bool call_leads_to(const struct frame *target, const struct frame *callee)
{
	const struct symbol *stub = frame_symbol(target), *symbol = frame_symbol(callee);

	if (same_function(function_of(target), function_of(callee)))
		return true;
	return stub && stub->is_plt && symbol &&
	       !strncmp(stub->name, symbol->name, strlen(symbol->name)) &&
	       stub->name[strlen(symbol->name)] == '@';
}

static bool skips_to_another_file(const struct frame *target, const struct frame *callee)
{
	const struct symbol *symbol = frame_symbol(target);

	return target->dso != callee->dso && !(symbol && symbol->is_plt);
}

/*
 * longjmp and exceptions leave dead calls behind. The next live frame then lies
 * in a function that is already further out, and the call before it went
 * elsewhere. Recursion through a tail call looks the same, hence "may".
 * Where the outer frames are missing, that function may be among them, and a
 * call that ends up in another file has to do as the sign.
 */
static bool may_hold_dead_frames(const struct record *record, const struct address_space *space)
{
	struct function *functions = xcalloc(record->nr_frames + 1, sizeof(*functions));
	bool suspect = false;

	for (size_t i = 0; i < record->nr_frames; i++)
		functions[i] = function_of(&record->frames[i]);
	for (size_t i = 1; i < record->nr_frames && record->frames[i].target && !suspect; i++) {
		struct frame target = { .address = record->frames[i].target };

		space_resolve(space, &target);
		if (call_leads_to(&target, &record->frames[i - 1]))
			continue;
		suspect = record->flags & (LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_PARTIAL) &&
			  skips_to_another_file(&target, &record->frames[i - 1]);
		for (size_t outer = i; outer < record->nr_frames; outer++)
			suspect |= same_function(functions[i - 1], functions[outer]);
	}
	free(functions);
	return suspect;
}

/*
 * No call into the outermost function of a partial stack was recorded, so it
 * has been running since before the base was taken, and its callers are those
 * in the base. If it is there twice, either could be the one.
 */
static void complete_from_base(struct record *record, const struct record *base)
{
	struct function outermost = function_of(&record->frames[record->nr_frames - 1]);
	size_t matches = 0, at = 0;

	for (size_t i = 0; i < base->nr_frames; i++) {
		if (same_function(outermost, function_of(&base->frames[i]))) {
			matches++;
			at = i;
		}
	}
	if (matches != 1)
		return;
	while (++at < base->nr_frames)
		*record_add_frame(record) = base->frames[at];
	record->flags = base->flags;
}

static u32 judge_end(const struct frame *outermost)
{
	if (dso_is_outermost(outermost->dso, frame_lookup_offset(outermost)))
		return 0;
	return function_of(outermost).dso ? LBR_STACK_FLAG_TRUNCATED : RECORD_FLAG_UNVERIFIED;
}

void judge_stack(struct record *record, const struct raw_stack *raw,
		 const struct address_space *space, const struct record *base)
{
	record->flags = raw->flags & SHOWN_FLAGS;
	resolve_frames(record, raw, space);
	if (!record->nr_frames)
		return;
	if (raw->flags & STACK_FLAG_END_UNKNOWN)
		record->flags |= judge_end(&record->frames[record->nr_frames - 1]);
	if (base && record->flags == LBR_STACK_FLAG_PARTIAL)
		complete_from_base(record, base);
	if (raw->targets && may_hold_dead_frames(record, space))
		record->flags |= RECORD_FLAG_UNVERIFIED;
}
