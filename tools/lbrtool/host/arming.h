/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_ARMING_H
#define LBRTOOL_HOST_ARMING_H

#include <sys/types.h>

#include "util/base.h"

/* Each of these prints why it failed, and what to do, and returns -1. */

struct arming {
	const char *mode;	/* a word of the kernel's: call-stack, ..., off or default */
	const char *ring_size;	/* for mode bts, or NULL */
};

bool is_arming_mode(const char *word);
/* The whole process, or one thread if @id is not the first. */
int arm_task(pid_t id, const struct arming *arming);
/* @path is a cgroup's directory, or its name as /proc/PID/cgroup gives it. */
int arm_cgroup(const char *path, const struct arming *arming);
int arm_system(const struct arming *arming);

/* The directory for such a @path, for the caller to free, or NULL. Prints nothing. */
char *cgroup_directory(const char *path);

#endif /* LBRTOOL_HOST_ARMING_H */
