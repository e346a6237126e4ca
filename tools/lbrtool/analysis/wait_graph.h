/* SPDX-License-Identifier: GPL-2.0 */
/* The graph in which each waiting thread points to the threads that it waits for. */
#ifndef LBRTOOL_ANALYSIS_WAIT_GRAPH_H
#define LBRTOOL_ANALYSIS_WAIT_GRAPH_H

#include "model/snapshot.h"

/* Sets wait->deadlock in each thread that is on a cycle of holders. */
void wait_graph_find_deadlocks(struct snapshot *snapshot);

#endif /* LBRTOOL_ANALYSIS_WAIT_GRAPH_H */
