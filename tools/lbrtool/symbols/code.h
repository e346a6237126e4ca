/* SPDX-License-Identifier: GPL-2.0 */
/* Asks a file's architecture about its instructions. Each @dso may be NULL. */
#ifndef LBRTOOL_SYMBOLS_CODE_H
#define LBRTOOL_SYMBOLS_CODE_H

#include "arch/arch.h"
#include "symbols/dso.h"

/* The architecture of a file; @otherwise if the file is unknown, or of a machine that is. */
const struct arch *dso_arch(struct dso *dso, const struct arch *otherwise);
/* Decodes the branch at a file offset. False if there is none. */
bool dso_decode_branch(struct dso *dso, u64 offset, struct instruction *insn);
/* Whether the code there makes the sigreturn system call. */
bool dso_is_sigreturn(struct dso *dso, u64 offset);

/* What the code says about an offset that was found where a return address belongs. */
struct return_site {
	struct instruction call;	/* that ends there; BRANCH_UNKNOWN if none does */
	bool is_trampoline;		/* put there by the kernel or makecontext() */
};

/* Cached. NULL if the file cannot be decoded. */
const struct return_site *dso_return_site(struct dso *dso, u64 offset);
/* The stack frame at @offset of the function that was entered at @entry. Cached. */
const struct frame_layout *dso_frame_layout(struct dso *dso, u64 entry, u64 offset);

/* Where the frame's call returns to; 0 if it is no call, or cannot be decoded. */
u64 frame_return_address(const struct frame *frame);
/* Whether a return may go here. It may, if the place is in a file that cannot be read. */
bool frame_may_follow_call(const struct frame *place);
/* The kind that the source gave, else the kind of the instruction in the file. */
enum branch_kind branch_classify(const struct branch *branch);

#endif /* LBRTOOL_SYMBOLS_CODE_H */
