/* SPDX-License-Identifier: GPL-2.0 */
/* The calls of a replay, in their order, with what repeats folded. */
#ifndef LBRTOOL_ANALYSIS_TREE_H
#define LBRTOOL_ANALYSIS_TREE_H

#include "stack/replay.h"

/* Calls deeper than this are left out of their node. */
#define TREE_MAX_DEPTH		64
/* The longest sequence, of calls or of branches, that is recognized as a loop's body. */
#define LOOP_MAX_LENGTH		16

struct tree_node {
	const struct function *function;	/* NULL: a loop, whose body is the children */
	enum span_entry entry;
	bool open;
	bool cut;		/* it made calls that are left out */
	size_t repeat;		/* times in a row */
	u64 branches;		/* in all of those and of the loops around it, callees included */
	u64 shape;		/* equal for nodes that differ only in repeat and branches */
	struct tree_node *children;
	size_t nr_children;
};

struct call_tree {
	struct replay replay;	/* which owns the functions */
	struct tree_node root;	/* its children are the trees of the replay */
};

void tree_build(struct call_tree *tree, const struct record *record);
void tree_clear(struct call_tree *tree);

/* Branches first to first + length - 1, newest first, were taken repeat times in a row. */
struct branch_run {
	size_t first, length, repeat;
};

/* The run that covers most, from the record's branch @first towards the older ones. */
struct branch_run branch_run_at(const struct record *record, size_t first);

#endif /* LBRTOOL_ANALYSIS_TREE_H */
