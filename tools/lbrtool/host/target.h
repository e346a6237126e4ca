/* SPDX-License-Identifier: GPL-2.0 */
/* A target is the set of tasks that a command is about. */
#ifndef LBRTOOL_HOST_TARGET_H
#define LBRTOOL_HOST_TARGET_H

#include <sys/types.h>

#include "util/base.h"

struct pid_list {
	pid_t *pids;
	size_t count;
};

struct target {
	enum {
		TARGET_PROCESSES,	/* with the threads and children that they start */
		TARGET_COMMAND,		/* the same, for one child, from its exec on */
		TARGET_CGROUP,		/* with its descendants */
		TARGET_ALL,		/* every user task but lbrtool itself */
	} kind;
	struct pid_list processes;
	int cgroup_fd;			/* the open directory */
};

/* Adds a pid unless it is there. */
void pid_list_add(struct pid_list *list, pid_t pid);
/* Adds the ids in "A,B", where white space also separates. False, adding none, for other text. */
bool pid_list_parse(struct pid_list *list, const char *text);
/* Adds the processes whose name or program file is @name, but not this one. Returns how many. */
size_t pid_list_add_named(struct pid_list *list, const char *name);
/* Adds the processes of a cgroup and of those below it. Returns 0, or -1 after a message. */
int pid_list_add_cgroup(struct pid_list *list, const char *path);
/* Adds the living descendants of the processes in @list, but not this process. */
void pid_list_add_descendants(struct pid_list *list);

/* The process that @id is, or is a thread of; or -1 after a message. */
pid_t target_process_of(pid_t id);
/*
 * Opens a directory of the cgroup v2 tree, given by its path or by its name in
 * /proc/PID/cgroup. Returns -1 after a message if there is none.
 */
int target_open_cgroup(const char *path);
/* The processes that the target has now. The caller frees the pids. */
struct pid_list target_processes(const struct target *target);
/* False once all of the processes that were named have ended. */
bool target_is_alive(const struct target *target);

#endif /* LBRTOOL_HOST_TARGET_H */
