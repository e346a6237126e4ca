/* SPDX-License-Identifier: GPL-2.0 */
/* A window is a block sink that keeps only its latest stretch of time, in bounded memory. */
#ifndef LBRTOOL_SOURCE_COLLECT_WINDOW_H
#define LBRTOOL_SOURCE_COLLECT_WINDOW_H

#include "model/block.h"

#define WINDOW_MAX_BYTES (64UL << 20)

struct window {
	struct block_sink sink;
	u64 length_ns;
	u64 start_ns;		/* it has all that ended from here on */
	bool was_full;		/* for lack of memory, it has been shorter than its length */
	size_t bytes;
	struct window_slice *oldest, *newest;
	struct perfdata *tasks;	/* as they were before the oldest slice */
};

struct window *window_new(u64 length_ns);
/* Gives @sink the tasks, and the blocks as far as they lie after @start_ns. */
void window_replay(const struct window *window, u64 start_ns, struct block_sink *sink);
/* Where a replay that ends at @end_ns has to start. */
u64 window_start(const struct window *window, u64 end_ns);
void window_free(struct window *window);

#endif /* LBRTOOL_SOURCE_COLLECT_WINDOW_H */
