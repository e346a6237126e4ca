// SPDX-License-Identifier: GPL-2.0
/* Telling what an instruction does to the flow of control and to the stack. */

#include <linux/unaligned.h>

#include <asm/inat.h>
#include <asm/insn.h>

#include "steps.h"

struct x86_insn {
	bool	is_64;
	bool	has_prefix;	/* other than REX */
	u8	operand_size;
	u8	rex;
	u8	opcode;
	u8	second_opcode;
	u8	modrm;
	u8	sib;
	s32	displacement;
	s32	immediate;
};

static __always_inline s32 take_number(const u8 **code, unsigned int size)
{
	const u8 *bytes = *code;

	*code += size;
	return size == 1 ? (s8)*bytes : (s32)get_unaligned_le32(bytes);
}

static __always_inline void take_modrm(struct x86_insn *insn, const u8 **code)
{
	unsigned int mod, base;

	insn->modrm = *(*code)++;
	mod = X86_MODRM_MOD(insn->modrm);
	base = X86_MODRM_RM(insn->modrm);
	if (mod == 3)
		return;

	if (base == X86_SP) {
		insn->sib = *(*code)++;
		base = X86_SIB_BASE(insn->sib);
	}

	if (mod || base == X86_BP)
		insn->displacement = take_number(code, mod == 1 ? 1 : 4);
}

/*
 * Nine instructions in ten have no prefix but REX, and an opcode of one byte. This
 * takes those apart in a fifth of insn_decode()'s time. Returns the length, or 0.
 */
static __always_inline unsigned int split_plain(struct x86_insn *insn, const u8 *start)
{
	const u8 *code = start;
	insn_attr_t attr;

	if (insn->is_64 && (*code & 0xf0) == 0x40)
		insn->rex = *code++;

	insn->operand_size = X86_REX_W(insn->rex) ? 8 : 4;
	insn->opcode = *code++;
	if (insn->opcode == 0x0f && (*code & 0xf0) == 0x80) {
		insn->second_opcode = *code++;
		insn->immediate = take_number(&code, 4);
		return code - start;
	}

	/* test is the one member of its group that has an immediate. */
	attr = inat_get_opcode_attribute(insn->opcode);
	if (attr & (INAT_PFX_MASK | INAT_ESC_MASK | INAT_MOFFSET | INAT_SCNDIMM) ||
	    (insn->opcode & 0xfe) == 0xf6)
		return 0;

	if (inat_has_modrm(attr))
		take_modrm(insn, &code);
	if (!inat_has_immediate(attr))
		return code - start;

	switch (inat_immediate_size(attr)) {
	case INAT_IMM_BYTE:
		insn->immediate = take_number(&code, 1);
		return code - start;
	case INAT_IMM_VWORD:
		if (insn->operand_size == 8)
			return 0;
		fallthrough;
	case INAT_IMM_DWORD:
	case INAT_IMM_VWORD32:
		insn->immediate = take_number(&code, 4);
		return code - start;
	default:
		return 0;
	}
}

static noinline unsigned int split_any(struct x86_insn *insn, const u8 *code, unsigned int size)
{
	struct insn any;

	if (insn_decode(&any, code, size, insn->is_64 ? INSN_MODE_64 : INSN_MODE_32))
		return 0;

	/* No instruction with a VEX prefix concerns us, and opcode 0 is an add that does not. */
	*insn = (struct x86_insn){
		.is_64		= insn->is_64,
		.has_prefix	= any.prefixes.nbytes,
		.operand_size	= any.opnd_bytes,
		.rex		= any.rex_prefix.value,
		.opcode		= any.vex_prefix.nbytes ? 0 : any.opcode.bytes[0],
		.second_opcode	= any.opcode.bytes[1],
		.modrm		= any.modrm.value,
		.sib		= any.sib.value,
		.displacement	= any.displacement.value,
		.immediate	= any.immediate.value,
	};
	return any.length;
}

static __always_inline unsigned int with_rex(const struct x86_insn *insn, unsigned int reg,
					     unsigned int rex_bit)
{
	return reg | (insn->rex & rex_bit ? 8 : 0);
}

static __always_inline unsigned int reg_operand(const struct x86_insn *insn)
{
	return with_rex(insn, X86_MODRM_REG(insn->modrm), X86_REX_R(~0));
}

