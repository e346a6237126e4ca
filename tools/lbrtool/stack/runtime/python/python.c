// SPDX-License-Identifier: GPL-2.0
/* CPython's threads, their names, and the global interpreter lock (GIL). */
#include <pthread.h>

#include "stack/runtime/python/python.h"
#include "symbols/contents.h"

#define MAX_STATES_OF_THREAD	8
#define GIL_SIZE \
	(sizeof(struct python_gil) + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)))

/* A thread has a state in each interpreter that it has entered. */
struct python_thread {
	u64 states[MAX_STATES_OF_THREAD];
	size_t nr_states;
};

/* The start of struct _gil_runtime_state. A free-threaded build has one more word in front. */
struct python_gil {
	u64 interval;
	u64 last_holder;
	s32 locked;
	u64 handovers;
};

static bool is_in(struct dso *file)
{
	return dso_variable(file, "_PyRuntime") || dso_variable(file, "_PyThreadState_Current");
}

static void open_python(struct runtime_process *process)
{
	struct python *python = xcalloc(1, sizeof(*python));

	python->process = process;
	python->memory = &process->memory;
	process->reader = python;
	process->refusal = python_find_layout(python);
}

static void close_python(void *reader)
{
	struct python *python = reader;

	hashmap_clear(&python->threads, free);
	hashmap_clear(&python->names, free);
	hashmap_clear(&python->places, NULL);
	hashmap_clear(&python->sampled, free);
	free(python);
}

static pid_t tid_of(struct python *python, u64 state)
{
	u64 pthread = python_member(python, state, TSTATE_PTHREAD);
	pid_t tid;

	if (python->minor >= 11)
		return (pid_t)python_member(python, state, TSTATE_TID);
	/* A state can outlive its thread. */
	remote_try(python->memory, pthread + PTHREAD_TID, &tid, sizeof(tid));
	return tid;
}

static void add_state(struct python *python, u64 state)
{
	pid_t tid = tid_of(python, state);
	struct python_thread *thread = hashmap_get_or_new(&python->threads, &tid, sizeof(tid),
							  sizeof(*thread));

	for (size_t i = 0; i < thread->nr_states; i++)
		remote_expect(python->memory, thread->states[i] != state);
	if (!python->memory->failed && thread->nr_states < MAX_STATES_OF_THREAD)
		thread->states[thread->nr_states++] = state;
}

static void add_names(struct python *python, u64 interp)
{
	u64 active = python_global(python, interp, "threading", "_active"), key, thread;
	struct python_items items = python_dict_items(python, active);

	while (python_next_item(python, &items, &key, &thread)) {
		char *name = python_string(python, python_attribute(python, thread, "_name"));
		u64 pthread = python_integer(python, key);

		free(hashmap_remove(&python->names, &pthread, sizeof(pthread)));
		if (python->memory->failed)
			free(name);
		else
			hashmap_insert(&python->names, &pthread, sizeof(pthread))->value = name;
	}
}

/* It is a walk of its own: a thread that ends meanwhile must not spoil the caller's. */
static void list_threads(struct python *python)
{
	u64 first = python_member(python, python->runtime, RUNTIME_INTERPRETERS);
	u64 allowance = python->memory->allowance;

	python->threads_epoch = python->process->epoch + 1;
	hashmap_clear(&python->threads, free);
	hashmap_clear(&python->names, free);
	remote_begin(python->memory, RUNTIME_LIST_READS);
	for (struct python_walk interp = { python, first, .link = INTERP_NEXT };
	     python_step(&interp);) {
		u64 newest = python_member(python, interp.item, INTERP_THREADS);

		for (struct python_walk state = { python, newest, .link = TSTATE_NEXT };
		     python_step(&state);)
			if (remote_expect(python->memory, interp.item ==
					  python_member(python, state.item, TSTATE_INTERP)))
				add_state(python, state.item);
	}
	for (struct python_walk interp = { python, first, .link = INTERP_NEXT };
	     python_step(&interp);)
		add_names(python, interp.item);
	remote_begin(python->memory, allowance);
}

static const struct python_thread *listed_thread(struct python *python, pid_t tid)
{
	const struct python_thread *thread = hashmap_get(&python->threads, &tid, sizeof(tid));

	for (size_t i = 0; thread && i < thread->nr_states; i++)
		if (tid_of(python, thread->states[i]) != tid)
			return NULL;
	return thread && thread->nr_states ? thread : NULL;
}

static const struct python_thread *find_thread(struct python *python, pid_t tid)
{
	if (!listed_thread(python, tid) && python->threads_epoch <= python->process->epoch)
		list_threads(python);
	return listed_thread(python, tid);
}

static void add_frames(struct runtime_process *process, const struct runtime_thread *thread,
		       struct stack *stack)
{
	const struct python_thread *found = find_thread(process->reader, thread->tid);

	if (found && thread->registers.known)
		python_add_frames(process->reader, found->states, found->nr_states, stack);
	else if (found)
		python_add_lasting_frames(process->reader, found->states, found->nr_states, stack);
}

static char *thread_name(struct runtime_process *process, pid_t tid)
{
	struct python *python = process->reader;
	const struct python_thread *thread = find_thread(python, tid);
	u64 pthread = thread ? python_member(python, thread->states[0], TSTATE_PTHREAD) : 0;
	const char *name = hashmap_get(&python->names, &pthread, sizeof(pthread));

	return name ? xstrdup(name) : NULL;
}

static u64 gil_of(struct python *python, u64 state)
{
	if (python->minor <= 11)
		return python->runtime + python->offsets[RUNTIME_GIL];
	return python_member(python, python_member(python, state, TSTATE_INTERP), INTERP_GIL) +
	       (python->free_threaded ? sizeof(u64) : 0);
}

static bool find_lock(struct runtime_process *process, const struct runtime_thread *thread,
		      struct runtime_lock *lock)
{
	struct python *python = process->reader;
	const struct python_thread *found = find_thread(python, thread->tid);
	struct python_gil gil;

	for (size_t i = 0; found && i < found->nr_states; i++) {
		lock->address = gil_of(python, found->states[i]);
		if (thread->futex - lock->address >= GIL_SIZE)
			continue;
		remote_read(python->memory, lock->address, &gil, sizeof(gil));
		lock->owner = gil.locked > 0 ? tid_of(python, gil.last_holder) : 0;
		/* A thread that lets the GIL go waits within it for the next one to take it. */
		lock->owner = lock->owner == thread->tid ? 0 : lock->owner;
		lock->handovers = gil.handovers;
		lock->words = xstrdup("the GIL");
		return true;
	}
	return false;
}

const struct runtime python_runtime = {
	.is_in		= is_in,
	.open		= open_python,
	.close		= close_python,
	.add_frames	= add_frames,
	.thread_name	= thread_name,
	.find_lock	= find_lock,
	.list_tasks	= python_list_tasks,
};
