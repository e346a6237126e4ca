/* SPDX-License-Identifier: GPL-2.0 */
/* A view prints a profile or a snapshot, and knows nothing of where it came from. */
#ifndef LBRTOOL_VIEW_VIEW_H
#define LBRTOOL_VIEW_VIEW_H

#include <stdio.h>

#include "model/block.h"
#include "model/snapshot.h"

struct path;
struct perf_branch_entry;
struct profile;
struct waker_step;

/* How many lines each list of a history has, where the user cannot choose. */
#define HISTORY_BRIEF 12

enum idle_choice {
	IDLE_DEFAULT,
	IDLE_SHOW,
	IDLE_HIDE,
};

/* What a view prints, and how. */
struct report {
	FILE *out;
	const char *input_name;
	size_t top;		/* how many items a list has; 0 for all */
	bool source_lines;	/* add file, line and inlined calls, where there is DWARF */
	bool threads_only;	/* of a history: no hot functions and branches */
	enum idle_choice idle;
	const struct profile *profile;
	const struct profile *baseline;	/* with --diff */
	const struct snapshot *snapshot;
	void *view_state;
};

/* One --format of lbrtool report, for one content. Each function may be NULL. */
struct report_view {
	const char *format;
	enum content content;
	bool binary;		/* not for a terminal */
	bool hides_idle;	/* by default */
	/* While the source loads, for a view that needs more than the sums. */
	void (*block)(struct report *report, const struct block *block, const struct path *path,
		      const struct waker_step *last_waker);
	void (*branches)(struct report *report, const struct perf_branch_entry *entries, size_t nr);
	/* Once it has loaded. */
	void (*print)(struct report *report);
	void (*print_diff)(struct report *report);
	void (*free_state)(void *view_state);
};

/* The first view for a content is the one to suggest. Ends with NULL. */
extern const struct report_view * const report_views[];
extern const struct report_view profile_text_view, profile_json_view, profile_folded_view,
				profile_pprof_view, profile_trace_view, profile_html_view,
				branch_stacks_view, history_text_view, history_json_view,
				history_folded_view, history_html_view, history_branches_view;

/* The views of lbrtool show. */
void view_threads_text(struct report *report);
void view_threads_json(struct report *report);

struct armed_process {
	pid_t pid;
	char *comm;
	char *mode;
};

/* The views of lbrtool status print the table of features, and the armed processes. */
void view_status_text(FILE *out, const struct armed_process *armed, size_t nr_armed);
void view_status_json(FILE *out, const struct armed_process *armed, size_t nr_armed);

#endif /* LBRTOOL_VIEW_VIEW_H */
