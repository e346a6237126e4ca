/* SPDX-License-Identifier: GPL-2.0 */
/* The command that a recording runs. */
#ifndef LBRTOOL_HOST_CHILD_H
#define LBRTOOL_HOST_CHILD_H

#include <sys/types.h>

#include "util/base.h"

/* All zeroes is no command. */
struct child {
	pid_t pid;		/* 0 once it is reaped */
	const char *name;
	int channel;		/* lets it exec, and brings back the errno */
	bool released;
};

/* Forks a child that waits to exec @argv. These two return 0, or -1 after a message. */
int child_prepare(struct child *child, char **argv, bool stdout_to_stderr);
int child_release(struct child *child);
/* Reaps it if it has ended, and warns if it failed. */
bool child_has_ended(struct child *child);
/* Ends it, if it has not ended by itself. */
void child_dismiss(struct child *child);

#endif /* LBRTOOL_HOST_CHILD_H */
