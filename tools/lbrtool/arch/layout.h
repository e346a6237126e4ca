/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_ARCH_LAYOUT_H
#define LBRTOOL_ARCH_LAYOUT_H

#include "symbols/dso.h"

#define LAYOUT_UNKNOWN (-1)

enum bp_use {
	BP_UNTOUCHED,		/* still the caller's */
	BP_FRAME,		/* a frame pointer, at bp_depth */
	BP_OTHER,
};

/*
 * A function's stack frame at one instruction, as its code proves it to be on
 * every path there. Depths are in bytes below the CFA, which is the value that
 * sp has after the function returns.
 */
struct frame_layout {
	bool reached;
	bool may_be_reached;	/* if not: by an indirect jump, or the function is too large */
	enum bp_use bp_use;
	s64 sp_depth;		/* each may be LAYOUT_UNKNOWN */
	s64 bp_depth;
	s64 saved_bp_depth;
};

/*
 * Follows the code from the @entry of a function, through tail calls too, to
 * the instruction that holds @offset. Cached.
 */
const struct frame_layout *dso_frame_layout(struct dso *dso, u64 entry, u64 offset);

#endif /* LBRTOOL_ARCH_LAYOUT_H */
