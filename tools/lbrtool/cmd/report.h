/* SPDX-License-Identifier: GPL-2.0 */
/*
 * lbrtool report joins a source, chosen by the file's content, to a view,
 * chosen by --format. They meet in struct report, and know nothing of each
 * other. The two tables are in report/tables.c.
 */
#ifndef LBRTOOL_CMD_REPORT_H
#define LBRTOOL_CMD_REPORT_H

#include <stdio.h>

#include "model/block.h"
#include "model/snapshot.h"

struct path;
struct perf_branch_entry;
struct perfdata;
struct profile;

/* What a source yields and a view shows. */
enum report_kind {
	REPORT_PROFILE,		/* blocked time, in report.profile */
	REPORT_BRANCH_STACKS,	/* samples, one by one, through the view's branches() */
	REPORT_HISTORY,		/* executed branches, in report.history */
};

struct report_options {
	const char *format;
	size_t top;			/* how many items a ranking lists; 0 for all */
	unsigned int wait_kinds;	/* BIT(enum wait_kind) */
	bool kernel_frames;
	bool source_lines;
};

struct report_input {
	const char *name;
	int fd;			/* may be a pipe, from which the head has been read */
	u8 head[64];
	size_t head_size;
	struct perfdata *perf;	/* open, with its events known, if it is perf.data */
};

struct report {
	const struct report_options *options;
	const char *input_name;
	FILE *out;
	const struct report_view *view;
	void *view_state;
	struct profile *profile;
	const struct profile *baseline;	/* with --diff */
	struct history history;
};

struct report_source {
	enum report_kind kind;
	bool (*recognizes)(const struct report_input *input);
	/* Returns 0, or -1 after a message of one line. */
	int (*load)(struct report_input *input, struct report *report);
};

/* Each member may be NULL. */
struct report_view {
	/* While the source loads, for a view that needs more than the sums. */
	void (*block)(struct report *report, const struct block *block, const struct path *path);
	void (*branches)(struct report *report, const struct perf_branch_entry *entries, size_t nr);
	/* Once it has loaded. Each returns 0, or -1 after a message. */
	int (*print)(struct report *report);
	int (*print_diff)(struct report *report);
	void (*free_state)(void *view_state);
	bool binary;	/* not for a terminal */
};

bool report_format_exists(const char *format);
/* Finds the first source that recognizes the input and has a view in this format; or says why. */
const struct report_source *report_choose(const struct report_input *input, const char *format,
					  const struct report_view **view);

/* Reads @path ("-" is stdin), and prints. @baseline_path may be NULL. Returns 0 or -1. */
int report_run(const char *path, const char *baseline_path, const struct report_options *options,
	       FILE *out);

#endif /* LBRTOOL_CMD_REPORT_H */
