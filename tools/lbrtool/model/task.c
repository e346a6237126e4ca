// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "model/task.h"

void runtime_task_clear(struct runtime_task *task)
{
	free(task->name);
	free(task->state);
	free(task->awaits);
	stack_clear(&task->stack);
	*task = (struct runtime_task){ };
}

void runtime_tasks_clear(struct runtime_tasks *tasks)
{
	for (size_t i = 0; i < tasks->count; i++)
		runtime_task_clear(&tasks->all[i]);
	free(tasks->all);
	*tasks = (struct runtime_tasks){ };
}
