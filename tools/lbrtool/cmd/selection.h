/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that lbrtool show or lbrtool why is about, and a snapshot of them. */
#ifndef LBRTOOL_CMD_SELECTION_H
#define LBRTOOL_CMD_SELECTION_H

#include "host/target.h"
#include "source/live/live.h"

#define DEFAULT_OBSERVE_NS	(300 * NSEC_PER_MSEC)

struct selection {
	struct pid_list ids;	/* of the arguments; the caller frees the pids */
	const char *cgroup;
	bool tree;		/* with their descendants */
	bool all;
	bool lacks_one;		/* an id that was given does not exist */
	unsigned int explained;	/* the enum live_lack that have had their hint */
};

/*
 * Takes the remaining arguments. Returns 0 if there is something to look at; else the exit
 * status, after a message. A process that ends later is no error.
 */
int selection_take_arguments(struct selection *selection, int argc, char **argv);
/* Fills an empty snapshot, and sets its enum live_lack. Returns 0, or -1 after a message. */
int selection_read(const struct selection *selection, struct live_options options,
		   struct snapshot *snapshot, unsigned int *lacks);
/* Gives a hint for each new lack. Returns the exit status. */
int selection_explain(struct selection *selection, unsigned int lacks);

#endif /* LBRTOOL_CMD_SELECTION_H */
