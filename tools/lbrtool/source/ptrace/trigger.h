/* SPDX-License-Identifier: GPL-2.0 */
/* lbrtool run --stop-after: a counter whose overflow freezes the thread's record. */
#ifndef LBRTOOL_SOURCE_PTRACE_TRIGGER_H
#define LBRTOOL_SOURCE_PTRACE_TRIGGER_H

#include <signal.h>

#include "util/base.h"

/* A thread cannot block it, and its tracer can take it away again. */
#define TRIGGER_SIGNAL SIGSTOP

struct trigger {
	char event[32];
	u32 type;
	u64 config;
	u64 count;	/* 0 if there is no trigger */
};

/* Parses EVENT=N. Returns NULL, or what is wrong with it. */
const char *trigger_parse(const char *text, struct trigger *trigger);
/* Counts each thread of @pid from its next exec. Returns a descriptor, or -1 after a message. */
int trigger_open(const struct trigger *trigger, pid_t pid);

#endif /* LBRTOOL_SOURCE_PTRACE_TRIGGER_H */
