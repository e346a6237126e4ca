// SPDX-License-Identifier: GPL-2.0
/* x86 instructions, read from the file. */
#include <string.h>

#include "arch/x86/decode.h"
#include "symbols/internal.h"
#include "util/alloc.h"

bool dso_decode(struct dso *dso, u64 offset, ZydisDecodedInstruction *insn,
		ZydisDecodedOperand *operands)
{
	ZydisDecoder decoder;
	size_t size;
	const u8 *code = dso_bytes(dso, offset, &size);

	if (!code)
		return false;
	if (dso->is_32bit)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (operands)
		return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, insn, operands));
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, insn));
}

enum branch_kind instruction_kind(const ZydisDecodedInstruction *insn)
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

bool dso_decode_branch(struct dso *dso, u64 offset, struct instruction *insn)
{
	ZydisDecodedInstruction decoded;

	*insn = (struct instruction){ };
	if (!dso_decode(dso, offset, &decoded, NULL))
		return false;
	insn->kind = instruction_kind(&decoded);
	insn->length = decoded.length;
	if (decoded.raw.imm[0].is_relative)
		insn->displacement = decoded.raw.imm[0].value.s;
	return insn->kind != BRANCH_UNKNOWN;
}

static bool decode_call_before(struct dso *dso, u64 offset, struct instruction *call)
{
	/* Most common first. A call with prefixes ends in one without. */
	static const u8 lengths[] = { 5, 2, 3, 6, 7, 4 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		if (dso_decode_branch(dso, offset - lengths[i], call) &&
		    call->length == lengths[i] &&
		    (call->kind == BRANCH_CALL || call->kind == BRANCH_INDIRECT_CALL))
			return true;
	return false;
}

bool dso_is_sigreturn(struct dso *dso, u64 offset)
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
	size_t size;
	const u8 *code = dso_bytes(dso, offset, &size);

	for (size_t i = 0; code && i < ARRAY_SIZE(forms); i++)
		if (size >= forms[i].size && !memcmp(code, forms[i].code, forms[i].size))
			return true;
	return false;
}

const struct return_site *dso_return_site(struct dso *dso, u64 offset)
{
	struct hashmap_entry *entry = hashmap_insert(&dso->return_sites, &offset, sizeof(offset));
	struct return_site *site = entry->value;
	u64 start;

	if (site)
		return site;
	site = xcalloc(1, sizeof(*site));
	entry->value = site;
	if (!decode_call_before(dso, offset, &site->call)) {
		site->call.kind = BRANCH_UNKNOWN;
		site->is_trampoline = dso_function_start(dso, offset, &start) && start == offset;
	}
	site->is_trampoline |= dso_is_sigreturn(dso, offset);
	return site;
}
