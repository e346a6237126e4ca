/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the JIT maps said of a recording's addresses over time. A compiler reuses addresses, so
 * a frame's name depends on when its block was. All zeroes is an empty history.
 */
#ifndef LBRTOOL_PERFDATA_JIT_HISTORY_H
#define LBRTOOL_PERFDATA_JIT_HISTORY_H

#include "model/block.h"
#include "util/hashmap.h"

struct jit_history {
	struct hashmap processes;	/* pid -> its latest struct jit_past */
	struct jit_past *newest;
	struct packed_stack *stack, *waker_stack;
};

/* @until_ns is 0 if it outlived the recording. @problem is a warning about its map, or "". */
void jit_history_add_process(struct jit_history *history, pid_t pid, u64 from_ns, u64 until_ns,
			     const char *problem);
/* For the latest process, in the order of writing, which was between the two times. */
void jit_history_add_function(struct jit_history *history, u64 address, u64 after_ns, u64 seen_ns,
			      const char *name);
/*
 * Gives the block, and its @waker, stacks whose JIT frames have names. They last until the next
 * call. @begin_ns is the start of the recording.
 */
void jit_history_name_block(struct jit_history *history, u64 begin_ns, struct block *block,
			    struct waker *waker);
void jit_history_free(struct jit_history *history);

#endif /* LBRTOOL_PERFDATA_JIT_HISTORY_H */
