/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A runtime that generates code alternates between that and native code. Its reader crosses
 * the generated frames, and leaves each stretch of native ones to the unwinder.
 */
#ifndef LBRTOOL_STACK_RUNTIME_NATIVE_H
#define LBRTOOL_STACK_RUNTIME_NATIVE_H

#include "stack/runtime/runtime.h"

struct native_walk {
	struct runtime_process *process;
	bool (*is_generated)(void *reader, const struct frame *frame);
	void *reader;
	struct registers registers;	/* of the generated frame at which unwinding ended */
};

/* Where a stretch of native frames ends. */
enum native_end {
	NATIVE_LOST,
	NATIVE_AT_GENERATED,
	NATIVE_AT_OUTERMOST,
};

bool native_has_generated(const struct native_walk *walk, const struct stack *stack);
/* Drops the first generated frame and its callers, and the flags that were about those. */
enum native_end native_keep_inner(const struct native_walk *walk, struct stack *stack);
/* Appends the frames from @registers on, whose ip is of that kind. */
enum native_end native_unwind(struct native_walk *walk, const struct registers *registers,
			      enum frame_kind kind, struct stack *stack);
/* The same, from the caller of the generated frame that has the frame pointer @fp. */
enum native_end native_resume(struct native_walk *walk, u64 fp, struct stack *stack);
/* Appends a frame of generated code if a symbol or a JIT map names it, or @always. */
void native_add_generated(const struct runtime_process *process, u64 return_address, bool always,
			  struct stack *stack);
/* Says that frames may be missing after the last one. */
void native_mark_gap(struct stack *stack);

#endif /* LBRTOOL_STACK_RUNTIME_NATIVE_H */
