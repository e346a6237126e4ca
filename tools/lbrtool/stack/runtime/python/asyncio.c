// SPDX-License-Identifier: GPL-2.0
/* The asyncio tasks that are suspended, with their chains of coroutines. */
#include <inttypes.h>

#include "stack/runtime/python/python.h"
#include "symbols/contents.h"

#define WORD			sizeof(u64)
#define TASK_TYPE		"_asyncio.Task"
#define MAX_BASE_TYPES		32
#define MAX_TASK_WORDS		24
#define SET_MASK		16
#define SET_TABLE		24

/* The section .AsyncioDebug, from 3.14 on. */
struct asyncio_offsets {
	u64 task_size, task_name, awaited_by, is_task, awaited_by_is_set, coroutine, node;
	u64 interp_size, interp_tasks;
	u64 state_size, running_loop, running_task, state_tasks;
};

/* Three members that follow each other in the task of every version. */
struct task_members {
	u64 awaited;
	u64 coroutine;
	u64 name;
};

struct task_lister {
	struct python *python;
	struct runtime_tasks *tasks;
	struct hashmap seen;
};

static bool is_task(struct python *python, u64 object)
{
	u64 type = python_type(python, object);
	bool found = false;

	for (int depth = 0; type && !found && depth < MAX_BASE_TYPES; depth++) {
		char *name = python_type_name(python, type);

		found = !strcmp(name, TASK_TYPE);
		free(name);
		type = python_word(python, type, TYPE_BASE);
	}
	return found;
}

/* For a word that may be no pointer. */
static bool is_coroutine(struct python *python, u64 word)
{
	u64 type, name;

	return remote_try(python->memory, word + python->header - WORD, &type, WORD) &&
	       remote_try(python->memory, type + python->header + TYPE_NAME, &name, WORD) &&
	       remote_try(python->memory, name, &name, 1) && python_is(python, word, "coroutine");
}

/* No header describes a task. But its coroutine is the only one among its members. */
static bool read_members(struct python *python, u64 task, struct task_members *members)
{
	u64 size = python_word(python, python_type(python, task), TYPE_BASIC_SIZE);

	size = min_u64(size, MAX_TASK_WORDS * WORD);
	for (u64 at = python->header; at + sizeof(*members) <= size; at += WORD)
		if (remote_read(python->memory, task + at, members, sizeof(*members)) &&
		    is_coroutine(python, members->coroutine))
			return true;
	return false;
}

/* What a suspended coroutine awaits is on top of its frame's stack of values. */
static u64 awaited_by_frame(struct python *python, u64 frame)
{
	u64 values = frame + python->offsets[PYFRAME_VALUES];
	u64 top = python_member(python, frame, PYFRAME_TOP);

	if (python->minor == 10)
		values = remote_u64(python->memory, values);
	if (python->minor >= 10 && python->minor <= 13)
		top = values + (u32)top * WORD;
	/* 3.15 keeps one more value above it. */
	return python_untag(remote_u64(python->memory, top - (python->minor >= 15 ? 2 : 1) * WORD));
}

static struct stack read_coroutines(struct python *python, u64 object)
{
	struct stack outermost_first = { }, stack = { };

	for (size_t depth = 0; remote_expect(python->memory, depth < RUNTIME_MAX_FRAMES); depth++) {
		u64 frame = object + python->header + python->offsets[GENERATOR_FRAME];
		bool awaits = python_is(python, object, "coroutine");

		if (!awaits && !python_is(python, object, "generator"))
			break;
		if (python->minor <= 10)
			frame = remote_u64(python->memory, frame);
		python_add_frame(python, frame, &outermost_first);
		/* A generator may be at a plain yield, with anything on its stack. */
		object = awaits ? awaited_by_frame(python, frame) : 0;
	}
	for (size_t i = outermost_first.nr_frames; i--;)
		stack_add(&stack, outermost_first.frames[i]);
	stack_clear(&outermost_first);
	return stack;
}

