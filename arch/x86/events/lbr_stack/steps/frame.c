// SPDX-License-Identifier: GPL-2.0
/* Following sp and bp through instructions, and turning the result into a step. */

#include <linux/limits.h>
#include <linux/sizes.h>

#include "steps.h"

static const struct lbr_value nowhere = { FROM_NOWHERE };
static const struct lbr_value first_bp = { FROM_BP };

static bool is_address(struct lbr_value value)
{
	return value.origin == FROM_SP || value.origin == FROM_BP;
}

static bool same(struct lbr_value a, struct lbr_value b)
{
	return a.origin == b.origin && a.offset == b.offset && a.origin != FROM_NOWHERE;
}

static struct lbr_value plus(struct lbr_value value, s64 bytes)
{
	bytes += value.offset;
	if (!is_address(value) || bytes <= -SZ_128M || bytes >= SZ_128M)
		return nowhere;
	return (struct lbr_value){ value.origin, bytes };
}

static struct lbr_value operand_address(const struct lbr_frame_state *state,
					const struct lbr_op *op)
{
	if (op->base == X86_SP)
		return plus(state->sp, op->value);
	if (op->base == X86_R11 && op->reg == X86_R11)
		return plus(state->probe_end, op->value);
	return op->base == X86_BP ? plus(state->bp, op->value) : nowhere;
}

void lbr_frame_start(struct lbr_frame_state *state)
{
	*state = (struct lbr_frame_state){
		.sp		= { FROM_SP },
		.bp		= first_bp,
		.bp_home	= nowhere,
		.call_sp	= nowhere,
		.probe_end	= nowhere,
		.realign_reg	= NO_REG,
	};
}

/* A function saves its caller's bp before it stores any value of its own. */
static void save_bp(struct lbr_frame_state *state, struct lbr_value home)
{
	if (state->bp_home.origin == FROM_NOWHERE) {
		state->bp_home = home;
		state->bp_saved = state->bp;
	}
}

static void load_bp(struct lbr_frame_state *state, struct lbr_value from)
{
	if (same(from, state->bp_home)) {
		state->bp = state->bp_saved;
		state->bp_home = nowhere;
	} else if (is_address(from)) {
		state->bp.origin = from.origin == FROM_SP ? STORED_FROM_SP : STORED_FROM_BP;
		state->bp.offset = from.offset;
	} else {
		state->bp = nowhere;
	}
}

static void set_sp(struct lbr_frame_state *state, struct lbr_value sp)
{
	state->sp = sp;

	/* That was an argument, and it is gone. */
	if (sp.origin == state->bp_home.origin && sp.offset > state->bp_home.offset)
		state->bp_home = nowhere;
}

/*
 * To realign its stack, gcc's code notes sp in a register, rounds sp, pushes a copy
 * of the return address, and then builds an ordinary frame that saves the register.
 */
static bool follow_realignment(struct lbr_frame_state *state, const struct lbr_op *op, int word)
{
	if (!state->realigned && op->base == state->realign_reg && op->value == -word) {
		state->sp = (struct lbr_value){ FROM_SP };
		state->realigned = true;
		return true;
	}

	if (state->realigned && op->reg == state->realign_reg && !state->realign_home &&
	    state->sp.origin == FROM_SP && state->sp.offset > S16_MIN + word)
		state->realign_home = state->sp.offset - word;
	return false;
}

static void push(struct lbr_frame_state *state, const struct lbr_op *op, int word)
{
	if (state->realign_reg != NO_REG && follow_realignment(state, op, word))
		return;

	state->sp = plus(state->sp, -word);
	if (op->reg == X86_BP)
		save_bp(state, state->sp);
}

static void pop(struct lbr_frame_state *state, unsigned int reg, int word)
{
	if (reg == X86_BP)
		load_bp(state, state->sp);
	set_sp(state, plus(state->sp, word));
}

