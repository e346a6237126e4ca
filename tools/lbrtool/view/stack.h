/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_VIEW_STACK_H
#define LBRTOOL_VIEW_STACK_H

#include "model/record.h"
#include "symbols/dso.h"

/* What the text and the JSON view both say about one frame. */
struct frame_details {
	const char *function;			/* each may be NULL */
	const char *tail_call;			/* what it called, if that jumped on */
	const struct source_line *lines;	/* inlined calls, then its own line */
	size_t nr_lines;
	u64 return_address;			/* 0 unless it is a call */
};

struct frame_details frame_details(const struct record *record, size_t index, bool source_lines);
/* "running", "sleeping", ... */
const char *state_name(char state);

#endif /* LBRTOOL_VIEW_STACK_H */
