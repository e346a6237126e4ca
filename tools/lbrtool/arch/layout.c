// SPDX-License-Identifier: GPL-2.0
/*
 * Works out the size of a stack frame from the code, by following every path
 * and tracking sp and fp. What the paths disagree on, or what depends on a value
 * known only at run time (alloca, a realigned stack), is unknown.
 */

#include "arch/layout.h"
#include "util/alloc.h"
#include "util/hashmap.h"

#define MAX_STEPS 100000

struct code_walk {
	const struct code *code;
	s64 entry_depth;		/* of sp, where a function begins */
	u64 start, size;		/* of the function; size is 0 if unknown */
	struct hashmap states;		/* offset -> struct frame_layout, before it runs */
	u64 *pending;
	size_t nr_pending;
	struct frame_layout at_switch;	/* merged over the jumps through a table */
	bool jumps_indirectly;
	size_t steps;
};

/* Returns whether @into changed. */
static bool merge(struct frame_layout *into, const struct frame_layout *other)
{
	struct frame_layout old = *into;

	if (!into->reached)
		*into = *other;
	if (into->sp_depth != other->sp_depth)
		into->sp_depth = LAYOUT_UNKNOWN;
	if (into->saved_fp_depth != other->saved_fp_depth)
		into->saved_fp_depth = LAYOUT_UNKNOWN;
	if (into->fp_use != other->fp_use || into->fp_depth != other->fp_depth) {
		into->fp_use = FP_OTHER;
		into->fp_depth = LAYOUT_UNKNOWN;
	}
	return !old.reached || old.sp_depth != into->sp_depth || old.fp_use != into->fp_use ||
	       old.saved_fp_depth != into->saved_fp_depth;
}

static void reach(struct code_walk *walk, u64 offset, const struct frame_layout *state)
{
	if (merge(hashmap_get_or_new(&walk->states, &offset, sizeof(offset), sizeof(*state)),
		  state))
		*array_add(walk->pending, walk->nr_pending) = offset;
}

static void visit(struct code_walk *walk, u64 offset)
{
	struct frame_layout state = *(struct frame_layout *)hashmap_get(&walk->states, &offset,
									sizeof(offset));
	struct code_step step = walk->code->arch->step(walk->code, offset, &state);
	enum branch_kind kind = step.insn.kind;
	u64 next = offset + step.insn.length;

	walk->jumps_indirectly |= kind == BRANCH_INDIRECT_JUMP;
	if (!step.insn.length || step.stops || kind == BRANCH_RETURN)
		return;
	/* With an empty frame it is a tail call; otherwise, a switch statement. */
	if (kind == BRANCH_INDIRECT_JUMP && state.sp_depth != walk->entry_depth)
		merge(&walk->at_switch, &state);
	if (kind == BRANCH_JUMP || kind == BRANCH_CONDITIONAL)
		reach(walk, next + step.insn.displacement, &state);
	if (kind == BRANCH_JUMP || kind == BRANCH_INDIRECT_JUMP)
		return;
	/* Do not run off the end: a call that is a function's last instruction never returns. */
	if (!walk->size || next != walk->start + walk->size)
		reach(walk, next, &state);
}

static void run(struct code_walk *walk)
{
	while (walk->nr_pending && walk->steps++ < MAX_STEPS)
		visit(walk, walk->pending[--walk->nr_pending]);
}

static struct code_step look_at(const struct code_walk *walk, u64 offset)
{
	return walk->code->arch->step(walk->code, offset, &(struct frame_layout){ });
}

/* Takes the code that no direct branch reaches for the cases of a switch statement. */
static void reach_switch_cases(struct code_walk *walk)
{
	struct code_step step;

	for (u64 offset = walk->start;
	     offset - walk->start < walk->size && walk->steps++ < MAX_STEPS;
	     offset += step.insn.length) {
		step = look_at(walk, offset);
		if (!step.insn.length)
			break;
		if (step.is_padding || hashmap_get(&walk->states, &offset, sizeof(offset)))
			continue;
		reach(walk, offset, &walk->at_switch);
		run(walk);
	}
}

/* The state at the instruction that holds @offset. */
static const struct frame_layout *state_at(const struct code_walk *walk, u64 offset)
{
	for (u64 start = offset; offset - start < walk->code->arch->max_instruction_length;
	     start--) {
		const struct frame_layout *state = hashmap_get(&walk->states, &start,
							       sizeof(start));

		if (state)
			return offset - start < look_at(walk, start).insn.length ? state : NULL;
	}
	return NULL;
}

struct frame_layout layout_find(const struct code *code, u64 start, u64 size, u64 entry,
				u64 offset)
{
	s64 pushed = code->arch->link_register ? 0 : code->arch->word_size;
	struct code_walk walk = {
		.code = code, .entry_depth = pushed, .start = start, .size = size,
	};
	struct frame_layout seeded, result = { };
	const struct frame_layout *found;

	reach(&walk, entry, &(struct frame_layout){
		.reached = true,
		.sp_depth = pushed,
		.fp_depth = LAYOUT_UNKNOWN,
		.saved_fp_depth = LAYOUT_UNKNOWN,
		.return_depth = pushed ?: LAYOUT_UNKNOWN,
	});
	run(&walk);
	seeded = walk.at_switch;
	if (seeded.reached)
		reach_switch_cases(&walk);

	found = state_at(&walk, offset);
	if (found && walk.steps < MAX_STEPS)
		result = *found;
	else
		result.may_be_reached = walk.jumps_indirectly || walk.steps >= MAX_STEPS;
	/* A case that moves sp and jumps through the table again could lead anywhere. */
	if (seeded.sp_depth != walk.at_switch.sp_depth)
		result.sp_depth = LAYOUT_UNKNOWN;
	hashmap_clear(&walk.states, free);
	free(walk.pending);
	return result;
}
