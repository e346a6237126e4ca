// SPDX-License-Identifier: GPL-2.0
/* What one x86 instruction does to sp and bp. */
#include "arch/x86/x86.h"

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
		return layout_deepen(depth_of(state, source->mem.base), -source->mem.disp.value);
	if (insn->mnemonic == ZYDIS_MNEMONIC_SUB && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return layout_deepen(depth_of(state, operands[0].reg.value), source->imm.value.s);
	if (insn->mnemonic == ZYDIS_MNEMONIC_ADD && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return layout_deepen(depth_of(state, operands[0].reg.value), -source->imm.value.s);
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
	state->sp_depth = layout_deepen(state->sp_depth, -bytes);
}

static void apply(struct frame_layout *state, const ZydisDecodedInstruction *insn,
		  const ZydisDecodedOperand *operands)
{
	s64 width = insn->operand_width / 8, depth;

	if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH) {
		state->sp_depth = layout_deepen(state->sp_depth, width);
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
	if (writes(insn, operands, ZYDIS_REGISTER_RBP))
		layout_set_fp(state, depth);
}

/* A retpoline is an indirect jump, made by a call that is followed by "pause; lfence". */
static bool is_retpoline_trap(const struct code *code, u64 offset)
{
	ZydisDecodedInstruction insn;

	return x86_decode(code, offset, &insn, NULL) && insn.mnemonic == ZYDIS_MNEMONIC_PAUSE &&
	       x86_decode(code, offset + insn.length, &insn, NULL) &&
	       insn.mnemonic == ZYDIS_MNEMONIC_LFENCE;
}

struct code_step x86_step(const struct code *code, u64 offset, struct frame_layout *state)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	struct code_step step;

	if (!x86_decode(code, offset, &insn, operands))
		return (struct code_step){ };
	step = (struct code_step){
		.insn = { x86_branch_kind(&insn), insn.length, insn.raw.imm[0].value.s },
		.stops = insn.mnemonic == ZYDIS_MNEMONIC_UD2 ||
			 insn.mnemonic == ZYDIS_MNEMONIC_HLT ||
			 insn.mnemonic == ZYDIS_MNEMONIC_INT3,
		.is_padding = insn.mnemonic == ZYDIS_MNEMONIC_NOP,
	};
	if (step.insn.kind == BRANCH_UNKNOWN || step.insn.kind == BRANCH_SYSCALL)
		apply(state, &insn, operands);
	if (step.insn.kind != BRANCH_CALL)
		return step;
	/* A call to the next instruction only pushes its address. */
	if (!step.insn.displacement)
		state->sp_depth = layout_deepen(state->sp_depth, code->arch->word_size);
	if (is_retpoline_trap(code, offset + insn.length)) {
		step.insn.kind = BRANCH_INDIRECT_JUMP;
		step.stops = true;
	}
	return step;
}
