// SPDX-License-Identifier: GPL-2.0
/* x86 instructions, read from the file. */
#include <string.h>

#include "arch/x86/x86.h"

#define BND_PREFIX		0xf2
#define OPCODE_JUMP_INDIRECT	0xff
#define MODRM_DISPLACEMENT	0x25	/* from rip; absolute in 32-bit code */
#define MODRM_FROM_EBX		0xa3	/* which holds the GOT's address */
#define ENDBR_SIZE		4
#define JUMP_SIZE		6
#define OPCODE_LOAD		0x8b
#define OPCODE_ADDRESS		0x8d
#define DATA_USE_SIZE		7

bool x86_decode(const struct code *code, u64 offset, ZydisDecodedInstruction *insn,
		ZydisDecodedOperand *operands)
{
	size_t size = code->size - offset;
	ZydisDecoder decoder;
	const u8 *bytes;

	if (offset >= code->size)
		return false;
	bytes = code->bytes + offset;
	if (code->arch == &arch_i386)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (operands)
		return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, insn, operands));
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, insn));
}

enum branch_kind x86_branch_kind(const ZydisDecodedInstruction *insn)
{
	bool direct = insn->raw.imm[0].is_relative;

	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return direct ? BRANCH_CALL : BRANCH_INDIRECT_CALL;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return direct ? BRANCH_JUMP : BRANCH_INDIRECT_JUMP;
	case ZYDIS_CATEGORY_COND_BR:
		return direct ? BRANCH_CONDITIONAL : BRANCH_UNKNOWN;
	case ZYDIS_CATEGORY_RET:
		return BRANCH_RETURN;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return BRANCH_SYSCALL;
	default:
		return BRANCH_UNKNOWN;
	}
}

bool x86_decode_branch(const struct code *code, u64 offset, struct instruction *insn)
{
	ZydisDecodedInstruction decoded;

	if (!x86_decode(code, offset, &decoded, NULL))
		return false;
	insn->kind = x86_branch_kind(&decoded);
	insn->length = decoded.length;
	if (decoded.raw.imm[0].is_relative)
		insn->displacement = decoded.raw.imm[0].value.s;
	return insn->kind != BRANCH_UNKNOWN;
}

bool x86_decode_call_before(const struct code *code, u64 offset, struct instruction *call)
{
	/* Most common first. No longer one is needed: a call without its prefixes is a call. */
	static const u8 lengths[] = { 5, 2, 3, 6, 7, 4 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		if (x86_decode_branch(code, offset - lengths[i], call) &&
		    call->length == lengths[i] &&
		    (call->kind == BRANCH_CALL || call->kind == BRANCH_INDIRECT_CALL))
			return true;
	return false;
}

bool x86_is_sigreturn(const struct code *code, u64 offset)
{
	static const struct {
		size_t size;
		u8 code[9];
	} forms[] = {
		{ 9, { 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05 } },	/* mov $15, %rax; syscall */
		{ 7, { 0xb8, 15, 0, 0, 0, 0x0f, 0x05 } },		/* mov $15, %eax; syscall */
		{ 7, { 0xb8, 173, 0, 0, 0, 0xcd, 0x80 } },		/* i386 rt_sigreturn */
		{ 8, { 0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80 } },	/* i386 sigreturn */
	};

	for (size_t i = 0; offset < code->size && i < ARRAY_SIZE(forms); i++)
		if (code->size - offset >= forms[i].size &&
		    !memcmp(code->bytes + offset, forms[i].code, forms[i].size))
			return true;
	return false;
}

u64 x86_plt_slot(const struct code *code, u64 offset, u64 vaddr, u64 got)
{
	const u8 *entry = code->bytes + offset;
	size_t at = 0, size = code->size - offset;
	s32 displacement;

	if (size > ENDBR_SIZE && !memcmp(entry, "\xf3\x0f\x1e", ENDBR_SIZE - 1))
		at += ENDBR_SIZE;
	at += entry[at] == BND_PREFIX;
	if (at + JUMP_SIZE > size || entry[at] != OPCODE_JUMP_INDIRECT)
		return 0;
	memcpy(&displacement, entry + at + 2, sizeof(displacement));
	if (entry[at + 1] == MODRM_FROM_EBX)
		return got + displacement;
	if (entry[at + 1] != MODRM_DISPLACEMENT)
		return 0;
	return code->arch == &arch_i386 ? (u32)displacement : vaddr + at + JUMP_SIZE + displacement;
}

/* mov or lea, with a 64-bit register and an operand that is relative to the next instruction. */
struct data_use x86_data_use(const struct code *code, u64 offset, u64 vaddr)
{
	const u8 *at = code->bytes + offset;
	s32 displacement;

	if (offset + DATA_USE_SIZE > code->size || (at[0] & 0xfb) != 0x48 ||
	    (at[1] != OPCODE_LOAD && at[1] != OPCODE_ADDRESS) || (at[2] & 0xc7) != 0x05)
		return (struct data_use){ };
	memcpy(&displacement, at + 3, sizeof(displacement));
	return (struct data_use){ vaddr + DATA_USE_SIZE + displacement, at[1] == OPCODE_LOAD };
}
