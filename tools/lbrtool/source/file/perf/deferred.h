/* SPDX-License-Identifier: GPL-2.0 */
/*
 * With "--call-graph fp,defer", a sample has only a cookie for its user frames. They come in
 * a record of their own when the thread returns to user space, which is after the block's end.
 */
#ifndef LBRTOOL_SOURCE_FILE_PERF_DEFERRED_H
#define LBRTOOL_SOURCE_FILE_PERF_DEFERRED_H

#include "model/block.h"
#include "perfdata/perfdata.h"
#include "util/hashmap.h"

struct deferred_chains {
	void (*emit)(void *context, const struct block *block);
	void *context;
	u64 nr_without_chain;		/* blocks that went out with kernel frames only */

	struct hashmap chains[2];	/* cookie -> struct packed_stack; newer, and older */
	struct held_block *held;
	size_t nr_held;
};

/* Emits the block, at once unless it or its waker waits for a chain. */
void deferred_add_block(struct deferred_chains *deferred, const struct block *block);
/* Takes any record. False if it is a chain that is cut short. */
bool deferred_add_record(struct deferred_chains *deferred, const struct perf_event_header *record);
/* Emits the held blocks that involve a thread, before it execs or exits; 0 means all. */
void deferred_give_up(struct deferred_chains *deferred, pid_t tid);
void deferred_free(struct deferred_chains *deferred);

#endif /* LBRTOOL_SOURCE_FILE_PERF_DEFERRED_H */
