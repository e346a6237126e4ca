/* SPDX-License-Identifier: GPL-2.0 */
/* The size of a stack frame, as the code proves it. */
#ifndef LBRTOOL_ARCH_LAYOUT_H
#define LBRTOOL_ARCH_LAYOUT_H

#include "arch/arch.h"

/*
 * Follows the code from @entry, through tail calls too, to the instruction
 * that holds @offset. The function lies at @start, and @size is 0 if unknown.
 */
struct frame_layout layout_find(const struct code *code, u64 start, u64 size, u64 entry,
				u64 offset);

static inline s64 layout_deepen(s64 depth, s64 bytes)
{
	return depth == LAYOUT_UNKNOWN || depth + bytes < 0 ? LAYOUT_UNKNOWN : depth + bytes;
}

static inline void layout_set_fp(struct frame_layout *state, s64 depth)
{
	state->fp_depth = depth;
	state->fp_use = depth == LAYOUT_UNKNOWN ? FP_OTHER : FP_FRAME;
}

#endif /* LBRTOOL_ARCH_LAYOUT_H */