static void add_task(struct task_lister *lister, u64 object)
{
	struct runtime_task task = { .id = object, .kind = "asyncio task" };
	struct python *python = lister->python;
	struct task_members members;

	if (!is_task(python, object) || !read_members(python, object, &members) || !members.awaited)
		return;
	/* From 3.12 on, a task that was given no name has only its number. */
	task.name = python_string(python, members.name) ?:
		    xasprintf("Task-%" PRIu64, python_integer(python, members.name));
	task.state = xstrdup("suspended");
	task.awaits = python_type_name(python, python_type(python, members.awaited));
	task.awaited_id = is_task(python, members.awaited) ? members.awaited : 0;
	task.stack = read_coroutines(python, members.coroutine);
	if (python->memory->failed)
		runtime_task_clear(&task);
	else
		*array_add(lister->tasks->all, lister->tasks->count) = task;
}

/* Each task is a walk of its own, so that one that ends meanwhile spoils no other. */
static void visit_task(struct task_lister *lister, u64 object)
{
	struct hashmap_entry *seen = hashmap_insert(&lister->seen, &object, sizeof(object));
	struct remote *memory = lister->python->memory;

	if (seen->value || memory->failed)
		return;
	seen->value = seen;
	add_task(lister, object);
	remote_begin(memory, memory->allowance);
}

/* Up to 3.13 the tasks are in a WeakSet. */
static void add_weak_set(struct task_lister *lister, u64 interp)
{
	struct python *python = lister->python;
	const char *name = python->minor <= 11 ? "_all_tasks" : "_scheduled_tasks";
	u64 set = python_attribute(python, python_global(python, interp, "asyncio.tasks", name),
				   "data");
	u64 table, size;

	if (!python_is(python, set, "set"))
		return;
	table = python_word(python, set, SET_TABLE);
	size = python_word(python, set, SET_MASK) + 1;
	for (u64 i = 0; i < size && !python->memory->failed; i++) {
		u64 reference = remote_u64(python->memory, table + 2 * WORD * i);
		u64 hash = remote_u64(python->memory, table + 2 * WORD * i + WORD);

		/* A removed entry has this hash. */
		if (reference && hash != UINT64_MAX)
			visit_task(lister, python_word(python, reference, 0));
	}
}

static void add_list(struct task_lister *lister, u64 head, u64 node_offset)
{
	struct remote *memory = lister->python->memory;

	for (u64 node = remote_u64(memory, head), walk[2] = { };
	     node != head && remote_follow(memory, node, walk); node = remote_u64(memory, node))
		visit_task(lister, node - node_offset);
}

/* The module _asyncio is a file of its own, or built in. */
static bool find_offsets(const struct runtime_process *process, struct asyncio_offsets *offsets)
{
	struct dso *file = process->file;
	struct bytes section;
	u64 vaddr;

	for (size_t i = 0; i < process->space->nr_mappings; i++) {
		struct dso *mapped = process->space->mappings[i].dso;

		if (mapped && strstr(dso_path(mapped), "/_asyncio.cpython-"))
			file = mapped;
	}
	section = dso_section(file, ".AsyncioDebug", &vaddr);
	bytes_copy(&section, offsets, sizeof(*offsets));
	return !section.overrun;
}

static void add_lists(struct task_lister *lister, u64 interp)
{
	struct python *python = lister->python;
	u64 newest = python_member(python, interp, INTERP_THREADS);
	struct asyncio_offsets offsets;

	if (!find_offsets(python->process, &offsets))
		return;
	add_list(lister, interp + offsets.interp_tasks, offsets.node);
	for (struct python_walk state = { python, newest, .link = TSTATE_NEXT };
	     python_step(&state);)
		add_list(lister, state.item + offsets.state_tasks, offsets.node);
}

void python_list_tasks(struct runtime_process *process, struct runtime_tasks *tasks)
{
	struct python *python = process->reader;
	struct task_lister lister = { .python = python, .tasks = tasks };
	u64 first = python_member(python, python->runtime, RUNTIME_INTERPRETERS);

	for (struct python_walk interp = { python, first, .link = INTERP_NEXT };
	     python_step(&interp);) {
		if (python->minor <= 13)
			add_weak_set(&lister, interp.item);
		else
			add_lists(&lister, interp.item);
	}
	hashmap_clear(&lister.seen, NULL);
}
