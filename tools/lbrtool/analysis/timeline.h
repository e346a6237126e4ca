/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When each block happened, in bounded memory. Past a number of spans, those of
 * one thread, path, waker and rough length that end close together are merged,
 * and "close" widens as often as needed. No time is dropped.
 */
#ifndef LBRTOOL_ANALYSIS_TIMELINE_H
#define LBRTOOL_ANALYSIS_TIMELINE_H

#include "analysis/profile.h"

#define TIMELINE_SPANS 60000

struct timeline_span {
	pid_t pid, tid;
	const struct path *path;
	const struct waker_step *last_waker;	/* or NULL */
	u64 start_ns, end_ns;
	u64 time_ns;		/* blocked, between the two */
	u64 runqueue_ns;
	u64 count;
};

/* All zeroes is an empty one. */
struct timeline {
	struct hashmap spans;	/* the values are struct timeline_span */
	unsigned int shift;	/* log2 of the time within which blocks merge */
	size_t extra_room;
};

void timeline_add(struct timeline *timeline, const struct block *block, const struct path *path,
		  const struct waker_step *last_waker);
void timeline_free(struct timeline *timeline);

#endif /* LBRTOOL_ANALYSIS_TIMELINE_H */
