/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_VIEW_THREADS_H
#define LBRTOOL_VIEW_THREADS_H

#include <stdio.h>

#include "model/record.h"

struct json;

/* Where threads are at one moment: live ones, or those of a core dump. */
struct threads_view {
	const struct record *records;
	size_t nr_records;
	bool source_lines;	/* add file, line and inlined calls, where there is DWARF */
};

/* Groups the threads that have equal stacks. */
void view_threads_text(FILE *out, const struct threads_view *view);
void view_threads_json(FILE *out, const struct threads_view *view);

/* The pieces, for views that show a stack among other things. */
void view_stack_text(FILE *out, const struct record *record, bool source_lines);
/* The members of a thread's object, which the caller opens and closes. */
void view_thread_json(struct json *json, const struct record *record, bool source_lines);

#endif /* LBRTOOL_VIEW_THREADS_H */
