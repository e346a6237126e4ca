// SPDX-License-Identifier: GPL-2.0
/* A task can run while it is read, and the kernel cannot tell. So all are read twice. */
#include <string.h>

#include "stack/runtime/runtime.h"
#include "util/alloc.h"

static bool stood_still(const struct runtime_task *then, const struct runtime_task *now)
{
	if (strcmp(then->state, now->state) != 0 || then->stack.flags != now->stack.flags ||
	    then->stack.nr_frames != now->stack.nr_frames || then->awaited_id != now->awaited_id)
		return false;
	for (size_t i = 0; i < now->stack.nr_frames; i++)
		if (then->stack.frames[i].name != now->stack.frames[i].name)
			return false;
	return true;
}

static void mark_running(struct runtime_task *task)
{
	struct runtime_task running = {
		.id = task->id, .kind = task->kind, .name = task->name, .state = xstrdup("running"),
	};

	task->name = NULL;
	runtime_task_clear(task);
	*task = running;
}

static bool read_tasks(struct runtime_process *process, struct runtime_tasks *tasks)
{
	runtime_forget(process);
	remote_begin(&process->memory, RUNTIME_TASKS_READS);
	process->runtime->list_tasks(process, tasks);
	return !process->memory.failed;
}

bool runtime_list_tasks(struct runtime_process *process, struct runtime_tasks *tasks)
{
	struct runtime_tasks first = { }, second = { };
	struct hashmap by_id = { };
	bool whole;

	if (!process->runtime || !process->runtime->list_tasks)
		return true;
	whole = read_tasks(process, &first);
	if (first.count)
		whole &= read_tasks(process, &second);
	for (size_t i = 0; i < first.count; i++)
		hashmap_insert(&by_id, &first.all[i].id, sizeof(u64))->value = &first.all[i];
	for (size_t i = 0; i < second.count; i++) {
		struct runtime_task *task = &second.all[i];
		const struct runtime_task *then = hashmap_get(&by_id, &task->id, sizeof(u64));

		if (!then || !stood_still(then, task))
			mark_running(task);
		*array_add(tasks->all, tasks->count) = *task;
	}
	hashmap_clear(&by_id, NULL);
	runtime_tasks_clear(&first);
	free(second.all);
	return whole;
}
