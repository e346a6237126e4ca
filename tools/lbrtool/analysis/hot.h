/* SPDX-License-Identifier: GPL-2.0 */
/* Histograms over all the branches of a history, each with its largest count first. */
#ifndef LBRTOOL_ANALYSIS_HOT_H
#define LBRTOOL_ANALYSIS_HOT_H

#include "model/snapshot.h"
#include "symbols/functions.h"

struct hot_function {
	const struct function *function;
	u64 branches;	/* taken in it */
	u64 calls;	/* of it, tail calls included */
};

struct hot_branch {
	const struct branch *branch;	/* the first that was met */
	u64 count;
};

struct hot {
	struct functions table;
	struct hot_function *functions;
	size_t nr_functions;
	struct hot_branch *branches;
	size_t nr_branches;
	u64 total;
};

void hot_count(struct hot *hot, const struct snapshot *history);
void hot_clear(struct hot *hot);

#endif /* LBRTOOL_ANALYSIS_HOT_H */
