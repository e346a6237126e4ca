/* SPDX-License-Identifier: GPL-2.0 */
/* A cause is where the trails of stuck threads end. A chain is one such trail, written out. */
#ifndef LBRTOOL_ANALYSIS_CAUSES_H
#define LBRTOOL_ANALYSIS_CAUSES_H

#include "analysis/trails.h"

struct chain {
	const struct trail **steps;	/* each thread once; on a cycle, the last has a next */
	size_t nr_steps;
	size_t cycle_start;		/* which step that next is */
};

struct cause {
	enum trail_end end;
	/* The threads that wait for it, at any distance; a deadlock's members too. */
	const struct thread **held_up;
	size_t nr_held_up;
	size_t nr_alike;	/* how many threads of its process are a cause in the same way */
	/* The longest first. Each begins in another of the processes that were asked about. */
	struct chain *chains;
	size_t nr_chains;
};

/* It points into the snapshot. */
struct causes {
	const struct snapshot *snapshot;
	struct cause *all;	/* those that hold up the most threads come first */
	size_t count;
	struct trail *trails;
};

void causes_find(struct causes *causes, struct snapshot *snapshot, bool whole_machine);
void causes_clear(struct causes *causes);

#endif /* LBRTOOL_ANALYSIS_CAUSES_H */
