/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_ARCH_X86_DECODE_H
#define LBRTOOL_ARCH_X86_DECODE_H

#include <Zydis/Zydis.h>

#include "symbols/dso.h"

/* @operands, if not NULL, has room for ZYDIS_MAX_OPERAND_COUNT. */
bool dso_decode(struct dso *dso, u64 offset, ZydisDecodedInstruction *insn,
		ZydisDecodedOperand *operands);
enum branch_kind instruction_kind(const ZydisDecodedInstruction *insn);

/* What the code says about an offset that was found where a return address belongs. */
struct return_site {
	struct instruction call;	/* that ends there; BRANCH_UNKNOWN if none does */
	bool is_trampoline;		/* put there by the kernel or makecontext() */
};

/* Cached. */
const struct return_site *dso_return_site(struct dso *dso, u64 offset);
/* Whether the code there makes the sigreturn system call. */
bool dso_is_sigreturn(struct dso *dso, u64 offset);

#endif /* LBRTOOL_ARCH_X86_DECODE_H */
