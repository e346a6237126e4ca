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

/*
 * Arming for one recording, in call-stack mode. It changes no setting: a perf event that asks
 * for call stacks arms the tasks that have no mode, until it is closed. So it cannot undo
 * what someone sets meanwhile, and it ends even if lbrtool is killed. All zeroes arms nothing.
 */
struct temporary_arming {
	u64 tracepoint;
	int *fds;
	size_t nr_fds;
};

/* Returns NULL, or why nothing can be added. */
const char *temporary_arming_begin(struct temporary_arming *arming);
/* With its future children. These two are silent if they fail. */
void temporary_arming_add(struct temporary_arming *arming, pid_t tid);
void temporary_arming_add_all(struct temporary_arming *arming);
void temporary_arming_end(struct temporary_arming *arming);

#endif /* LBRTOOL_HOST_ARMING_H */
