// SPDX-License-Identifier: GPL-2.0
/*
 * The frames of Python, Java and Node are in the process's memory, and no collector copies
 * that. But a thread that stays blocked holds still. So the recorder looks at the threads of
 * such processes now and then, and reads those that have not run since its last look, as show
 * does. A reading replaces the user frames of the block in which it was made.
 */
#include <string.h>

#include "source/collect/copies.h"
#include "source/collect/internal.h"
#include "source/live/process.h"
#include "stack/runtime/runtime.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/file.h"

/* The pause after a look is this many times what the look took, within these bounds. */
#define PAUSE_FACTOR		10
#define LONGEST_PAUSE_NS	NSEC_PER_SEC
/* Of one process in one look, so that the collector's buffers do not fill meanwhile. */
#define MAX_THREADS_READ	256
/* A collector may pass a block on late, or never. */
#define MAX_READINGS		32
#define KEEP_ENDED_NS		(5 * NSEC_PER_SEC)

struct block_reading {
	u64 time_ns;
	struct packed_stack *stack;	/* without kernel frames */
};

struct watched_thread {
	u64 seen_ns;
	u64 runs;		/* thread_runs() then */
	bool is_read;		/* since it last ran */
	struct block_reading readings[MAX_READINGS];	/* oldest first */
	size_t nr_readings;
};

static void drop_readings(struct watched_thread *thread, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(thread->readings[i].stack);
	thread->nr_readings -= count;
	memmove(thread->readings, thread->readings + count,
		thread->nr_readings * sizeof(*thread->readings));
}

static void free_thread(void *value)
{
	struct watched_thread *thread = value;

	drop_readings(thread, thread->nr_readings);
	free(thread);
}

static bool has_own_frames(struct long_blocks *watch, struct dso *file)
{
	bool *known = hashmap_get(&watch->files, &file, sizeof(struct dso *));
	const struct runtime *runtime;

	if (!known) {
		runtime = runtime_in(file);
		known = hashmap_get_or_new(&watch->files, &file, sizeof(struct dso *),
					   sizeof(*known));
		*known = runtime && !runtime->is_compiled;
	}
	return *known;
}

void long_blocks_note_event(struct recorder *recorder, const struct task_event *event)
{
	struct long_blocks *watch = &recorder->long_blocks;

	if (recorder->options->native_only)
		return;
	if (event->kind == TASK_EXEC) {
		hashmap_remove(&watch->processes, &event->pid, sizeof(event->pid));
		python_frames_forget_process(recorder->python, event->pid);
	}
	if ((event->kind == TASK_MAP && has_own_frames(watch, event->mapping.dso)) ||
	    (event->kind == TASK_FORK &&
	     hashmap_get(&watch->processes, &event->parent_pid, sizeof(pid_t))))
		hashmap_insert(&watch->processes, &event->pid, sizeof(event->pid))->value = watch;
}

static bool is_asleep(pid_t pid, pid_t tid)
{
	char *status = file_read(NULL, "/proc/%d/task/%d/status", pid, tid);
	bool asleep = !strchr("RZX", *status_field(status, "State"));

	free(status);
	return asleep;
}

/* Returns whether the thread is in a long block that has not been read. */
static bool look_at_thread(struct long_blocks *watch, pid_t pid, pid_t tid)
{
	struct watched_thread *thread = hashmap_get_or_new(&watch->threads, &tid, sizeof(tid),
							   sizeof(*thread));
	u64 runs = thread_runs(pid, tid), before = thread->runs;

	thread->seen_ns = monotonic_ns();
	thread->runs = runs;
	thread->is_read &= runs == before;
	return runs == before && !thread->is_read && is_asleep(pid, tid);
}

/* The thread was blocked when it was read. If it has still not run, it is in that block now. */
static void keep_reading(struct long_blocks *watch, const struct thread *found)
{
	struct watched_thread *thread = hashmap_get(&watch->threads, &found->tid, sizeof(pid_t));
	struct stack user = stack_user_part(&found->stack);
	u64 now = monotonic_ns();

	if (found->state == 'R' || thread_runs(found->pid, found->tid) != thread->runs)
		return;
	thread->is_read = true;
	if (!stack_has_runtime_frames(&user))
		return;
	if (thread->nr_readings == MAX_READINGS)
		drop_readings(thread, 1);
	thread->readings[thread->nr_readings++] = (struct block_reading){ now, stack_pack(&user) };
}

