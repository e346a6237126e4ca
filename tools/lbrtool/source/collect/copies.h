/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Completes the stacks that the kernel left short, for source lbr. perf copies the thread's
 * stack at just those switches, into rings of their own, so that a lost copy costs no block.
 */
#ifndef LBRTOOL_SOURCE_COLLECT_COPIES_H
#define LBRTOOL_SOURCE_COLLECT_COPIES_H

#include "source/collect/rings.h"

struct copies;

/* If no copies can be had, it warns, and the stacks stay short. */
struct copies *copies_open(struct recorder *recorder, const struct target *target);
void copies_follow(struct copies *copies, const struct change *change);
/* Unwinds the copies that have come. Returns 0, or -1 after a message. */
int copies_drain(struct copies *copies);
/*
 * The block's stack, completed, for the caller to free; or NULL. Call it for every block, in
 * order. A copy from before @since_ns may belong to a block that was lost, and is not used.
 */
struct packed_stack *copies_complete(struct copies *copies, const struct block *block,
				     u64 since_ns);
/* The same for a block that is still going on. Its copy is kept. */
struct packed_stack *copies_peek(struct copies *copies, const struct block *block, u64 since_ns);
/* Stops, drains, and warns of the copies that were lost. */
int copies_finish(struct copies *copies);
void copies_close(struct copies *copies);

/* The kernel frames of @stack, and then @user; or NULL if the two are not at the same place. */
struct packed_stack *replace_user_frames(const struct packed_stack *stack,
					 const struct packed_stack *user);

#endif /* LBRTOOL_SOURCE_COLLECT_COPIES_H */
