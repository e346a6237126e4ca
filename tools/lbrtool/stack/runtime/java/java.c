// SPDX-License-Identifier: GPL-2.0
/* HotSpot's threads, their names, and the owners of the locks that they wait for. */
#include <inttypes.h>

#include "stack/runtime/java/java.h"
#include "symbols/contents.h"

#define THREAD		"java.lang.Thread"
#define OWNABLE		"java.util.concurrent.locks.AbstractOwnableSynchronizer"
#define MAX_THREADS	BIT(20)
/* In a Thread's status: it has to take a monitor, whether it waited in that one or not. */
#define STATUS_ENTERING	0x400

static bool is_in(struct dso *file)
{
	return dso_variable(file, "gHotSpotVMStructs");
}

static void open_java(struct runtime_process *process)
{
	struct java *java = xcalloc(1, sizeof(*java));

	java->process = process;
	java->memory = &process->memory;
	process->reader = java;
	process->refusal = java_find_layout(java);
}

static void close_java(void *reader)
{
	struct java *java = reader;

	hashmap_clear(&java->threads, NULL);
	hashmap_clear(&java->names, NULL);
	hashmap_clear(&java->members, free);
	free(java);
}

/* The thread may have ended, and its memory be gone. */
static pid_t tid_of(struct java *java, u64 thread)
{
	u64 os_thread;
	pid_t tid;

	remote_try(java->memory, thread + java->fields[JTHREAD_OS_THREAD], &os_thread, sizeof(u64));
	remote_try(java->memory, os_thread + java->fields[OS_THREAD_TID], &tid, sizeof(tid));
	return tid;
}

/* At most once in an epoch. It is a walk of its own, so that it cannot spoil the caller's. */
static void list_threads(struct java *java)
{
	u64 allowance = java->memory->allowance, list, array, count;

	if (java->threads_epoch > java->process->epoch || java->memory->failed)
		return;
	java->threads_epoch = java->process->epoch + 1;
	hashmap_clear(&java->threads, NULL);
	remote_begin(java->memory, RUNTIME_LIST_READS);
	list = java_member(java, 0, VM_THREAD_LIST);
	array = java_member(java, list, THREADS_ARRAY);
	count = min_u64(java_u32(java, list, THREADS_LENGTH), MAX_THREADS);
	for (u64 i = 0; i < count && !java->memory->failed; i++) {
		u64 thread = remote_u64(java->memory, array + i * sizeof(u64));
		pid_t tid = tid_of(java, thread);

		hashmap_insert(&java->threads, &tid, sizeof(tid))->value = (void *)thread;
	}
	remote_begin(java->memory, allowance);
}

static u64 listed_thread(struct java *java, pid_t tid)
{
	u64 thread = (uintptr_t)hashmap_get(&java->threads, &tid, sizeof(tid));

	return thread && tid && tid_of(java, thread) == tid ? thread : 0;
}

static u64 find_thread(struct java *java, pid_t tid)
{
	if (!listed_thread(java, tid))
		list_threads(java);
	return listed_thread(java, tid);
}

static void add_frames(struct runtime_process *process, const struct runtime_thread *thread,
		       struct stack *stack)
{
	u64 found = thread->registers.known ? find_thread(process->reader, thread->tid) : 0;

	if (found)
		java_add_frames(process->reader, found, stack);
}

static u64 thread_of_object(struct java *java, u64 object)
{
	return java_number(java, object, THREAD, "eetop", sizeof(u64));
}

static u64 object_of_thread(struct java *java, u64 thread)
{
	u64 object = thread ? java_resolve(java, java_member(java, thread, JTHREAD_OBJECT)) : 0;

	return thread_of_object(java, object) == thread ? object : 0;
}

static char *thread_name(struct runtime_process *process, pid_t tid)
{
	struct java *java = process->reader;
	u64 object = object_of_thread(java, find_thread(java, tid));
	char *name = java_string(java, java_reference(java, object, THREAD, "name"));

	if (!java->memory->failed)
		return name;
	free(name);
	return NULL;
}

/* @mark is a JavaThread. Or it is an address in one's stack, where that took a lock cheaply. */
static pid_t find_owner(struct java *java, u64 mark)
{
	const struct hashmap_entry *entry;

	if (!mark)
		return 0;
	list_threads(java);
	for (size_t at = 0; (entry = hashmap_next(&java->threads, &at));) {
		u64 thread = (uintptr_t)entry->value;

		if (mark == thread || java_member(java, thread, JTHREAD_STACK_BASE) - mark - 1 <
				      java_member(java, thread, JTHREAD_STACK_SIZE))
			return tid_of(java, thread);
	}
	return 0;
}

static u32 status_of(struct java *java, u64 object)
{
	if (java->version < 21)
		return java_number(java, object, THREAD, "threadStatus", sizeof(u32));
	return java_number(java, java_reference(java, object, THREAD, "holder"),
			   THREAD "$FieldHolder", "threadStatus", sizeof(u32));
}

/* A thread that has been notified still counts as waiting, until it has the monitor again. */
static u64 wanted_monitor(struct java *java, u64 thread)
{
	u64 waiting = java_member(java, thread, JTHREAD_WAITING);

	if (waiting && status_of(java, object_of_thread(java, thread)) & STATUS_ENTERING)
		return waiting;
	return java_member(java, thread, JTHREAD_ENTERING);
}

static char *describe_lock(struct java *java, const char *kind, u64 address, u64 object)
{
	char *words = xasprintf("%s 0x%" PRIx64, kind, address), *class;

	if (object) {
		class = java_class_name(java, java_class_of(java, object));
		text_append(&words, " (a %s)", class);
		free(class);
	}
	return words;
}

static bool find_lock(struct runtime_process *process, const struct runtime_thread *thread,
		      struct runtime_lock *lock)
{
	struct java *java = process->reader;
	u64 found = find_thread(java, thread->tid), object, owner;
	u64 monitor = found ? wanted_monitor(java, found) : 0;

	if (monitor) {
		object = java_resolve(java, java_member(java, monitor, MONITOR_OBJECT));
		owner = java_member(java, monitor, MONITOR_OWNER);
	} else {
		object = java_reference(java, object_of_thread(java, found), THREAD, "parkBlocker");
		owner = thread_of_object(java, java_reference(java, object, OWNABLE,
							      "exclusiveOwnerThread"));
		if (!owner)
			return false;
	}
	lock->address = monitor ?: object;
	lock->owner = find_owner(java, owner);
	/* A thread can be stopped for the collector just after it has got its monitor. */
	if (monitor && lock->owner == thread->tid)
		lock->owner = 0;
	lock->may_time_out = !monitor;
	lock->words = describe_lock(java, monitor ? "monitor" : "lock", lock->address, object);
	if (!java->memory->failed)
		return true;
	free(lock->words);
	lock->words = NULL;
	return false;
}

const struct runtime java_runtime = {
	.is_in		= is_in,
	.open		= open_java,
	.close		= close_java,
	.add_frames	= add_frames,
	.thread_name	= thread_name,
	.find_lock	= find_lock,
};
