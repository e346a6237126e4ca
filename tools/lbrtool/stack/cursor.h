/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_STACK_CURSOR_H
#define LBRTOOL_STACK_CURSOR_H

#include "stack/unwind.h"
#include "symbols/code.h"
#include "symbols/dso.h"

/* One frame of a walk up a stack. A step that fails leaves it as it was. */
struct cursor {
	const struct capture *capture;
	struct registers regs;
	struct frame frame;
	const struct arch *arch;
};

enum step_result {
	STEP_FAILED,
	STEP_DONE,
	STEP_OUTERMOST,		/* the frame has no caller */
};

void cursor_init(struct cursor *cursor, const struct capture *capture);
bool cursor_read_word(const struct cursor *cursor, u64 address, u64 *value);
/* Moves to the frame that has these registers; @kind is what its ip points at. */
void cursor_move(struct cursor *cursor, const struct registers *regs, enum frame_kind kind);
/* Whether the frame is a signal's trampoline or a context's root, which no call leads to. */
bool cursor_at_trampoline(const struct cursor *cursor);

/* Steps to the caller by CFI, or out of a signal frame. */
enum step_result cursor_step(struct cursor *cursor);
/* Steps by the code alone, taking the function to begin at file offset @entry. */
bool cursor_step_by_code(struct cursor *cursor, u64 entry);

/* The caller of a frame that keeps these two words at @fp. */
struct registers frame_record_caller(const struct arch *arch, u64 fp, u64 saved_fp, u64 saved_ip);

/* cfi_step.c: the caller's registers, from the row. */
struct cfi_row;
bool cfi_apply(const struct cursor *cursor, const struct cfi_row *row, struct registers *caller);
/* Whether the row's CFA is the frame pointer plus a constant, and which. */
bool cfi_uses_frame_pointer(const struct cursor *cursor, const struct cfi_row *row, s64 *offset);

#endif /* LBRTOOL_STACK_CURSOR_H */
