/* SPDX-License-Identifier: GPL-2.0 */
/* Two walks up the memory of a stack, for stack_build(). Both need ip and sp. */
#ifndef LBRTOOL_STACK_UNWIND_H
#define LBRTOOL_STACK_UNWIND_H

#include "model/capture.h"

#define UNWIND_MAX_FRAMES 4096

/*
 * Fills an empty stack by the call frame information (CFI) of the files. Where the
 * next frame is not certain, the stack ends as truncated. Only generated code is
 * crossed by its frame pointers, which sets STACK_FLAG_UNVERIFIED.
 * Returns true if knowing more registers might have got it further.
 */
bool unwind_stack(const struct capture *capture, struct stack *stack);

/*
 * Checks the hardware's frames, the ip first, against the thread's memory. Drops the
 * dead frames, and sets STACK_FLAG_UNVERIFIED if unsure. With @join, adds the frames
 * that only unwinding finds.
 */
void verify_stack(const struct capture *capture, struct stack *stack, bool join);

#endif /* LBRTOOL_STACK_UNWIND_H */