static __always_inline unsigned int rm_register(const struct x86_insn *insn)
{
	if (X86_MODRM_MOD(insn->modrm) != 3)
		return NO_REG;
	return with_rex(insn, X86_MODRM_RM(insn->modrm), X86_REX_B(~0));
}

/* The register in a memory operand of the form disp(register). */
static unsigned int memory_base(const struct x86_insn *insn)
{
	unsigned int mod = X86_MODRM_MOD(insn->modrm), base = X86_MODRM_RM(insn->modrm);

	if (mod == 3 || insn->has_prefix)
		return NO_REG;

	if (base == X86_SP) {
		if (with_rex(insn, X86_SIB_INDEX(insn->sib), X86_REX_X(~0)) != X86_SP)
			return NO_REG;
		base = X86_SIB_BASE(insn->sib);
	}

	return !mod && base == X86_BP ? NO_REG : with_rex(insn, base, X86_REX_B(~0));
}

/* The address in a memory operand that names no register but ip, or 0. */
static unsigned long fixed_address(const struct x86_insn *insn, unsigned long next)
{
	if (X86_MODRM_MOD(insn->modrm) || X86_MODRM_RM(insn->modrm) != X86_BP)
		return 0;
	return insn->is_64 ? next + insn->displacement : (u32)insn->displacement;
}

static __always_inline void set_op(struct lbr_op *op, enum lbr_op_kind kind, unsigned int reg,
				   unsigned int base, s32 value)
{
	op->kind = kind;
	op->reg = reg;
	op->base = base;
	op->value = value;
}

static void set_branch(struct lbr_op *op, enum lbr_op_kind kind, const struct x86_insn *insn,
		       unsigned long next)
{
	op->kind = kind;
	op->target = next + insn->immediate;
	if (!insn->is_64)
		op->target = (u32)op->target;
}

/* An instruction writes @reg in a way that we do not follow. */
static __always_inline void set_write(struct lbr_op *op, unsigned int reg)
{
	if (reg == X86_SP)
		op->kind = OP_SPOIL_SP;
}

static void classify_move(struct lbr_op *op, const struct x86_insn *insn)
{
	unsigned int reg = reg_operand(insn), rm = rm_register(insn), base;
	u8 opcode = insn->opcode;
	s32 disp = insn->displacement;

	/* Most moves have nothing to do with the stack pointer, or with a frame pointer. */
	if (opcode == 0x8b && rm == NO_REG && reg != X86_SP && reg != X86_BP)
		return;

	base = memory_base(insn);
	if (insn->operand_size != (insn->is_64 ? 8 : 4))
		set_write(op, opcode == 0x89 ? rm : reg);
	else if (opcode == 0x8d)
		set_op(op, OP_ADDRESS, reg, base, disp);
	else if (rm != NO_REG)
		set_op(op, OP_ADDRESS, opcode == 0x89 ? rm : reg, opcode == 0x89 ? reg : rm, 0);
	else
		set_op(op, opcode == 0x89 ? OP_STORE : OP_LOAD, reg, base, disp);
}

static void classify_arithmetic(struct lbr_op *op, const struct x86_insn *insn)
{
	enum { ADD = 0, SUB = 5, CMP = 7 };
	unsigned int operation = X86_MODRM_REG(insn->modrm), reg = rm_register(insn);
	s32 value = insn->immediate;

	if ((reg != X86_SP && reg != X86_R11) || operation == CMP)
		return;

	if (operation == ADD || operation == SUB)
		set_op(op, OP_ADDRESS, reg, reg, operation == ADD ? value : -value);
	else
		set_write(op, reg);
}

static void classify_group5(struct lbr_op *op, const struct x86_insn *insn, unsigned long next)
{
	switch (X86_MODRM_REG(insn->modrm)) {
	case 0 ... 1:	/* inc, dec */
		set_write(op, rm_register(insn));
		break;
	case 2:
		op->kind = OP_CALL_INDIRECT;
		op->target = fixed_address(insn, next);
		break;
	case 4:
		op->target = fixed_address(insn, next);
		op->kind = op->target ? OP_JUMP_SLOT : OP_JUMP_INDIRECT;
		break;
	case 6:
		set_op(op, OP_PUSH, rm_register(insn), memory_base(insn), insn->displacement);
		break;
	default:	/* far calls and jumps */
		op->kind = OP_STOP;
	}
}

