/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_VIEW_HISTORY_H
#define LBRTOOL_VIEW_HISTORY_H

#include <stdio.h>

#include "model/snapshot.h"

struct json;
struct report_view;

/* How many lines each list has where the user cannot choose. */
#define HISTORY_BRIEF 12

struct history_view {
	const struct history *history;
	size_t top;		/* lines of each list, or 0 for all; a call tree gets more */
	bool source_lines;
	bool histograms;
};

void view_history_text(FILE *out, const struct history_view *view);
void view_history_json(FILE *out, const struct history_view *view);
void view_history_html(FILE *out, const struct history_view *view, const char *title);
/* "comm;outer;inner BRANCHES" */
void view_history_folded(FILE *out, const struct history *history);
/* A line for each stretch without a gap. */
void view_history_branches(FILE *out, const struct history *history);

/* The pieces: the last branches and the call tree of one thread, without its stack. */
void view_branches_text(FILE *out, const struct record *record, size_t top);
/* One line: the kind, from and to. */
void view_branch_text(FILE *out, const struct branch *branch);
/* Members of the thread's object, which the caller opens and closes. */
void view_branches_json(struct json *json, const struct record *record);
/* A sentence on how the process died, for the caller to free; NULL if it did not. */
char *history_describe_crash(const struct history *history);

extern const struct report_view history_text_view;
extern const struct report_view history_json_view;
extern const struct report_view history_html_view;
extern const struct report_view history_folded_view;
extern const struct report_view history_branches_view;

#endif /* LBRTOOL_VIEW_HISTORY_H */