/* Returns false if the process has ended. */
static bool look_at_process(struct long_blocks *watch, pid_t pid)
{
	struct snapshot snapshot = { };
	struct pid_list unread = { };
	pid_t *tids;
	ssize_t nr = file_list_ids(&tids, "/proc/%d/task", pid);

	for (ssize_t i = 0; i < nr; i++)
		if (look_at_thread(watch, pid, tids[i]) && unread.count < MAX_THREADS_READ)
			pid_list_add(&unread, tids[i]);
	if (unread.count)
		live_read_threads(&(struct live_options){ }, pid, &unread, &snapshot);
	for (size_t i = 0; i < snapshot.nr_threads; i++)
		keep_reading(watch, &snapshot.threads[i]);
	snapshot_clear(&snapshot);
	free(unread.pids);
	free(tids);
	return nr > 0;
}

static void forget_ended_threads(struct long_blocks *watch, u64 now)
{
	const struct hashmap_entry *entry;
	struct pid_list ended = { };

	for (size_t at = 0; (entry = hashmap_next(&watch->threads, &at));)
		if (((const struct watched_thread *)entry->value)->seen_ns + KEEP_ENDED_NS < now)
			*array_add(ended.pids, ended.count) = *(const pid_t *)entry->key;
	for (size_t i = 0; i < ended.count; i++)
		free_thread(hashmap_remove(&watch->threads, &ended.pids[i], sizeof(pid_t)));
	free(ended.pids);
}

void long_blocks_look(struct recorder *recorder)
{
	struct long_blocks *watch = &recorder->long_blocks;
	const struct hashmap_entry *entry;
	u64 start = monotonic_ns(), pause;
	struct pid_list all = { };

	if (start < watch->next_look_ns)
		return;
	for (size_t at = 0; (entry = hashmap_next(&watch->processes, &at));)
		*array_add(all.pids, all.count) = *(const pid_t *)entry->key;
	for (size_t i = 0; i < all.count; i++) {
		if (look_at_process(watch, all.pids[i])) {
			python_frames_add_process(recorder, all.pids[i]);
		} else {
			hashmap_remove(&watch->processes, &all.pids[i], sizeof(pid_t));
			python_frames_forget_process(recorder->python, all.pids[i]);
		}
	}
	free(all.pids);
	forget_ended_threads(watch, start);
	pause = min_u64((monotonic_ns() - start) * PAUSE_FACTOR, LONGEST_PAUSE_NS);
	watch->next_look_ns = monotonic_ns() + max_u64(pause, LONG_BLOCK_NS);
}

static size_t count_readings_until(const struct watched_thread *thread, u64 time_ns)
{
	size_t nr = 0;

	while (thread && nr < thread->nr_readings && thread->readings[nr].time_ns <= time_ns)
		nr++;
	return nr;
}

struct packed_stack *long_blocks_complete(struct long_blocks *watch, const struct block *block)
{
	struct watched_thread *thread = hashmap_get(&watch->threads, &block->tid, sizeof(pid_t));
	size_t nr = count_readings_until(thread, block->end_ns);

	/* A block whose end is a guess may cover later ones. */
	if (!nr || block->flags & BLOCK_ESTIMATED ||
	    thread->readings[nr - 1].time_ns < block_start_ns(block))
		return NULL;
	return replace_user_frames(block->stack, thread->readings[nr - 1].stack);
}

void long_blocks_forget(struct long_blocks *watch, const struct block *block)
{
	struct watched_thread *thread = hashmap_get(&watch->threads, &block->tid, sizeof(pid_t));

	if (thread)
		drop_readings(thread, count_readings_until(thread, block->end_ns));
}

void long_blocks_free(struct long_blocks *watch)
{
	hashmap_clear(&watch->files, free);
	hashmap_clear(&watch->processes, NULL);
	hashmap_clear(&watch->threads, free_thread);
}
