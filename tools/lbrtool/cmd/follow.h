/* SPDX-License-Identifier: GPL-2.0 */
/* What record and top share: the options that choose their target, and their signals. */
#ifndef LBRTOOL_CMD_FOLLOW_H
#define LBRTOOL_CMD_FOLLOW_H

#include "cmd/options.h"
#include "host/child.h"
#include "source/collect/recorder.h"

#define FOLLOW_TICK_NS (100 * 1000000ULL)

#define FOLLOW_TARGET_HELP \
	"  -p, --pid PID,...     these processes, and the children that they start; a name\n" \
	"                        means each process that has it\n" \
	"      --tree            with -p: also the descendants that they have already\n" \
	"  -a, --all             every user process\n" \
	"  -c, --cgroup PATH     a cgroup and those below it\n"

struct follow_request {
	struct collector_options collect;
	const char *source;	/* a collector's name, or NULL for the best that opens */
	char **command;		/* or NULL; beside another target it only sets the length */

	struct pid_list ids;
	const char *cgroup;
	bool all, tree;
	char **argv;		/* of the lbrtool command */
};

/* As options_parse(), with the shared options beside the command's @own, and then a command. */
int follow_parse(struct follow_request *request, int argc, char **argv, const char *help,
		 const struct cmd_option *own);
/* Returns 0, or EXIT_USAGE after a message. */
int follow_check(const struct follow_request *request);
/* Sets request->collect.target. Returns 0, or -1 after a message. */
int follow_find_target(struct follow_request *request);
/*
 * Forks the command, if there is one, which waits for child_release(). Then catches the
 * signals that end a command. Returns 0, or -1 after a message.
 */
int follow_prepare(struct follow_request *request, struct child *child, bool stdout_to_stderr);
/* One of those signals has come. */
extern atomic_bool follow_must_stop;
void follow_release(struct follow_request *request);

#endif /* LBRTOOL_CMD_FOLLOW_H */
