/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of arch/arm64/ share. Every instruction is one 32-bit word. */
#ifndef LBRTOOL_ARCH_ARM64_ARM64_H
#define LBRTOOL_ARCH_ARM64_ARM64_H

#include "arch/layout.h"

#define A64_LENGTH 4

/* The word at @offset; past the end, one that is undefined. */
u32 a64_fetch(const struct code *code, u64 offset);

static inline u32 a64_field(u32 word, unsigned int lowest, unsigned int width)
{
	return word >> lowest & (BIT(width) - 1);
}

static inline s64 a64_signed(u32 word, unsigned int lowest, unsigned int width)
{
	return (s64)(a64_field(word, lowest, width) ^ BIT(width - 1)) - (s64)BIT(width - 1);
}

/* Members of struct arch. */
bool a64_decode_branch(const struct code *code, u64 offset, struct instruction *insn);
bool a64_decode_call_before(const struct code *code, u64 offset, struct instruction *call);
bool a64_is_sigreturn(const struct code *code, u64 offset);
u64 a64_plt_slot(const struct code *code, u64 offset, u64 vaddr, u64 got);
struct data_use a64_data_use(const struct code *code, u64 offset, u64 vaddr);
struct code_step a64_step(const struct code *code, u64 offset, struct frame_layout *state);

#endif /* LBRTOOL_ARCH_ARM64_ARM64_H */
