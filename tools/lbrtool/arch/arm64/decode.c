// SPDX-License-Identifier: GPL-2.0
/* arm64's branches, and the pairs of instructions that form an address. */
#include "arch/arm64/arm64.h"
#include "util/bytes.h"

#define BTI_C			0xd503245f
#define MOV_X8_SIGRETURN	0xd2801168
#define SVC_0			0xd4000001

static const struct {
	u32 mask, value;
	enum branch_kind kind;
	u8 lowest, width;	/* of the distance, in instructions */
} branches[] = {
	{ 0xfc000000, 0x94000000, BRANCH_CALL, 0, 26 },
	{ 0xfc000000, 0x14000000, BRANCH_JUMP, 0, 26 },
	{ 0xff000000, 0x54000000, BRANCH_CONDITIONAL, 5, 19 },
	{ 0x7e000000, 0x34000000, BRANCH_CONDITIONAL, 5, 19 },	/* cbz, cbnz */
	{ 0x7e000000, 0x36000000, BRANCH_CONDITIONAL, 5, 14 },	/* tbz, tbnz */
	/* These three also in the forms that authenticate their target. */
	{ 0xfefff000, 0xd61f0000, BRANCH_INDIRECT_JUMP, 0, 0 },
	{ 0xfefff000, 0xd63f0000, BRANCH_INDIRECT_CALL, 0, 0 },
	{ 0xfffff000, 0xd65f0000, BRANCH_RETURN, 0, 0 },
	{ 0xffe0001f, SVC_0, BRANCH_SYSCALL, 0, 0 },
};

u32 a64_fetch(const struct code *code, u64 offset)
{
	if (offset % A64_LENGTH || offset >= code->size || code->size - offset < A64_LENGTH)
		return 0;
	return load_number(code->bytes + offset, A64_LENGTH);
}

bool a64_decode_branch(const struct code *code, u64 offset, struct instruction *insn)
{
	u32 word = a64_fetch(code, offset);

	for (size_t i = 0; i < ARRAY_SIZE(branches); i++) {
		if ((word & branches[i].mask) != branches[i].value)
			continue;
		*insn = (struct instruction){ branches[i].kind, A64_LENGTH, 0 };
		if (branches[i].width)
			insn->displacement = A64_LENGTH *
				(a64_signed(word, branches[i].lowest, branches[i].width) - 1);
		return true;
	}
	return false;
}

bool a64_decode_call_before(const struct code *code, u64 offset, struct instruction *call)
{
	return a64_decode_branch(code, offset - A64_LENGTH, call) &&
	       (call->kind == BRANCH_CALL || call->kind == BRANCH_INDIRECT_CALL);
}

bool a64_is_sigreturn(const struct code *code, u64 offset)
{
	return a64_fetch(code, offset) == MOV_X8_SIGRETURN &&
	       a64_fetch(code, offset + A64_LENGTH) == SVC_0;
}

/* ldr or ldp of whole registers, at a fixed distance from the register @base. */
static struct data_use load_from(u32 word, u32 base, u64 address)
{
	if (a64_field(word, 5, 5) == base && (word & 0xffc00000) == 0xf9400000)
		return (struct data_use){ address + sizeof(u64) * a64_field(word, 10, 12), 1 };
	if (a64_field(word, 5, 5) == base && (word & 0xffc00000) == 0xa9400000)
		return (struct data_use){ address + sizeof(u64) * a64_signed(word, 15, 7), 2 };
	return (struct data_use){ };
}

/* adrp gives the page. Then comes a load, or an add that a load may follow. */
struct data_use a64_data_use(const struct code *code, u64 offset, u64 vaddr)
{
	u32 adrp = a64_fetch(code, offset), next = a64_fetch(code, offset + A64_LENGTH);
	u64 address = ((vaddr >> 12) + 4 * a64_signed(adrp, 5, 19) + a64_field(adrp, 29, 2)) << 12;
	struct data_use use;

	if ((adrp & 0x9f000000) != 0x90000000)
		return (struct data_use){ };
	if ((next & 0xffc00000) != 0x91000000 || a64_field(next, 5, 5) != a64_field(adrp, 0, 5))
		return load_from(next, a64_field(adrp, 0, 5), address);
	address += a64_field(next, 10, 12);
	use = load_from(a64_fetch(code, offset + 2UL * A64_LENGTH), a64_field(next, 0, 5), address);
	return use.address ? use : (struct data_use){ address, 0 };
}

u64 a64_plt_slot(const struct code *code, u64 offset, u64 vaddr, u64 got __maybe_unused)
{
	u64 pad = a64_fetch(code, offset) == BTI_C ? A64_LENGTH : 0;

	return a64_data_use(code, offset + pad, vaddr + pad).address;
}
