/* SPDX-License-Identifier: GPL-2.0 */
/* To arm a task is to have the kernel keep its branch record. */
#ifndef LBRTOOL_HOST_ARMING_H
#define LBRTOOL_HOST_ARMING_H

#include "host/target.h"

struct arming {
	const char *mode;	/* a word of the kernel's: call-stack, ..., off or default */
	const char *ring_size;	/* for mode bts, or NULL */
};

bool is_arming_mode(const char *word);

/* If one of these three fails, it prints why and what to do, and returns -1. */
/* The whole process, or one thread if @id is not the first. */
int arm_task(pid_t id, const struct arming *arming);
/* @path is a cgroup's directory, or its name as /proc/PID/cgroup gives it. */
int arm_cgroup(const char *path, const struct arming *arming);
int arm_system(const struct arming *arming);

/* The mode in which the kernel records a thread, for the caller to free; NULL if it does not. */
char *thread_armed_mode(pid_t pid, pid_t tid);

/* The rest is for arming during one recording. It is silent, and overrides nobody's setting. */

/* Whether the thread, its cgroup and the system all have no mode. */
bool thread_is_unset(pid_t pid, pid_t tid);
/* Sets the thread's mode to @new only if it is @old. Returns whether it did. */
bool thread_swap_mode(pid_t pid, pid_t tid, const char *old, const char *new);

/* All zeroes: nothing was changed. */
struct temporary_arming {
	char *path;
	const char *old_mode;
};

/* For TARGET_ALL and TARGET_CGROUP. */
void arm_group_if_unset(struct temporary_arming *arming, const struct target *target);
void arming_undo(struct temporary_arming *arming);

#endif /* LBRTOOL_HOST_ARMING_H */
