/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_CMD_COMMANDS_H
#define LBRTOOL_CMD_COMMANDS_H

#include <stdio.h>

#include "analysis/filter.h"
#include "cmd/follow.h"
#include "view/view.h"

#define DEFAULT_RECORDING "lbrtool.data"

/* Each gets its own name as argv[0], handles --help, and returns the exit status. */
int cmd_status(int argc, char **argv);
int cmd_arm(int argc, char **argv);
int cmd_disarm(int argc, char **argv);
int cmd_run(int argc, char **argv);
int cmd_show(int argc, char **argv);
int cmd_why(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_freeze(int argc, char **argv);
int cmd_thaw(int argc, char **argv);

/* For a flight recorder. Without a length there is none. */
struct keep_options {
	u64 length_ns;
	u64 save_on_ns;		/* or 0 */
	u64 gap_ns;		/* between two saves of stalls */
	u64 limit_bytes;	/* of all saves */
};

struct record_options {
	struct follow_request follow;
	const char *output;	/* "-" is standard output */
	u64 duration_ns;	/* or 0 */
	struct keep_options keep;
};

/* These record until the time is up, the target is gone, or a signal comes. They return 0 or -1. */
int record_run(struct record_options *options);
int record_keep(struct record_options *options);
/* Warns of what the recorder has lost. */
void record_print_losses(const struct recorder *recorder);

/* report_run.c */
struct report_options {
	const char *format;
	size_t top;			/* how many items a ranking lists; 0 for all */
	unsigned int wait_kinds;	/* BIT(enum wait_kind) */
	bool kernel_frames;
	bool no_lines;
	enum idle_choice idle;
	struct filter filter;
};

/* Reads @path ("-" is stdin), and prints. @baseline_path may be NULL. Returns 0 or -1. */
int report_run(const char *path, const char *baseline_path, const struct report_options *options,
	       FILE *out);

#endif /* LBRTOOL_CMD_COMMANDS_H */
