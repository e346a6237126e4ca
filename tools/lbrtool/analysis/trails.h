/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's trail is the way from it, by one holder at each step, to where the waiting ends. */
#ifndef LBRTOOL_ANALYSIS_TRAILS_H
#define LBRTOOL_ANALYSIS_TRAILS_H

#include "analysis/wait_graph.h"

/* What the last thread of a trail does. The later ones are more likely to be the trouble. */
enum trail_end {
	END_SLEEPING,
	END_UNKNOWN,
	END_REMOTE,
	END_RUNNING,
	END_IO,
	END_STOPPED,
	END_DEADLOCK,
};

/* How much a trail has to say. */
enum concern {
	CONCERN_NONE,		/* idle: it waits for work, or for a thread that does */
	CONCERN_MILD,		/* it sleeps, or waits for input that it has no claim to */
	CONCERN_STUCK,
};

struct trail {
	const struct thread *thread;
	const struct holder *holder;	/* that it goes on by; NULL at its end */
	struct trail *next;		/* on a cycle, the trail comes back to itself */
	struct trail *last;		/* on a deadlock, its first member */
	size_t length;
	enum trail_end end;
	enum concern concern;
	bool is_guess;		/* the step to next is only likely */
	bool serves;		/* a thread of its process listens on a socket */
};

/* One for each thread of the snapshot, in the same order, for the caller to free. */
struct trail *trails_follow(const struct wait_graph *graph, bool whole_machine);

#endif /* LBRTOOL_ANALYSIS_TRAILS_H */
