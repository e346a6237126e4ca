/* SPDX-License-Identifier: GPL-2.0 */
/* A task that a language runtime schedules, and not the kernel: a goroutine or asyncio task. */
#ifndef LBRTOOL_MODEL_TASK_H
#define LBRTOOL_MODEL_TASK_H

#include <sys/types.h>

#include "model/stack.h"

/* It owns its strings, apart from the kind. */
struct runtime_task {
	pid_t pid;
	pid_t tid;		/* of the thread that is inside it, or 0 */
	u64 id;
	const char *kind;	/* "goroutine" */
	char *name;		/* or NULL */
	char *state;		/* in the runtime's words: "chan receive" */
	char *awaits;		/* the type of what it waits for, or NULL */
	u64 awaited_id;		/* if that is a task; else 0 */
	struct stack stack;	/* of runtime frames only */
};

/* All zeroes is empty. */
struct runtime_tasks {
	struct runtime_task *all;
	size_t count;
};

void runtime_task_clear(struct runtime_task *task);
void runtime_tasks_clear(struct runtime_tasks *tasks);

#endif /* LBRTOOL_MODEL_TASK_H */
