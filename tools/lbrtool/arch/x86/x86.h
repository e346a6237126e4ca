/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of arch/x86/ share. */
#ifndef LBRTOOL_ARCH_X86_X86_H
#define LBRTOOL_ARCH_X86_X86_H

#include <Zydis/Zydis.h>

#include "arch/layout.h"

/* @operands, if not NULL, has room for ZYDIS_MAX_OPERAND_COUNT. */
bool x86_decode(const struct code *code, u64 offset, ZydisDecodedInstruction *insn,
		ZydisDecodedOperand *operands);
enum branch_kind x86_branch_kind(const ZydisDecodedInstruction *insn);

/* Members of struct arch. */
bool x86_decode_branch(const struct code *code, u64 offset, struct instruction *insn);
bool x86_decode_call_before(const struct code *code, u64 offset, struct instruction *call);
bool x86_is_sigreturn(const struct code *code, u64 offset);
u64 x86_plt_slot(const struct code *code, u64 offset, u64 vaddr, u64 got);
struct data_use x86_data_use(const struct code *code, u64 offset, u64 vaddr);
struct code_step x86_step(const struct code *code, u64 offset, struct frame_layout *state);

#endif /* LBRTOOL_ARCH_X86_X86_H */
