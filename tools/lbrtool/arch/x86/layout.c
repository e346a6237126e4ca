// SPDX-License-Identifier: GPL-2.0
/*
 * Works out the size of a stack frame from the code, by following every path
 * and tracking sp and bp. What the paths disagree on, or what depends on a value
 * known only at run time (alloca, a realigned stack), is unknown.
 */

#include "arch/x86/x86.h"
#include "util/alloc.h"
#include "util/hashmap.h"

#define MAX_STEPS 100000

struct code_walk {
	const struct code *code;
	s64 word;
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

static bool is_register(ZydisRegister reg, ZydisRegister full)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) == full;
}

static bool operand_is(const ZydisDecodedOperand *operand, ZydisRegister full)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       is_register(operand->reg.value, full);
}

static bool writes(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands,
		   ZydisRegister full)
{
	for (size_t i = 0; i < insn->operand_count; i++)
		if (operand_is(&operands[i], full) &&
		    (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			return true;
	return false;
}

static s64 deepen(s64 depth, s64 bytes)
{
	return depth == LAYOUT_UNKNOWN || depth + bytes < 0 ? LAYOUT_UNKNOWN : depth + bytes;
}

/* The depth below the CFA that sp or bp points at; unknown for any other register. */
static s64 depth_of(const struct frame_layout *state, ZydisRegister reg)
{
	if (is_register(reg, ZYDIS_REGISTER_RSP))
		return state->sp_depth;
	return is_register(reg, ZYDIS_REGISTER_RBP) ? state->fp_depth : LAYOUT_UNKNOWN;
}

/* The depth that the instruction's destination register points at afterwards. */
static s64 depth_written(const struct frame_layout *state, const ZydisDecodedInstruction *insn,
			 const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *source = &operands[1];

	if (insn->mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return depth_of(state, source->reg.value);
	if (insn->mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE)
		return deepen(depth_of(state, source->mem.base), -source->mem.disp.value);
	if (insn->mnemonic == ZYDIS_MNEMONIC_SUB && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return deepen(depth_of(state, operands[0].reg.value), source->imm.value.s);
	if (insn->mnemonic == ZYDIS_MNEMONIC_ADD && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return deepen(depth_of(state, operands[0].reg.value), -source->imm.value.s);
	return LAYOUT_UNKNOWN;
}

static void pop(struct frame_layout *state, s64 bytes, bool into_bp)
{
	if (into_bp) {
		bool restores = state->sp_depth != LAYOUT_UNKNOWN &&
				state->sp_depth == state->saved_fp_depth;

		state->fp_use = restores ? FP_UNTOUCHED : FP_OTHER;
		state->fp_depth = LAYOUT_UNKNOWN;
		if (restores)
			state->saved_fp_depth = LAYOUT_UNKNOWN;
	}
	state->sp_depth = deepen(state->sp_depth, -bytes);
}

static void apply(struct frame_layout *state, const ZydisDecodedInstruction *insn,
		  const ZydisDecodedOperand *operands)
{
	s64 width = insn->operand_width / 8, depth;

	if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH) {
		state->sp_depth = deepen(state->sp_depth, width);
		if (operand_is(operands, ZYDIS_REGISTER_RBP) && state->fp_use == FP_UNTOUCHED &&
		    state->saved_fp_depth == LAYOUT_UNKNOWN)
			state->saved_fp_depth = state->sp_depth;
		return;
	}
	if (insn->mnemonic == ZYDIS_MNEMONIC_POP && !operand_is(operands, ZYDIS_REGISTER_RSP)) {
		pop(state, width, operand_is(operands, ZYDIS_REGISTER_RBP));
		return;
	}
	if (insn->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		state->sp_depth = state->fp_depth;
		pop(state, width, true);
		return;
	}
	depth = depth_written(state, insn, operands);
	if (writes(insn, operands, ZYDIS_REGISTER_RSP))
		state->sp_depth = depth;
	if (writes(insn, operands, ZYDIS_REGISTER_RBP)) {
		state->fp_depth = depth;
		state->fp_use = depth == LAYOUT_UNKNOWN ? FP_OTHER : FP_FRAME;
	}
}

/* A retpoline is an indirect jump, made by a call that is followed by "pause; lfence". */
static bool is_retpoline_trap(const struct code *code, u64 offset)
{
	ZydisDecodedInstruction insn;

	return x86_decode(code, offset, &insn, NULL) && insn.mnemonic == ZYDIS_MNEMONIC_PAUSE &&
	       x86_decode(code, offset + insn.length, &insn, NULL) &&
	       insn.mnemonic == ZYDIS_MNEMONIC_LFENCE;
}

static void visit(struct code_walk *walk, u64 offset)
{
	struct frame_layout state = *(struct frame_layout *)hashmap_get(&walk->states, &offset,
									sizeof(offset));
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	u64 next;

	if (!x86_decode(walk->code, offset, &insn, operands) ||
	    insn.mnemonic == ZYDIS_MNEMONIC_UD2 || insn.mnemonic == ZYDIS_MNEMONIC_HLT ||
	    insn.mnemonic == ZYDIS_MNEMONIC_INT3)
		return;
	next = offset + insn.length;
	switch (x86_branch_kind(&insn)) {
	case BRANCH_RETURN:
		return;
	case BRANCH_INDIRECT_JUMP:
		walk->jumps_indirectly = true;
		/* With an empty frame it is a tail call; otherwise, a switch statement. */
		if (state.sp_depth != walk->word)
			merge(&walk->at_switch, &state);
		return;
	case BRANCH_JUMP:
		reach(walk, next + insn.raw.imm[0].value.s, &state);
		return;
	case BRANCH_CONDITIONAL:
		reach(walk, next + insn.raw.imm[0].value.s, &state);
		break;
	case BRANCH_CALL:
		/* A call to the next instruction only pushes its address. */
		if (!insn.raw.imm[0].value.s)
			state.sp_depth = deepen(state.sp_depth, walk->word);
		if (is_retpoline_trap(walk->code, next)) {
			walk->jumps_indirectly = true;
			return;
		}
		break;
	case BRANCH_INDIRECT_CALL:
		break;
	default:
		apply(&state, &insn, operands);
	}
	/* Do not run off the end: a call that is a function's last instruction never returns. */
	if (!walk->size || next != walk->start + walk->size)
		reach(walk, next, &state);
}

static void run(struct code_walk *walk)
{
	while (walk->nr_pending && walk->steps++ < MAX_STEPS)
		visit(walk, walk->pending[--walk->nr_pending]);
}

/* Takes the code that no direct branch reaches for the cases of a switch statement. */
static void reach_switch_cases(struct code_walk *walk)
{
	ZydisDecodedInstruction insn;

	for (u64 offset = walk->start;
	     offset - walk->start < walk->size && walk->steps++ < MAX_STEPS &&
	     x86_decode(walk->code, offset, &insn, NULL); offset += insn.length) {
		if (insn.mnemonic == ZYDIS_MNEMONIC_NOP ||
		    hashmap_get(&walk->states, &offset, sizeof(offset)))
			continue;
		reach(walk, offset, &walk->at_switch);
		run(walk);
	}
}

/* The state at the instruction that holds @offset. */
static const struct frame_layout *state_at(const struct code_walk *walk, u64 offset)
{
	for (u64 start = offset; offset - start < ZYDIS_MAX_INSTRUCTION_LENGTH; start--) {
		const struct frame_layout *state = hashmap_get(&walk->states, &start,
							       sizeof(start));
		ZydisDecodedInstruction insn;

		if (!state)
			continue;
		if (!x86_decode(walk->code, start, &insn, NULL) || offset - start >= insn.length)
			break;
		return state;
	}
	return NULL;
}

struct frame_layout x86_frame_layout(const struct code *code, u64 start, u64 size, u64 entry,
				     u64 offset)
{
	struct code_walk walk = {
		.code = code, .word = code->arch->word_size, .start = start, .size = size,
	};
	struct frame_layout seeded, result = { };
	const struct frame_layout *found;

	reach(&walk, entry, &(struct frame_layout){
		.reached = true,
		.sp_depth = walk.word,
		.fp_depth = LAYOUT_UNKNOWN,
		.saved_fp_depth = LAYOUT_UNKNOWN,
		.return_depth = walk.word,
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
