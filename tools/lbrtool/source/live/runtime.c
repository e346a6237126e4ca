// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "host/killable.h"
#include "source/live/runtime.h"
#include "stack/runtime/runtime.h"
#include "util/alloc.h"

/* A thread as it was asked about, and the lock that it waited for then. */
struct lock_waiter {
	struct runtime_thread thread;
	struct runtime_lock lock;
};

struct live_runtime {
	struct runtime_process reader;
	bool opened;
	bool is_nested;			/* in another pid namespace */
	struct hashmap files_seen;	/* until it is opened */
	struct hashmap lock_waiters;	/* by tid */
};

static ssize_t read_memory(void *context, u64 address, void *data, size_t size)
{
	struct live_process *process = context;
	ssize_t count = -ETIMEDOUT;

	if (process->parts & PROBE_MEMORY)
		count = killable_read_memory(process->living_tid, data, size, address);
	if (count == -ETIMEDOUT)
		process->parts &= ~PROBE_MEMORY;
	return count;
}

/* The maps can hang. A stack that did without them needs them only if it is in a runtime. */
static bool may_have_runtime(struct live_runtime *runtime, const struct live_thread *thread)
{
	struct stack user = stack_user_part(&thread->result->stack);

	if (thread->process->maps_read || thread->probe->state == 'R')
		return true;
	for (size_t i = 0; i < user.nr_frames; i++) {
		struct dso *file = user.frames[i].dso;
		struct hashmap_entry *seen = hashmap_insert(&runtime->files_seen, &file,
							    sizeof(struct dso *));

		if (!seen->value && runtime_in(file))
			return true;
		seen->value = seen;
	}
	return false;
}

static void open_runtime(struct live_runtime *runtime, struct live_thread *thread)
{
	struct live_process *process = thread->process;

	runtime->opened = true;
	runtime->reader.memory = (struct remote){ .read = read_memory, .context = process };
	runtime->reader.space = process_maps(process);
	if (runtime->reader.space)
		runtime_open(&runtime->reader);
	if (runtime->reader.runtime)
		runtime->is_nested = proc_inner_tid(process->pid) != process->pid;
}

static struct runtime_thread describe(const struct live_runtime *runtime,
				      const struct live_thread *thread)
{
	const struct wait *wait = thread->result->wait;
	const struct probe *probe = thread->probe;
	struct runtime_thread described = {
		.tid = runtime->is_nested ? proc_inner_tid(probe->tid) : probe->tid,
	};

	if (probe->registers_error)
		return described;
	registers_set(&described.registers, REGISTER_IP, probe->ip);
	registers_set(&described.registers, REGISTER_SP, probe->sp);
	if (wait && wait->syscall && !strcmp(wait->syscall, "futex"))
		described.futex = wait->args[0];
	return described;
}

static bool find_lock(struct runtime_process *reader, struct lock_waiter *waiter)
{
	remote_begin(&reader->memory, RUNTIME_LIST_READS);
	return waiter->thread.futex && reader->runtime->find_lock &&
	       reader->runtime->find_lock(reader, &waiter->thread, &waiter->lock);
}

static void add_lock(struct live_runtime *runtime, struct live_thread *thread,
		     struct lock_waiter *waiter)
{
	struct wait *wait = thread->result->wait;
	pid_t holder;

	if (!wait || wait->nr_holders || !find_lock(&runtime->reader, waiter))
		return;
	wait->resource = (struct resource){
		RESOURCE_RUNTIME_LOCK, waiter->lock.address, .path = waiter->lock.words,
	};
	wait->has_timeout &= waiter->lock.may_time_out;
	holder = process_find_thread(thread->process, waiter->lock.owner);
	if (holder)
		*array_add(wait->holders, wait->nr_holders) = (struct holder){ .id = holder };
	memcpy(hashmap_get_or_new(&runtime->lock_waiters, &thread->probe->tid, sizeof(pid_t),
				  sizeof(*waiter)), waiter, sizeof(*waiter));
}

bool thread_read_runtime(struct live_thread *thread)
{
	struct live_process *process = thread->process;
	struct lock_waiter waiter = { };
	struct runtime_process *reader;
	struct live_runtime *runtime;

	if (thread->probe->registers_error && thread->probe->registers_error != -EBUSY)
		return false;
	process->runtime = process->runtime ?: xcalloc(1, sizeof(*runtime));
	runtime = process->runtime;
	reader = &runtime->reader;
	if (!runtime->opened && may_have_runtime(runtime, thread))
		open_runtime(runtime, thread);
	if (!reader->runtime)
		return false;

	waiter.thread = describe(runtime, thread);
	remote_begin(&reader->memory, RUNTIME_LIST_READS);
	if (reader->runtime->thread_name)
		thread->result->name = reader->runtime->thread_name(reader, waiter.thread.tid);
	remote_begin(&reader->memory, RUNTIME_STACK_READS);
	if (reader->runtime->add_frames)
		reader->runtime->add_frames(reader, &waiter.thread, &thread->result->stack);
	add_lock(runtime, thread, &waiter);
	return !thread->probe->registers_error;
}

void process_forget_runtime(struct live_process *process)
{
	if (process->runtime)
		runtime_forget(&process->runtime->reader);
}

/* A runtime's waiters wake to try again, so only the lock can tell whether the wait lasted. */
static void confirm_lock(struct live_runtime *runtime, struct thread *thread)
{
	const struct lock_waiter *then = hashmap_get(&runtime->lock_waiters, &thread->tid,
						     sizeof(thread->tid));
	struct lock_waiter now;

	if (!then || !thread->wait || thread->wait->resource.kind != RESOURCE_RUNTIME_LOCK)
		return;
	now = (struct lock_waiter){ .thread = then->thread };
	thread->wait->lasted = find_lock(&runtime->reader, &now) &&
			       now.lock.address == then->lock.address &&
			       now.lock.owner == then->lock.owner &&
			       now.lock.handovers == then->lock.handovers;
	free(now.lock.words);
}

static bool add_tasks(struct live_process *process, struct runtime_process *reader)
{
	struct runtime_tasks *tasks = &process->snapshot->tasks;
	size_t first = tasks->count;
	bool whole = runtime_list_tasks(reader, tasks);

	for (struct runtime_task *task; first < tasks->count; first++) {
		task = &tasks->all[first];
		task->pid = process->pid;
		task->tid = task->tid ? process_find_thread(process, task->tid) : 0;
	}
	return whole;
}

static void add_note(struct thread *thread, const char *note)
{
	text_append(&thread->note, "%s%s", thread->note ? "; " : "", note);
}

void process_finish_runtime(struct live_process *process, bool list_tasks)
{
	struct live_runtime *runtime = process->runtime;
	struct snapshot *snapshot = process->snapshot;
	size_t first = snapshot->nr_threads;

	if (!runtime)
		return;
	runtime_forget(&runtime->reader);
	while (first && snapshot->threads[first - 1].pid == process->pid)
		confirm_lock(runtime, &snapshot->threads[--first]);
	if (list_tasks && first < snapshot->nr_threads && !add_tasks(process, &runtime->reader))
		add_note(&snapshot->threads[first], "some of its tasks could not be read");
	if (runtime->reader.refusal && first < snapshot->nr_threads)
		add_note(&snapshot->threads[first], runtime->reader.refusal);
	runtime_close(&runtime->reader);
	hashmap_clear(&runtime->files_seen, NULL);
	hashmap_clear(&runtime->lock_waiters, free);
	free(runtime);
	process->runtime = NULL;
}
