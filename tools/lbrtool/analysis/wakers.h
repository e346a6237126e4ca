/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who ended each block. A waker that was itself asleep for most of the block only passed
 * a wake-up on, so its own waker is the next step, and so on to the thread that was at work.
 */
#ifndef LBRTOOL_ANALYSIS_WAKERS_H
#define LBRTOOL_ANALYSIS_WAKERS_H

#include "model/block.h"
#include "util/hashmap.h"

#define WAKER_MAX_STEPS		6
#define WAKER_LATE_EXITS	64

struct place;

/* The blocks of one path whose chains of wakers agree up to this step. They form a tree. */
struct waker_step {
	const struct waker_step *previous;	/* NULL for the path's own waker */
	const struct place *waited;	/* where the previous step's thread slept, or NULL */
	const struct place *place;	/* where the wake-up came from; NULL if unknown */
	u64 time_ns;
	u64 count;
	struct waker_step *heaviest;	/* of the steps that follow, or NULL */
};

/* All zeroes is empty. */
struct waker_log {
	struct hashmap threads;		/* tid -> its last sleeps */
	struct hashmap steps;
	pid_t exited[WAKER_LATE_EXITS];
	size_t nr_exited;
};

static inline u64 block_woken_ns(const struct block *block)
{
	return block->end_ns - min_u64(block->runqueue_ns, block->end_ns - block_start_ns(block));
}

/* Remembers a block that is no preemption. @woken_from is NULL if it has no waker. */
void wakers_note_sleep(struct waker_log *log, const struct block *block, const struct place *place,
		       const struct place *woken_from);
void wakers_note_exit(struct waker_log *log, pid_t tid);
/*
 * Adds a block that has a waker to the tree of @owner. Returns the first step, and sets
 * @last to the last one of this block's chain.
 */
struct waker_step *wakers_follow(struct waker_log *log, const void *owner,
				 const struct block *block, const struct place *woken_from,
				 const struct waker_step **last);
void wakers_free(struct waker_log *log);

#endif /* LBRTOOL_ANALYSIS_WAKERS_H */
