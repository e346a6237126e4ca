// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "perfdata/internal.h"
#include "symbols/root.h"
#include "util/alloc.h"

static struct perfdata_process *new_process(struct tasks *tasks, pid_t pid)
{
	struct perfdata_process *process = xcalloc(1, sizeof(*process));

	process->space.pid = pid > 0 ? pid : 0;
	process->space.recorded_ns = tasks->recorded_ns;
	process->space.kernel = tasks->kernel;
	hashmap_insert(&tasks->processes, &pid, sizeof(pid))->value = process;
	return process;
}

static void free_task(struct tasks *tasks, struct perfdata_task *task)
{
	struct perfdata_process *process = task->process;

	if (!--process->refs) {
		/* The pid may name a newer process by now. */
		if (hashmap_get(&tasks->processes, &task->pid, sizeof(task->pid)) == process)
			hashmap_remove(&tasks->processes, &task->pid, sizeof(task->pid));
		space_clear(&process->space);
		space_clear(&process->before_exec);
		free(process);
	}
	free(task);
}

/* Replaces any task that had the tid. */
static struct perfdata_task *new_task(struct tasks *tasks, pid_t pid, pid_t tid)
{
	struct hashmap_entry *entry = hashmap_insert(&tasks->by_tid, &tid, sizeof(tid));
	struct perfdata_task *task = xcalloc(1, sizeof(*task));

	task->pid = pid;
	task->tid = tid;
	task->process = hashmap_get(&tasks->processes, &pid, sizeof(pid));
	if (!task->process)
		task->process = new_process(tasks, pid);
	task->process->refs++;
	if (entry->value)
		free_task(tasks, entry->value);
	entry->value = task;
	return task;
}

struct perfdata_task *tasks_get(struct tasks *tasks, pid_t pid, pid_t tid)
{
	struct perfdata_task *task = hashmap_get(&tasks->by_tid, &tid, sizeof(tid));

	if (task && (pid == -1 || task->pid == pid))
		return task;
	return new_task(tasks, pid == -1 ? tid : pid, tid);
}

static void tasks_fork(struct tasks *tasks, const struct task_event *fork)
{
	const struct perfdata_task *parent = NULL;
	char comm[PERFDATA_COMM_SIZE] = "";

	if (!fork->predates)
		parent = hashmap_get(&tasks->by_tid, &fork->parent_tid, sizeof(fork->parent_tid));
	if (parent)
		memcpy(comm, parent->comm, sizeof(comm));
	if (!fork->predates && fork->pid == fork->tid && fork->pid != fork->parent_pid) {
		struct perfdata_process *process = new_process(tasks, fork->pid);

		if (parent) {
			space_copy(&process->space, &parent->process->space);
			process->program = parent->process->program;
		}
	}
	memcpy(new_task(tasks, fork->pid, fork->tid)->comm, comm, sizeof(comm));
}

static void keep_space_before_exec(struct perfdata_process *process, u64 exec_ns)
{
	space_clear(&process->before_exec);
	process->before_exec = process->space;
	process->space.mappings = NULL;
	process->exec_ns = exec_ns;
}

static void tasks_rename(struct tasks *tasks, const struct task_event *event)
{
	struct perfdata_task *task = tasks_get(tasks, event->pid, event->tid);

	snprintf(task->comm, sizeof(task->comm), "%s", event->comm);
	if (event->kind == TASK_EXEC) {
		/* A thread that execs takes over the tid of the leader, which has exited. */
		task->exited = false;
		if (tasks->is_live)
			keep_space_before_exec(task->process, event->time_ns);
		space_clear(&task->process->space);
	}
}

/* The kernel records a path as the process sees it, so under a chroot it lacks a prefix. */
static bool is_program(const char *program, const char *path)
{
	const char *found = strstr(program, path), *rest = found ? found + strlen(path) : NULL;

	return rest && (!*rest || !strcmp(rest, DELETED_SUFFIX));
}

/*
 * Whether the recorded pid still runs the same program, so that files may be looked up in its
 * root. The pid may have been reused, or the recording may be of another machine.
 */
