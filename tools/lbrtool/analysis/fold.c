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

void folds_free(struct folds *folds)
{
	for (size_t i = 0; i < folds->count; i++)
		free(folds->folds[i].line);
	free(folds->folds);
}
