// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/activity.h"
#include "util/alloc.h"

const char * const grouping_names[NR_GROUPINGS] = { "path", "process", "cgroup", "object" };
const char * const row_order_names[NR_ORDERS] = { "time", "blocks", "waiting", "longest" };

static void add_figures(struct wait_figures *sum, const struct wait_figures *more)
{
	sum->time_ns += more->time_ns;
	sum->count += more->count;
	sum->nr_waiting += more->nr_waiting;
	sum->longest_ns = max_u64(sum->longest_ns, more->longest_ns);
}

static void add_block(void *context, const struct block *block, const struct path *path,
		      const struct waker_step *last_waker __maybe_unused)
{
	struct activity *activity = context;
	uintptr_t key[] = { block->tid, (uintptr_t)path };
	struct wait_figures figures = {
		.count = block->count, .nr_waiting = !!(block->flags & BLOCK_PAST_END),
	};
	struct block part = *block;
	struct stay *stay;

	if (!block->count || block->end_ns <= activity->start_ns)
		return;
	block_cut_before(&part, activity->start_ns);
	figures.time_ns = part.length_ns;
	figures.longest_ns = max_u64(block->max_ns, block->length_ns / block->count);
	stay = hashmap_get_or_new(&activity->stays, key, sizeof(key), sizeof(*stay));
	stay->pid = block->pid;
	stay->tid = block->tid;
	stay->path = path;
	add_figures(&stay->figures, &figures);
}

struct activity *activity_new(u64 start_ns, u64 end_ns)
{
	struct activity *activity = xcalloc(1, sizeof(*activity));

	activity->start_ns = start_ns;
	activity->end_ns = end_ns;
	activity->profile = profile_new(&(struct profile_options){
		.wait_kinds = ALL_WAIT_KINDS, .added = add_block, .context = activity,
	});
	return activity;
}

static void free_stay(void *value)
{
	struct stay *stay = value;

	for (int i = 0; i < NR_GROUPINGS; i++)
		free(stay->labels[i]);
	free(stay);
}

void activity_free(struct activity *activity)
{
	if (!activity)
		return;
	hashmap_clear(&activity->stays, free_stay);
	profile_free(activity->profile);
	free(activity);
}

static bool has_function(const struct site_list *stack, const char *text)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (strcasestr(stack->sites[i]->label, text))
			return true;
	return false;
}

static bool passes(const struct stay *stay, const struct row_choice *choice)
{
	const char *text = choice->filter;

	return !text || strcasestr(stay->path->place->comm, text) ||
	       strcasestr(stay->labels[choice->grouping] ?: "", text) ||
	       has_function(stay->path->place->user, text) ||
	       has_function(stay->path->kernel, text);
}

static int compare_stays(const void *left, const void *right)
{
	const struct stay *a = *(struct stay * const *)left, *b = *(struct stay * const *)right;

	return compare_u64(b->figures.time_ns, a->figures.time_ns) ?: compare_u64(a->tid, b->tid);
}

static u64 figure_of(const struct row *row, enum row_order order)
{
	const struct wait_figures *all = &row->figures;
	const u64 by_order[] = { all->time_ns, all->count, all->nr_waiting, all->longest_ns };

	return by_order[order];
}

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct row *a = left, *b = right;

	return compare_u64(figure_of(b, *(enum row_order *)order),
			   figure_of(a, *(enum row_order *)order)) ?:
	       compare_u64(b->figures.time_ns, a->figures.time_ns) ?:
	       compare_u64(a->stays[0]->tid, b->stays[0]->tid);
}

static struct row *row_of(struct rows *rows, struct hashmap *indexes, const struct stay *stay,
			  enum grouping grouping)
{
	const char *label = stay->labels[grouping];
	struct hashmap_entry *index = grouping == BY_PATH ?
		hashmap_insert(indexes, &stay->path->id, sizeof(stay->path->id)) :
		hashmap_insert(indexes, label ?: "", strlen(label ?: ""));

	if (!index->value) {
		array_add(rows->all, rows->count)->label = label;
		index->value = (void *)rows->count;
	}
	return &rows->all[(size_t)index->value - 1];
}

struct rows activity_rows(const struct activity *activity, const struct row_choice *choice)
{
	enum row_order order = choice->order;
	struct hashmap indexes = { };
	struct hashmap_entry *entry;
	struct rows rows = { };

	for (size_t at = 0; (entry = hashmap_next(&activity->stays, &at));) {
		const struct stay *stay = entry->value;
		bool is_hidden = stay->path->idle && !choice->with_idle;
		struct row *row;

		if (!passes(stay, choice))
			continue;
		add_figures(is_hidden ? &rows.idle : &rows.total, &stay->figures);
		if (is_hidden)
			continue;
		row = row_of(&rows, &indexes, stay, choice->grouping);
		*array_add(row->stays, row->nr_stays) = stay;
		add_figures(&row->figures, &stay->figures);
	}
	for (size_t i = 0; i < rows.count; i++)
		qsort(rows.all[i].stays, rows.all[i].nr_stays, sizeof(void *), compare_stays);
	if (rows.count)
		qsort_r(rows.all, rows.count, sizeof(*rows.all), compare_rows, &order);
	hashmap_clear(&indexes, NULL);
	return rows;
}

void rows_free(struct rows *rows)
{
	for (size_t i = 0; i < rows->count; i++)
		free(rows->all[i].stays);
	free(rows->all);
	*rows = (struct rows){ };
}
