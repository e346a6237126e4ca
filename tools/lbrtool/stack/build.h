/* SPDX-License-Identifier: GPL-2.0 */
/* Decides how far a recorded stack can be trusted, now that the stack's memory is gone. */
#ifndef LBRTOOL_STACK_BUILD_H
#define LBRTOOL_STACK_BUILD_H

#include "model/block.h"
#include "symbols/space.h"

/*
 * Sets the frames and flags of an empty record. @base, which may be NULL, is an
 * earlier whole stack of the thread, from which a partial one is completed.
 */
void judge_stack(struct record *record, const struct raw_stack *raw,
		 const struct address_space *space, const struct record *base);

#endif /* LBRTOOL_STACK_BUILD_H */