void lbr_frame_apply(struct lbr_frame_state *state, const struct lbr_op *op, int word)
{
	switch (op->kind) {
	case OP_PUSH:
		push(state, op, word);
		break;
	case OP_POP:
		pop(state, op->reg, word);
		break;
	case OP_LEAVE:
		state->sp = plus(state->bp, 0);
		pop(state, X86_BP, word);
		break;
	case OP_ADDRESS:
		if (op->reg == X86_SP)
			set_sp(state, operand_address(state, op));
		else if (op->reg == X86_BP)
			state->bp = operand_address(state, op);
		else if (op->reg == X86_R11)
			state->probe_end = operand_address(state, op);
		else if (!state->realigned &&
			 same(operand_address(state, op), (struct lbr_value){ FROM_SP, word }))
			state->realign_reg = op->reg;
		break;
	case OP_LOAD:
		if (op->reg == X86_SP)
			state->sp = nowhere;
		else if (op->reg == X86_BP)
			load_bp(state, operand_address(state, op));
		break;
	case OP_STORE:
		if (op->reg == X86_BP && op->base == X86_SP)
			save_bp(state, operand_address(state, op));
		break;
	case OP_PROBE_TEST:
		state->sp = state->probe_end;
		break;
	case OP_SPOIL_SP:
		state->sp = nowhere;
		break;
	}
}

/* For a path from an entry. */
bool lbr_has_frame_pointer(const struct lbr_frame_state *state, int word)
{
	const struct lbr_value frame_base = { FROM_SP, -word };

	return same(state->bp_home, frame_base) && same(state->bp, frame_base);
}

static bool set_step(struct lbr_step *step, struct lbr_value slot, s32 saved_fp)
{
	if (!is_address(slot) || slot.offset < 0 || saved_fp > 0 || saved_fp < S16_MIN)
		return false;

	*step = (struct lbr_step){
		.kind		= slot.origin == FROM_SP ? LBR_STEP_SP : LBR_STEP_FP,
		.offset		= slot.offset,
		.saved_fp	= saved_fp,
	};
	return true;
}

static bool has_reloaded_bp(const struct lbr_frame_state *state, struct lbr_value slot)
{
	return state->bp.origin == (slot.origin == FROM_SP ? STORED_FROM_SP : STORED_FROM_BP);
}

/* The step for the place where a path began, now that the path has come to a return. */
bool lbr_step_at_return(const struct lbr_frame_state *state, struct lbr_step *step)
{
	if (same(state->bp, first_bp))
		return set_step(step, state->sp, 0);

	return has_reloaded_bp(state, state->sp) &&
	       set_step(step, state->sp, state->bp.offset - state->sp.offset);
}

/*
 * The step for a place, from two paths that meet: @entered began at the function's
 * entry, and @onward at the place.
 */
bool lbr_step_from_entry(const struct lbr_frame_state *entered,
			 const struct lbr_frame_state *onward, int word, struct lbr_step *step)
{
	bool has_fp = lbr_has_frame_pointer(entered, word);
	struct lbr_value slot;

	/* Only bp is sure to be right, since another path may have called alloca(). */
	if (has_fp && (same(onward->bp, first_bp) || entered->realigned)) {
		if (!entered->realigned)
			return set_step(step, plus(first_bp, word), -word);

		*step = (struct lbr_step){ entered->realign_home + word, 0, LBR_STEP_REALIGNED };
		return entered->realign_home && same(onward->bp, first_bp);
	}

	if (entered->sp.origin != FROM_SP || entered->realigned)
		return false;

	slot = plus(onward->sp, -entered->sp.offset);

	/* If the onward path has saved bp, the function had not yet done so at the place. */
	if (onward->bp_home.origin != FROM_NOWHERE && onward->bp_home.origin == slot.origin &&
	    entered->bp_home.origin == FROM_SP &&
	    onward->bp_home.offset - slot.offset == entered->bp_home.offset)
		return same(onward->bp_saved, first_bp) && set_step(step, slot, 0);

	if (entered->bp_home.origin == FROM_SP)
		return set_step(step, slot, entered->bp_home.offset);
	if (has_reloaded_bp(onward, slot))
		return set_step(step, slot, onward->bp.offset - slot.offset);
	return same(onward->bp, first_bp) && set_step(step, slot, 0);
}
