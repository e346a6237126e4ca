/* SPDX-License-Identifier: GPL-2.0 */
/* Blocked time, summed by path. Its size follows the distinct stacks, not the blocks. */
#ifndef LBRTOOL_ANALYSIS_PROFILE_H
#define LBRTOOL_ANALYSIS_PROFILE_H

#include "analysis/filter.h"
#include "analysis/idle.h"
#include "analysis/wakers.h"

#define PATH_MAX_TIDS 8

/* Quantiles to within 1/32 of their value, in at most 1,920 buckets however many values come. */
struct histogram {
	struct histogram_bucket *buckets;	/* those in use, in order */
	size_t nr_buckets;
};

/* Adds @count values, taken to be equal, whose sum is @sum. */
void histogram_add(struct histogram *histogram, u64 sum, u64 count);
/* The smallest value that @percent of all do not exceed; 0 if there are none. */
u64 histogram_percentile(const struct histogram *histogram, unsigned int percent);
void histogram_free(struct histogram *histogram);

/* Where a thread was: its name and its stack. Equal places are the same pointer. */
struct place {
	char comm[BLOCK_COMM_SIZE];
	const struct site_list *user;
	/* Empty unless it tells places apart: on request, or where there is no user stack. */
	const struct site_list *kernel;
	bool interrupt;
};

/* The blocks of one kind at one place. */
struct path {
	size_t id;		/* counts from 0, in order of appearance */
	const struct place *place;
	enum wait_kind kind;
	const struct site_list *kernel;	/* of the longest block */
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
	struct waker_step **wakers;	/* by time, once ranked */
	size_t nr_wakers;
	bool idle;		/* its threads wait for work here; set by ranking */
	bool hidden;		/* left out of the ranking for being idle */
};

struct profile_options {
	unsigned int wait_kinds;	/* BIT(enum wait_kind); other blocks are left out */
	bool kernel_frames;		/* tell paths apart by these too */
	bool source_lines;
	/* Sees each block once it has been added, with the end of its chain of wakers, if any. */
	void (*added)(void *context, const struct block *block, const struct path *path,
		      const struct waker_step *last_waker);
	void *context;
	struct filter filter;
};

struct profile {
	struct block_sink sink;
	struct profile_options options;
	struct path **paths;	/* the ranking, by time. The totals are of these. */
	size_t nr_paths;
	u64 time_ns[NR_WAIT_KINDS];
	u64 total_ns;
	u64 count;
	u64 start_ns, end_ns;
	u64 lost;
	bool truncated;
	size_t nr_hidden;	/* paths */
	u64 hidden_ns;
	u64 nr_filtered;	/* blocks that the filter left out */

	struct idle_judge idle;
	struct waker_log wakers;
	struct site_table sites;
	struct hashmap places, paths_by_key, bases, resolved;
	u64 nr_bases;
	void *scratch;
};

/* Blocks go to the new profile's sink. */
struct profile *profile_new(const struct profile_options *options);
/* Sorts the paths and sets the totals, for a view. More blocks may be added afterwards. */
void profile_rank(struct profile *profile);
/* Takes the idle paths out of the ranking and the totals. */
void profile_hide_idle(struct profile *profile);
void profile_free(struct profile *profile);

u64 path_percentile(const struct path *path, unsigned int percent);
/* The part of the path's time that was of one kind. */
u64 path_time_ns(const struct path *path, enum wait_kind kind);

/* The innermost named kernel function of a path that is not the scheduler's own, or NULL. */
const struct site *path_wait_channel(const struct path *path);

#define MAX_MARKS (MAX_FLAG_NAMES + 5)

/* The words that qualify a place, and the path if there is one. Returns how many. */
size_t place_marks(const struct place *place, const struct path *path,
		   const char *words[MAX_MARKS]);

/* The rest is for profile.c, from resolve.c. */
struct resolved {
	const struct place *place;
	const struct site_list *kernel;
	/* The rest is for the caller to remember. */
	struct idle_memo idle;
	struct path *path;
	enum { FILTER_UNTRIED, FILTER_PASSED, FILTER_FAILED } filtered;
};

/* Each result is valid until the next call of either. */
struct resolved *resolve_block(struct profile *profile, const struct block *block);
struct resolved *resolve_waker(struct profile *profile, const struct waker *waker);

/* Keeps the stack of a BLOCK_BASE_STACK, until its thread exits or calls exec. */
void resolve_set_base(struct profile *profile, const struct block *block);
void resolve_forget_thread(struct profile *profile, pid_t tid);
void resolve_free(struct profile *profile);

#endif /* LBRTOOL_ANALYSIS_PROFILE_H */
