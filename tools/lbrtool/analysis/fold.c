// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/fold.h"
#include "util/alloc.h"
#include "util/escape.h"

void folded_append(char **line, const char *name)
{
	char *escaped = escape_dup(name, ESCAPE_FOLDED);

	text_append(line, "%s%s", *line ? ";" : "", escaped);
	free(escaped);
}

char *path_folded(const struct path *path)
{
	char *line = NULL;

	folded_append(&line, path->place->comm[0] ? path->place->comm : "[unknown]");
	for (size_t i = 0; i < path->outline_depth; i++)
		folded_append(&line, path->outline[i]->label);
	return line;
}

char *place_folded(const struct place *place)
{
	const struct site_list *halves[] = { place->user, place->kernel };
	const char *flags[MAX_FLAG_NAMES];
	size_t nr_flags = flag_names(place->user->flags, flags);
	char *line = NULL;

	folded_append(&line, place->comm[0] ? place->comm : "[unknown]");
	for (size_t i = 0; i < nr_flags; i++)
		text_append(&line, ";[%s]", flags[i]);
	for (size_t half = 0; half < ARRAY_SIZE(halves); half++)
		for (size_t i = halves[half]->depth; i--;)
			folded_append(&line, halves[half]->sites[i]->label);
	return line;
}

/* @positions maps a line to its index plus one. */
static struct fold *find_fold(struct folds *folds, struct hashmap *positions,
			      const struct path *path)
{
	char *line = path_folded(path);
	struct hashmap_entry *entry = hashmap_insert(positions, line, strlen(line));

	if (entry->value) {
		free(line);
	} else {
		*array_add(folds->folds, folds->count) = (struct fold){ .line = line,
									.path = path };
		entry->value = (void *)folds->count;
	}
	return &folds->folds[(uintptr_t)entry->value - 1];
}

static int compare_folds(const void *left, const void *right)
{
	const struct fold *a = left, *b = right;

	return compare_u64(distance_u64(b->time_ns, b->old_time_ns),
			   distance_u64(a->time_ns, a->old_time_ns)) ?: strcmp(a->line, b->line);
}

struct folds folds_make(const struct profile *profile, const struct profile *baseline)
{
	struct hashmap positions = {};
	struct folds folds = {};

	for (size_t i = 0; i < profile->nr_paths; i++) {
		struct fold *fold = find_fold(&folds, &positions, profile->paths[i]);

		fold->time_ns += profile->paths[i]->time_ns;
		fold->count += profile->paths[i]->count;
	}
	for (size_t i = 0; baseline && i < baseline->nr_paths; i++) {
		struct fold *fold = find_fold(&folds, &positions, baseline->paths[i]);

		fold->old_time_ns += baseline->paths[i]->time_ns;
		fold->old_count += baseline->paths[i]->count;
	}
	hashmap_clear(&positions, NULL);
	if (folds.folds)
		qsort(folds.folds, folds.count, sizeof(*folds.folds), compare_folds);
	return folds;
}

void folds_agree_on_idle(struct profile *profile, struct profile *baseline)
{
	struct profile *both[] = { profile, baseline };
	struct hashmap at_work = {};

	/* The first round finds the lines that are not idle, and the second spreads that. */
	for (size_t round = 0; round < 2 * ARRAY_SIZE(both); round++) {
		for (size_t i = 0; i < both[round % 2]->nr_paths; i++) {
			struct path *path = both[round % 2]->paths[i];
			char *line = path_folded(path);

			if (!path->idle)
				hashmap_insert(&at_work, line, strlen(line))->value = path;
			path->idle = !hashmap_get(&at_work, line, strlen(line));
			free(line);
		}
	}
	hashmap_clear(&at_work, NULL);
}

void folds_free(struct folds *folds)
{
	for (size_t i = 0; i < folds->count; i++)
		free(folds->folds[i].line);
	free(folds->folds);
}
