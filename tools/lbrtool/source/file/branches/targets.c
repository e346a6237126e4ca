// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source/file/branches/threads.h"
#include "symbols/code.h"

#define MAX_STRAIGHT_RUN	4096
#define RETURN_STACK_SIZE	256

/* Predicts where returns go. When it is full it drops the oldest, as a CPU's does. */
struct return_stack {
	u64 addresses[RETURN_STACK_SIZE];
	size_t top;
};

static struct frame moved(struct frame place, s64 distance)
{
	place.address += distance;
	place.offset += distance;
	return place;
}

/* How far @next is from the start of its function; 0 if that is too far for a straight run. */
static u64 distance_from_start(const struct frame *next)
{
	u64 start;

	if (!dso_function_start(next->dso, next->offset, &start) ||
	    next->offset - start > MAX_STRAIGHT_RUN)
		return 0;
	return next->offset - start;
}

/* Returns whether the target is an estimate. */
static bool infer_return(struct branch *branch, const struct frame *next, u64 predicted)
{
	if (predicted && next->address - predicted <= MAX_STRAIGHT_RUN) {
		branch->to = moved(*next, (s64)(predicted - next->address));
		return false;
	}
	for (s64 back = 0; next->dso && back < MAX_STRAIGHT_RUN; back++) {
		branch->to = moved(*next, -back);
		if (frame_may_follow_call(&branch->to))
			return true;
	}
	branch->to = *next;
	return true;
}

static void infer_indirect(struct branch *branch, const struct frame *next, enum branch_kind kind)
{
	u64 distance = distance_from_start(next), from_start;
	bool within = kind != BRANCH_INDIRECT_CALL && branch->from.dso == next->dso &&
		      dso_function_start(next->dso, branch->from.offset, &from_start) &&
		      from_start == next->offset - distance;

	branch->to = moved(*next, within ? 0 : -(s64)distance);
}

/* @next is NULL if unknown. Returns whether the branch now has a target. */
static bool infer(struct branch *branch, const struct frame *next, struct return_stack *returns,
		  size_t *estimates)
{
	struct instruction insn = {};

	if (!dso_decode_branch(branch->from.dso, branch->from.offset, &insn))
		insn.kind = BRANCH_UNKNOWN;
	if (insn.kind == BRANCH_CALL || insn.kind == BRANCH_INDIRECT_CALL)
		returns->addresses[++returns->top % RETURN_STACK_SIZE] =
			branch->from.address + insn.length;
	if (insn.kind == BRANCH_CALL || insn.kind == BRANCH_JUMP ||
	    insn.kind == BRANCH_CONDITIONAL) {
		branch->to = moved(branch->from, insn.length + insn.displacement);
		return true;
	}
	if (!next)
		return false;
	if (insn.kind == BRANCH_RETURN) {
		*estimates += infer_return(branch, next,
					   returns->addresses[returns->top-- % RETURN_STACK_SIZE]);
	} else {
		infer_indirect(branch, next, insn.kind);
		++*estimates;
	}
	return true;
}

size_t targets_infer(struct record *record)
{
	size_t kept_from = record->nr_branches, estimates = 0;
	struct branch *branches = record->branches;
	struct return_stack returns = {};

	for (size_t i = record->nr_branches; i--;) {
		bool has_next = i && !branches[i - 1].after_gap;

		if (infer(&branches[i], has_next ? &branches[i - 1].from : NULL, &returns,
			  &estimates))
			branches[--kept_from] = branches[i];
	}
	record->nr_branches -= kept_from;
	memmove(branches, branches + kept_from, record->nr_branches * sizeof(*branches));
	return estimates;
}
