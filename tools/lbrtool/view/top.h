/* SPDX-License-Identifier: GPL-2.0 */
/* The views of lbrtool top. */
#ifndef LBRTOOL_VIEW_TOP_H
#define LBRTOOL_VIEW_TOP_H

#include <stdio.h>

#include "analysis/activity.h"

struct top_view {
	const char *source;
	const struct activity *activity;	/* NULL until the first interval has ended */
	struct row_choice choice;
	struct rows rows;
};

/* top_text.c. Each line is safe for a terminal, and the caller frees it. */
char *top_summary_line(const struct top_view *view);
char *top_heading_line(const struct top_view *view);
char *top_row_line(const struct top_view *view, const struct row *row);
/* A row's threads, and the stacks of its heaviest paths. */
void view_top_details(FILE *out, const struct row *row);
/* These print @limit rows, or all if that is 0. */
void view_top_text(FILE *out, const struct top_view *view, size_t limit);
void view_top_json(FILE *out, const struct top_view *view, size_t limit);

/* top_screen.c: the terminal. Set the view, and zero the rest. */
struct top_screen {
	struct top_view *view;
	size_t selected, first_shown;
	bool paused;
	bool edits_filter;
	char filter[64];
	char *page;		/* text that covers the rows, or NULL */
	size_t page_line;
};

/* What a key asks of the command. */
enum top_request {
	TOP_NOTHING,		/* no key is waiting */
	TOP_REDRAW,
	TOP_REGROUP,		/* the choice of rows has changed */
	TOP_WHY,		/* about the selected row */
	TOP_MESSAGES,
	TOP_QUIT,
};

/* Takes over the terminal, until the close or the exit. Returns 0, or -1 after a message. */
int top_screen_open(void);
void top_screen_close(void);
void top_screen_draw(struct top_screen *screen, bool has_messages);
/* Handles one key, without waiting for it. */
enum top_request top_screen_key(struct top_screen *screen);
/* Shows a text that is safe for a terminal, and frees it later. NULL shows the rows again. */
void top_screen_show_page(struct top_screen *screen, char *text);
/* NULL if there are no rows. */
const struct row *top_screen_selection(const struct top_screen *screen);

#endif /* LBRTOOL_VIEW_TOP_H */
