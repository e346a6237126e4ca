/* SPDX-License-Identifier: GPL-2.0 */
/* Where threads waited in one interval, and where they wait at its end, for lbrtool top. */
#ifndef LBRTOOL_ANALYSIS_ACTIVITY_H
#define LBRTOOL_ANALYSIS_ACTIVITY_H

#include "analysis/profile.h"

enum grouping { BY_PATH, BY_PROCESS, BY_CGROUP, BY_OBJECT, NR_GROUPINGS };
enum row_order { ORDER_TIME, ORDER_BLOCKS, ORDER_WAITING, ORDER_LONGEST, NR_ORDERS };

extern const char * const grouping_names[NR_GROUPINGS];
extern const char * const row_order_names[NR_ORDERS];

struct wait_figures {
	u64 time_ns;		/* within the interval */
	u64 count;		/* of the blocks that lie in it, wholly or in part */
	u64 nr_waiting;		/* threads that are still blocked */
	u64 longest_ns;		/* of those blocks, with what lies before the interval */
};

/* One thread on one path. */
struct stay {
	pid_t pid, tid;
	const struct path *path;
	struct wait_figures figures;
	/* Its group in each grouping but BY_PATH, or NULL. The caller sets them; we free them. */
	char *labels[NR_GROUPINGS];
};

struct activity {
	/* Give its sink blocks from before the interval too: they tell which waits are idle. */
	struct profile *profile;
	u64 start_ns, end_ns;
	struct hashmap stays;
};

struct row {
	const char *label;	/* NULL by path, and for the stays that have none */
	struct wait_figures figures;
	const struct stay **stays;	/* by time */
	size_t nr_stays;
};

struct row_choice {
	enum grouping grouping;
	enum row_order order;
	bool with_idle;
	/* Text that a stay's thread name, its label or one of its functions has; or NULL. */
	const char *filter;
};

/* It points into an activity. */
struct rows {
	struct row *all;
	size_t count;
	struct wait_figures total, idle;	/* of the rows, and of the idle waits left out */
};

struct activity *activity_new(u64 start_ns, u64 end_ns);
void activity_free(struct activity *activity);
/* Call profile_rank() first. */
struct rows activity_rows(const struct activity *activity, const struct row_choice *choice);
void rows_free(struct rows *rows);

#endif /* LBRTOOL_ANALYSIS_ACTIVITY_H */
