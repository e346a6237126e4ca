// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "util/alloc.h"
#include "util/color.h"
#include "util/escape.h"
#include "util/hashmap.h"
#include "view/parts.h"
#include "view/tasks.h"

#define TASKS_SHOWN 8

struct task_group {
	const struct runtime_task *first[TASKS_SHOWN];
	size_t count;
};

static u64 hash_words(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

/* The key is all that a group prints only once. */
static struct hashmap_entry *find_group(struct hashmap *groups, const struct runtime_task *task)
{
	u64 *key = xcalloc(5 + task->stack.nr_frames, sizeof(*key)), *at = key;
	struct hashmap_entry *entry;

	*at++ = task->pid;
	*at++ = hash_words(task->state);
	*at++ = hash_words(task->awaits);
	*at++ = task->stack.flags;
	*at++ = !task->awaited_id;
	for (size_t i = 0; i < task->stack.nr_frames; i++)
		*at++ = task->stack.frames[i].name;
	entry = hashmap_insert(groups, key, (at - key) * sizeof(*key));
	free(key);
	return entry;
}

static void print_task(FILE *out, const struct runtime_task *task, const struct hashmap *names)
{
	const char *awaited = hashmap_get(names, &task->awaited_id, sizeof(task->awaited_id));

	if (task->name)
		escape_print(out, task->name, ESCAPE_TERMINAL);
	else
		fprintf(out, "%" PRIu64, task->id);
	if (task->tid)
		fprintf(out, " (on thread %d)", task->tid);
	if (awaited) {
		fputs(" (awaits ", out);
		escape_print(out, awaited, ESCAPE_TERMINAL);
		fputc(')', out);
	}
}

static void print_group(FILE *out, const struct task_group *group, const struct hashmap *names)
{
	const struct runtime_task *first = group->first[0];

	fprintf(out, "\n%zu %s%s of process %d: ", group->count, first->kind,
		group->count > 1 ? "s" : "", first->pid);
	color_print_name(out, COLOR_BOLD, first->state);
	if (first->awaits) {
		fputs(", awaiting ", out);
		color_print_name(out, COLOR_YELLOW, first->awaits);
	}
	for (size_t i = 0; i < group->count && i < TASKS_SHOWN; i++) {
		fputs(i ? ", " : "\n  tasks    ", out);
		print_task(out, group->first[i], names);
	}
	if (group->count > TASKS_SHOWN)
		fprintf(out, " and %zu more", group->count - TASKS_SHOWN);
	fputc('\n', out);
	view_stack_text(out, &first->stack, true);
}

void view_tasks_text(FILE *out, const struct runtime_tasks *tasks)
{
	struct task_group *groups = xcalloc(tasks->count, sizeof(*groups));
	struct hashmap by_stack = { }, names = { };
	size_t nr_groups = 0;

	for (size_t i = 0; i < tasks->count; i++) {
		const struct runtime_task *task = &tasks->all[i];
		struct hashmap_entry *entry = find_group(&by_stack, task);
		struct task_group *group = entry->value ?: &groups[nr_groups++];

		entry->value = group;
		if (group->count < TASKS_SHOWN)
			group->first[group->count] = task;
		group->count++;
		if (task->name)
			hashmap_insert(&names, &task->id, sizeof(task->id))->value = task->name;
	}
	for (size_t i = 0; i < nr_groups; i++)
		print_group(out, &groups[i], &names);
	hashmap_clear(&by_stack, NULL);
	hashmap_clear(&names, NULL);
	free(groups);
}

static void print_frames_json(struct json *json, const struct stack *stack)
{
	json_begin_array(json, "runtime_frames");
	for (size_t i = 0; i < stack->nr_frames; i++) {
		const struct frame_name *name = frame_name_of(stack->frames[i].name);

		json_begin_object(json, NULL);
		json_string(json, "runtime", name->runtime);
		json_string(json, "function", name->function);
		if (name->source_file) {
			json_string(json, "source_file", name->source_file);
			json_uint(json, "line", name->line);
		}
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_task_json(struct json *json, const struct runtime_task *task)
{
	const char *flags[MAX_FLAG_NAMES];
	size_t nr_flags = flag_names(task->stack.flags, flags);

	json_begin_object(json, NULL);
	json_int(json, "pid", task->pid);
	json_uint(json, "id", task->id);
	json_string(json, "kind", task->kind);
	if (task->name)
		json_string(json, "name", task->name);
	json_string(json, "state", task->state);
	if (task->tid)
		json_int(json, "tid", task->tid);
	if (task->awaits)
		json_string(json, "awaits", task->awaits);
	if (task->awaited_id)
		json_uint(json, "awaited_id", task->awaited_id);
	json_begin_array(json, "flags");
	for (size_t i = 0; i < nr_flags; i++)
		json_string(json, NULL, flags[i]);
	json_end_array(json);
	print_frames_json(json, &task->stack);
	json_end_object(json);
}

void view_tasks_json(struct json *json, const struct runtime_tasks *tasks)
{
	if (!tasks->count)
		return;
	json_begin_array(json, "tasks");
	for (size_t i = 0; i < tasks->count; i++)
		print_task_json(json, &tasks->all[i]);
	json_end_array(json);
}
