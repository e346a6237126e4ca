/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that a recording is of. */
#ifndef LBRTOOL_HOST_TARGET_H
#define LBRTOOL_HOST_TARGET_H

#include "source/collect/collector.h"

struct pid_list {
	pid_t *pids;
	size_t count;
};

/* Adds a pid unless it is there. */
void pid_list_add(struct pid_list *list, pid_t pid);

/* Each of these returns -1 after a message, if it fails. */

/* The process that @id is, or is a thread of. */
pid_t target_process_of(pid_t id);
/* @path is a directory of cgroup v2, or a path within its usual mount. */
int target_open_cgroup(const char *path);

/* The processes that the target has now. The caller frees the pids. */
struct pid_list target_processes(const struct collector_options *target);
/* False once all of the processes that were named have ended. */
bool target_is_alive(const struct collector_options *target);

#endif /* LBRTOOL_HOST_TARGET_H */