static void classify_two_byte(struct lbr_op *op, const struct x86_insn *insn, unsigned long next)
{
	switch (insn->second_opcode) {
	case 0x0b: case 0xb9: case 0xff:	/* ud2, ud1, ud0 */
		op->kind = OP_STOP;
		break;
	case 0x1f:
		op->kind = OP_PADDING;
		break;
	case 0x40 ... 0x4f:			/* cmov */
		set_write(op, reg_operand(insn));
		break;
	case 0x80 ... 0x8f:
		set_branch(op, OP_BRANCH, insn, next);
		break;
	case 0xa0: case 0xa1: case 0xa8: case 0xa9:	/* push and pop of fs and gs */
		op->kind = OP_SPOIL_SP;
		break;
	}
}

static __always_inline void classify(struct lbr_op *op, const struct x86_insn *insn,
				     unsigned long next)
{
	u8 opcode = insn->opcode;
	unsigned int opcode_reg = with_rex(insn, opcode & 7, X86_REX_B(~0));

	switch (opcode) {
	case 0x0f:
		classify_two_byte(op, insn, next);
		break;
	case 0x01: case 0x09: case 0x11: case 0x19: case 0x21: case 0x29: case 0x31:
	case 0xc1: case 0xc7: case 0xd1: case 0xd3:
		set_write(op, rm_register(insn));
		break;
	case 0x03: case 0x0b: case 0x13: case 0x1b: case 0x23: case 0x2b: case 0x33:
		set_write(op, reg_operand(insn));
		break;
	case 0x39:
		if (rm_register(insn) == X86_SP && reg_operand(insn) == X86_R11)
			op->kind = OP_PROBE_TEST;
		break;
	case 0x87:	/* xchg */
		set_write(op, rm_register(insn));
		set_write(op, reg_operand(insn));
		break;
	case 0x44: case 0x4c: case 0x94: case 0xbc:	/* inc, dec, xchg, mov */
		set_write(op, opcode_reg);
		break;
	case 0x06: case 0x07: case 0x0e: case 0x16: case 0x17: case 0x1e: case 0x1f:
	case 0x60: case 0x61: case 0xc8:	/* segment registers, pusha, popa, enter */
		op->kind = OP_SPOIL_SP;
		break;
	case 0x50 ... 0x57:
		set_op(op, OP_PUSH, opcode_reg, NO_REG, 0);
		break;
	case 0x58 ... 0x5f:
		set_op(op, opcode_reg == X86_SP ? OP_SPOIL_SP : OP_POP, opcode_reg, NO_REG, 0);
		break;
	case 0x68: case 0x6a: case 0x9c:
		op->kind = OP_PUSH;
		break;
	case 0x8f: case 0x9d:
		op->kind = OP_POP;
		break;
	case 0x70 ... 0x7f: case 0xe0 ... 0xe3:
		set_branch(op, OP_BRANCH, insn, next);
		break;
	case 0x81: case 0x83:
		classify_arithmetic(op, insn);
		break;
	case 0x89: case 0x8b: case 0x8d:
		classify_move(op, insn);
		break;
	case 0x90:
		op->kind = opcode_reg == X86_AX ? OP_PADDING : OP_OTHER;
		break;
	case 0xc2: case 0xc3:
		op->kind = OP_RETURN;
		break;
	case 0xc9:
		op->kind = OP_LEAVE;
		break;
	case 0xca: case 0xcb: case 0xcc: case 0xcf: case 0xea: case 0xf4:
		op->kind = OP_STOP;
		break;
	case 0xe8:
		set_branch(op, OP_CALL, insn, next);
		break;
	case 0xe9: case 0xeb:
		set_branch(op, OP_JUMP, insn, next);
		break;
	case 0xff:
		classify_group5(op, insn, next);
		break;
	}

	if ((op->kind == OP_PUSH || op->kind == OP_POP) && insn->operand_size == 2)
		op->kind = OP_SPOIL_SP;
}

/* Fails if @size bytes of @code hold no whole instruction. */
bool lbr_classify(struct lbr_op *op, const u8 *code, unsigned int size, unsigned long ip,
		  bool is_64)
{
	struct x86_insn insn = { .is_64 = is_64 };
	unsigned int length = size >= MAX_INSN_SIZE ? split_plain(&insn, code) : 0;

	if (!length)
		length = split_any(&insn, code, size);

	*op = (struct lbr_op){ .length = length, .reg = NO_REG, .base = NO_REG };
	if (length)
		classify(op, &insn, ip + length);
	return length;
}
