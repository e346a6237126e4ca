/* SPDX-License-Identifier: GPL-2.0 */
/* The graph in which each waiting thread points to the threads that it waits for. */
#ifndef LBRTOOL_ANALYSIS_WAIT_GRAPH_H
#define LBRTOOL_ANALYSIS_WAIT_GRAPH_H

#include "model/snapshot.h"
#include "util/hashmap.h"

struct wait_node {
	struct thread *thread;
	/*
	 * A thread is doomed if nothing can ever end its wait. It is then on a deadlock or
	 * waits for one, and next leads there.
	 */
	bool doomed;
	struct wait_node *next;
	const struct holder *holder;	/* the one that next is, or is a thread of */
};

/* It points into the snapshot, whose threads must not move. */
struct wait_graph {
	struct snapshot *snapshot;
	struct wait_node *nodes;	/* one for each thread, in the same order */
	struct hashmap by_tid;
};

/* Also adds the deadlocks to the snapshot, and sets wait->deadlock in their members. */
void wait_graph_build(struct wait_graph *graph, struct snapshot *snapshot);
/* The holder's thread, or the first one of its process; NULL if the snapshot lacks it. */
struct wait_node *wait_graph_find(const struct wait_graph *graph, const struct holder *holder);
void wait_graph_clear(struct wait_graph *graph);

#endif /* LBRTOOL_ANALYSIS_WAIT_GRAPH_H */
