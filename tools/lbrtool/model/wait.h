/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_MODEL_WAIT_H
#define LBRTOOL_MODEL_WAIT_H

#include <sys/types.h>

#include "util/base.h"

#define SYSCALL_NR_ARGS 6

/* What a live thread waits for. Every string is owned, and may be NULL. */
struct wait {
	char *syscall;		/* NULL outside a system call, as in a page fault */
	u64 args[SYSCALL_NR_ARGS];
	char *object;		/* in words: "fd 3 (pipe:[8812])" */
	bool has_timeout;
	u64 timeout_ns;
	pid_t owner;		/* the thread or process that must act first, or 0 */
	bool owner_is_process;	/* so any of its threads could end the wait */
	pid_t *deadlock;	/* the cycle of owners, from this thread on */
	size_t deadlock_length;
	u64 wakeups_per_second;	/* not 0 if the thread keeps waking */
};

#endif /* LBRTOOL_MODEL_WAIT_H */
