// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/hot.h"
#include "symbols/code.h"
#include "util/alloc.h"

/* A place is its file offset if known, so that two processes of one program add up. */
static u64 place_in_file(const struct frame *place)
{
	return place->dso ? place->offset : place->address;
}

static void count_branch(struct hot *hot, struct hashmap *positions, const struct branch *branch)
{
	u64 key[] = {
		(uintptr_t)branch->from.dso, place_in_file(&branch->from),
		(uintptr_t)branch->to.dso, place_in_file(&branch->to),
	};
	struct hashmap_entry *entry = hashmap_insert(positions, key, sizeof(key));

	if (!entry->value) {
		array_add(hot->branches, hot->nr_branches)->branch = branch;
		entry->value = (void *)hot->nr_branches;
	}
	hot->branches[(size_t)entry->value - 1].count++;
	hot->total++;
}

static struct hot_function *counts_at(struct hot *hot, const struct frame *place)
{
	const struct function *function = functions_find(&hot->table, place);

	if (function->id == hot->nr_functions)
		array_add(hot->functions, hot->nr_functions)->function = function;
	return &hot->functions[function->id];
}

static void count_functions(struct hot *hot, const struct hot_branch *edge)
{
	enum branch_kind kind = branch_classify(edge->branch);
	struct hot_function *counts = counts_at(hot, &edge->branch->from);
	const struct function *from = counts->function, *to;

	counts->branches += edge->count;
	counts = counts_at(hot, &edge->branch->to);
	to = counts->function;
	if (!to->lumped && to->start == edge->branch->to.offset && kind != BRANCH_RETURN &&
	    !from->is_kernel && (to != from || kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL))
		counts->calls += edge->count;
}

static int compare_functions(const void *left, const void *right)
{
	const struct hot_function *a = left, *b = right;

	return compare_u64(b->branches, a->branches) ?:
	       compare_u64(a->function->id, b->function->id);
}

static int compare_branches(const void *left, const void *right)
{
	const struct hot_branch *a = left, *b = right;

	return compare_u64(b->count, a->count) ?:
	       compare_u64(a->branch->from.address, b->branch->from.address) ?:
	       compare_u64(a->branch->to.address, b->branch->to.address);
}

void hot_count(struct hot *hot, const struct snapshot *history)
{
	struct hashmap positions = {};

	memset(hot, 0, sizeof(*hot));
	for (size_t i = 0; i < history->nr_threads; i++)
		for (size_t j = 0; j < history->threads[i].record.nr_branches; j++)
			count_branch(hot, &positions, &history->threads[i].record.branches[j]);
	hashmap_clear(&positions, NULL);
	if (!hot->total)
		return;
	for (size_t i = 0; i < hot->nr_branches; i++)
		count_functions(hot, &hot->branches[i]);
	qsort(hot->functions, hot->nr_functions, sizeof(*hot->functions), compare_functions);
	qsort(hot->branches, hot->nr_branches, sizeof(*hot->branches), compare_branches);
}

void hot_clear(struct hot *hot)
{
	functions_clear(&hot->table);
	free(hot->functions);
	free(hot->branches);
}
