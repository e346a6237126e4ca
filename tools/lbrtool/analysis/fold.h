/* SPDX-License-Identifier: GPL-2.0 */
/* A fold is the paths that have the same names. Folds compare across builds and machines. */
#ifndef LBRTOOL_ANALYSIS_FOLD_H
#define LBRTOOL_ANALYSIS_FOLD_H

#include "analysis/profile.h"

struct fold {
	char *line;
	const struct path *path;	/* the heaviest of those merged, new before old */
	u64 time_ns, count;
	u64 old_time_ns, old_count;
};

struct folds {
	struct fold *folds;	/* by the size of the change; with no baseline, by time */
	size_t count;
};

/* Adds a name, escaped, to a line of the folded format. *@line is NULL at first. */
void folded_append(char **line, const char *name);
/* "comm;outer;...;inner", escaped. The caller frees it. */
char *path_folded(const struct path *path);
/* The same for a waker's place. */
char *place_folded(const struct place *place);
/* @baseline may be NULL. */
struct folds folds_make(const struct profile *profile, const struct profile *baseline);
/* Leaves a path idle only if its names are idle in both, so that hiding invents no change. */
void folds_agree_on_idle(struct profile *profile, struct profile *baseline);
void folds_free(struct folds *folds);

static inline u64 distance_u64(u64 a, u64 b)
{
	return a > b ? a - b : b - a;
}

#endif /* LBRTOOL_ANALYSIS_FOLD_H */
