/* SPDX-License-Identifier: GPL-2.0 */
/* Blocked time, summed by path. Its size follows the distinct stacks, not the blocks. */
#ifndef LBRTOOL_ANALYSIS_PROFILE_H
#define LBRTOOL_ANALYSIS_PROFILE_H

#include "analysis/histogram.h"
#include "model/block.h"
#include "symbols/sites.h"
#include "symbols/space.h"

#define PATH_MAX_TIDS 8

/* A thread's name and stack. Equal places are the same pointer. */
struct place {
	char comm[BLOCK_COMM_SIZE];
	const struct stack *user;
	/* Empty unless it tells places apart: on request, or where there is no user stack. */
	const struct stack *kernel;
	bool interrupt;
};

struct path_waker {
	const struct place *place;
	u64 time_ns;
	u64 count;
};

/* The blocks of one kind at one place. */
struct path {
	size_t id;		/* counts from 0, in order of appearance */
	const struct place *place;
	enum wait_kind kind;
	const struct stack *kernel;	/* of the longest block */
	/* What a flame graph shows under the comm, outermost first: marks, then frames. */
	const struct site **outline;
	size_t outline_depth;

	u64 time_ns;
	u64 runqueue_ns;	/* the part of time_ns between wake-up and CPU */
	u64 count;
	u64 max_ns;
	struct histogram lengths;
	bool summed;		/* some blocks came as sums, so percentiles are rough */
	u32 block_flags;	/* of any block: enum block_flag */
	u32 sources;		/* BIT(enum origin) */
	u64 cycles;
	u64 instructions;
	pid_t tids[PATH_MAX_TIDS];	/* the first threads seen */
	size_t nr_tids;
	bool more_tids;
	struct path_waker **wakers;	/* by time, once finished */
	size_t nr_wakers;
};

struct profile {
	struct path **paths;	/* by time, once finished */
	size_t nr_paths;
	u64 time_ns[NR_WAIT_KINDS];
	u64 total_ns;
	u64 count;
	u64 start_ns, end_ns;
	u64 lost;
	bool truncated;

	bool kernel_frames;
	struct stack_table stacks;
	struct hashmap places, paths_by_key, wakers, bases, resolved;
	u64 nr_bases;
	u64 *scratch;
};

/* What gives meaning to the addresses of a raw stack. */
struct stack_context {
	const struct address_space *space;
	u64 generation;		/* differs whenever the space does */
	const char *(*kernel_symbol)(void *kernel, u64 address);
	void *kernel;
};

struct profile *profile_new(bool kernel_frames, bool source_lines);
/* @waker_context is read only if the block has a waker. Returns NULL for a BLOCK_BASE_STACK. */
const struct path *profile_add(struct profile *profile, const struct block *block,
			       const struct stack_context *context,
			       const struct stack_context *waker_context);
/* The thread has exited or called exec. */
void profile_forget_thread(struct profile *profile, pid_t tid);
void profile_finish(struct profile *profile);
void profile_free(struct profile *profile);

/* For a summed block, as if its parts were back to back. */
static inline u64 block_start_ns(const struct block *block)
{
	return block->end_ns - min_u64(block->length_ns, block->end_ns);
}

u64 path_percentile(const struct path *path, unsigned int percent);
/* The part of the path's time that was of one kind. */
u64 path_time_ns(const struct path *path, enum wait_kind kind);

#define MAX_MARKS 10

/* The words that qualify a place, and the path if there is one. Returns how many. */
size_t place_marks(const struct place *place, const struct path *path,
		   const char *words[MAX_MARKS]);

#endif /* LBRTOOL_ANALYSIS_PROFILE_H */
