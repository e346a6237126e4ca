/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that have the same stack and state form a group, also across processes. */
#ifndef LBRTOOL_ANALYSIS_GROUPS_H
#define LBRTOOL_ANALYSIS_GROUPS_H

#include "model/snapshot.h"

struct group {
	const struct thread **members;
	size_t nr;
};

/* What a thread is doing, broadly. The first ones are the most likely to be the trouble. */
enum standing {
	STANDING_DEADLOCKED,
	STANDING_STOPPED,
	STANDING_UNINTERRUPTIBLE,
	STANDING_HELD_UP,
	STANDING_RUNNING,
	STANDING_ASLEEP,
	STANDING_IDLE,		/* it waits for work, and not in the middle of any */
	STANDING_EXITED,
	NR_STANDINGS
};

enum standing thread_standing(const struct thread *thread);
/* Marks as folded the idle threads that a reader can do without. */
void groups_fold_idle(struct snapshot *snapshot);

/* Leaves out folded threads. The most likely to be the trouble come first. Returns how many. */
size_t groups_make(const struct snapshot *snapshot, struct group **groups);
void groups_free(struct group *groups, size_t nr);

#endif /* LBRTOOL_ANALYSIS_GROUPS_H */