static bool is_still_running(const struct address_space *space, const char *new_path)
{
	char link[32], program[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", space->pid);
	if (readlink(link, program, sizeof(program) - 1) < 0)
		return false;
	for (size_t i = 0; i < space->nr_mappings; i++)
		if (space->mappings[i].dso && is_program(program, dso_path(space->mappings[i].dso)))
			return true;
	return is_program(program, new_path);
}

/* A 64-bit vDSO is read from our own memory, and a 32-bit one from the process's. */
static bool may_ask_process(const struct tasks *tasks, const struct address_space *space,
			    const char *path, u64 start)
{
	if (path[0] != '/' && start > UINT32_MAX)
		return tasks->of_running_kernel;
	return is_still_running(space, path);
}

static struct dso *identify_file(const struct tasks *tasks, const struct address_space *space,
				 struct dso_id *file)
{
	const struct dso_id *listed = tasks_build_id(tasks, file->path);
	struct dso *dso;

	if (!file->build_id_size && listed) {
		memcpy(file->build_id, listed->build_id, sizeof(file->build_id));
		file->build_id_size = listed->build_id_size;
	}
	if (tasks->is_live || may_ask_process(tasks, space, file->path, file->map_start))
		file->pid = space->pid;
	file->recorded_ns = tasks->recorded_ns;
	root_forget(file->pid);
	dso = tasks->is_live ? dso_get_current(file) : dso_get(file);
	root_forget(file->pid);
	return dso;
}

/*
 * Anonymous memory over a file's code is that code on huge pages, or new code where a library
 * was unloaded. If the memory is gone, only the program itself is sure, as it is never unloaded.
 */
static struct mapping restore_moved_code(const struct tasks *tasks,
					 const struct perfdata_process *process,
					 struct mapping anonymous)
{
	const struct mapping *old = space_find(&process->space, anonymous.start) ?:
				    space_find(&process->space, anonymous.end - 1);
	enum code_match match = CODE_UNREADABLE;
	struct mapping moved = anonymous;

	if (!old || !old->dso || tasks->is_own_recording)
		return anonymous;
	if (tasks->is_live)
		match = find_moved_code(process->space.pid, old, &moved);
	if (match == CODE_DIFFERS || (match == CODE_UNREADABLE && old->dso != process->program))
		return anonymous;
	return *old;
}

struct mapping tasks_identify(struct tasks *tasks, const struct perfdata_mmap_body *map,
			      struct dso_id *file)
{
	struct mapping mapping = { map->start, map->start + map->size, map->offset, NULL };
	struct perfdata_process *process;

	if (mapping.end <= mapping.start)
		return mapping;
	process = tasks_get(tasks, (pid_t)map->pid, (pid_t)map->tid)->process;
	file->map_start = mapping.start;
	file->map_end = mapping.end;
	if (!path_is_anonymous(file->path))
		mapping.dso = identify_file(tasks, &process->space, file);
	if (!mapping.dso || (tasks->is_live && mapping_may_be_generated(&mapping)))
		return restore_moved_code(tasks, process, mapping);
	return mapping;
}

static void tasks_map(struct tasks *tasks, const struct task_event *event)
{
	struct perfdata_process *process = tasks_get(tasks, event->pid, event->tid)->process;

	if (!process->space.nr_mappings)
		process->program = event->mapping.dso;
	space_map(&process->space, &event->mapping);
}

static void tasks_exit(struct tasks *tasks, pid_t pid, pid_t tid)
{
	pid_t *oldest = &tasks->exited[tasks->nr_exits++ % TASKS_KEPT_AFTER_EXIT];
	struct perfdata_task *task = hashmap_get(&tasks->by_tid, oldest, sizeof(*oldest));

	if (task && task->exited && !tasks->keep_exited)
		free_task(tasks, hashmap_remove(&tasks->by_tid, oldest, sizeof(*oldest)));
	*oldest = tid;
	tasks_get(tasks, pid, tid)->exited = true;
}

void tasks_apply(struct tasks *tasks, const struct task_event *event)
{
	/* perf reports an exit in the exec of a setuid program, which then goes on to map it. */
	if (event->kind == TASK_MAP)
		tasks_get(tasks, event->pid, event->tid)->exited = false;
	if (event->kind == TASK_FORK)
		tasks_fork(tasks, event);
	else if (event->kind == TASK_EXIT)
		tasks_exit(tasks, event->pid, event->tid);
	else if (event->kind == TASK_MAP)
		tasks_map(tasks, event);
	else
		tasks_rename(tasks, event);
}

bool perfdata_has_process(const struct perfdata *data, pid_t pid)
{
	return hashmap_get(&data->tasks.processes, &pid, sizeof(pid));
}

void perfdata_describe_tasks(const struct perfdata *data, struct block_sink *sink)
{
	struct hashmap described = { };
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&data->tasks.by_tid, &at));) {
		const struct perfdata_task *task = entry->value;
		const struct address_space *space = &task->process->space;
		struct task_event event = { TASK_RENAME, task->pid, task->tid, .comm = task->comm };
		size_t before = described.count;

		if (task->exited)
			continue;
		sink->task(sink, &event);
		hashmap_insert(&described, &task->pid, sizeof(task->pid));
		for (size_t i = 0; described.count > before && i < space->nr_mappings; i++)
			sink->task(sink, &(struct task_event){
				TASK_MAP, task->pid, task->tid, .mapping = space->mappings[i],
			});
	}
	hashmap_clear(&described, NULL);
}

void tasks_set_build_id(struct tasks *tasks, const char *path, const u8 *id, size_t size)
{
	struct dso_id *file = hashmap_get_or_new(&tasks->build_ids, path, strlen(path),
						 sizeof(*file));

	file->build_id_size = min_u64(size, BUILD_ID_MAX);
	memcpy(file->build_id, id, file->build_id_size);
}

const struct dso_id *tasks_build_id(const struct tasks *tasks, const char *path)
{
	return hashmap_get(&tasks->build_ids, path, strlen(path));
}

void tasks_free(struct tasks *tasks)
{
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&tasks->by_tid, &at));)
		free_task(tasks, entry->value);
	hashmap_clear(&tasks->by_tid, NULL);
	hashmap_clear(&tasks->processes, NULL);
	hashmap_clear(&tasks->build_ids, free);
}
