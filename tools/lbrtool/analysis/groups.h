/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that have the same stack and state form a group, also across processes. */
#ifndef LBRTOOL_ANALYSIS_GROUPS_H
#define LBRTOOL_ANALYSIS_GROUPS_H

#include "model/snapshot.h"

struct group {
	const struct thread **members;
	size_t nr;
};

/* The groups that are most likely to be the trouble come first. Returns how many. */
size_t groups_make(const struct snapshot *snapshot, struct group **groups);
void groups_free(struct group *groups, size_t nr);

/* The thread's wait, or an empty one. */
static inline const struct wait *wait_of(const struct thread *thread)
{
	static const struct wait nothing;

	return thread->wait ?: &nothing;
}

#endif /* LBRTOOL_ANALYSIS_GROUPS_H */
