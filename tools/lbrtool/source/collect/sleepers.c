// SPDX-License-Identifier: GPL-2.0
/*
 * A sleeper is a thread that was already blocked when the recording began. No collector saw its
 * switch, so its stack is taken as show takes it. That stack is also the thread's base: it has the
 * outer calls, which the hardware never saw.
 */
#include <string.h>

#include "source/collect/internal.h"
#include "source/live/live.h"
#include "source/live/probe.h"
#include "util/alloc.h"
#include "util/duration.h"

#define MAX_RETRIES	20
#define RETRY_NS	(100 * NSEC_PER_MSEC)

struct sleeper {
	struct block block;	/* end_ns is when its stack was taken */
	u64 runs;
};

static struct sleeper *make_sleeper(const struct thread *thread)
{
	struct sleeper *sleeper = xmalloc(sizeof(*sleeper));

	sleeper->block = (struct block){
		.pid = thread->pid, .tid = thread->tid, .state = thread->state, .cpu = thread->cpu,
		.end_ns = monotonic_ns(), .stack = stack_pack(&thread->stack),
	};
	memcpy(sleeper->block.comm, thread->comm, BLOCK_COMM_SIZE - 1);
	sleeper->runs = thread_runs(thread->pid, thread->tid);
	return sleeper;
}

static void free_sleeper(void *value)
{
	struct sleeper *sleeper = value;

	if (sleeper)
		free((void *)sleeper->block.stack);
	free(sleeper);
}

static bool is_blocked(const struct thread *thread)
{
	return thread->state && !strchr("RZX", thread->state);
}

/* Passes on the thread's stack as its base, or notes that it has to be tried again. */
static struct sleeper *take_base(struct recorder *recorder, const struct thread *thread)
{
	size_t nr_frames = stack_user_part(&thread->stack).nr_frames;
	struct sleeper *sleeper = is_blocked(thread) ? make_sleeper(thread) : NULL;

	if (sleeper ? !nr_frames : thread->state == 'R')
		hashmap_insert(&recorder->sleepers.running, &thread->tid, sizeof(thread->tid));
	if (sleeper && nr_frames > 1) {
		sleeper->block.flags = BLOCK_BASE_STACK;
		recorder_pass_block(recorder, &sleeper->block);
	}
	return sleeper;
}

void sleepers_find(struct recorder *recorder, pid_t pid)
{
	struct hashmap *by_tid = &recorder->sleepers.by_tid;
	struct snapshot snapshot = { };

	live_snapshot(&(struct live_options){ }, &pid, 1, &snapshot);
	for (size_t i = 0; i < snapshot.nr_threads; i++) {
		struct sleeper *sleeper = take_base(recorder, &snapshot.threads[i]);
		size_t before = by_tid->count;
		struct hashmap_entry *entry;

		if (!sleeper)
			continue;
		entry = hashmap_insert(by_tid, &sleeper->block.tid, sizeof(pid_t));
		/* A thread that is already listed has run since the recording began. */
		if (by_tid->count > before)
			entry->value = sleeper;
		else
			free_sleeper(sleeper);
	}
	snapshot_clear(&snapshot);
}

static void retry_base(struct recorder *recorder, pid_t tid)
{
	struct snapshot snapshot = { };

	live_snapshot(&(struct live_options){ }, &tid, 1, &snapshot);
	for (size_t i = 0; i < snapshot.nr_threads; i++)
		if (snapshot.threads[i].tid == tid)
			free_sleeper(take_base(recorder, &snapshot.threads[i]));
	snapshot_clear(&snapshot);
}

void sleepers_retry(struct recorder *recorder)
{
	struct sleepers *sleepers = &recorder->sleepers;
	struct hashmap running = sleepers->running;
	u64 deadline = monotonic_ns() + 10 * NSEC_PER_MSEC;
	struct hashmap_entry *entry;

	if (monotonic_ns() - sleepers->retried_ns < RETRY_NS || sleepers->retries >= MAX_RETRIES)
		return;
	sleepers->retries++;
	sleepers->running = (struct hashmap){};
	for (size_t at = 0; (entry = hashmap_next(&running, &at));) {
		pid_t tid;

		memcpy(&tid, entry->key, sizeof(tid));
		if (monotonic_ns() > deadline)
			hashmap_insert(&sleepers->running, &tid, sizeof(tid));
		else
			retry_base(recorder, tid);
	}
	hashmap_clear(&running, NULL);
	sleepers->retried_ns = monotonic_ns();
}

static struct sleeper *take_sleeper(struct sleepers *sleepers, pid_t tid)
{
	struct sleeper *sleeper = hashmap_remove(&sleepers->by_tid, &tid, sizeof(tid));

	if (sleepers->searching)
		hashmap_insert(&sleepers->by_tid, &tid, sizeof(tid));
	return sleeper;
}

void sleepers_forget(struct sleepers *sleepers, pid_t tid)
{
	free_sleeper(take_sleeper(sleepers, tid));
}

static void pass_sleep(struct recorder *recorder, struct block block, u64 end_ns, u32 flags)
{
	block.flags = BLOCK_BEFORE_START | flags;
	block.count = 1;
	block.end_ns = end_ns;
	block.length_ns = end_ns - recorder->totals.start_ns;
	recorder_pass_block(recorder, &block);
}

void recorder_first_run(struct recorder *recorder, pid_t tid, u64 time_ns)
{
	struct sleeper *sleeper = take_sleeper(&recorder->sleepers, tid);

	/* If the thread ran before its stack was taken, that stack belongs to a later block. */
	if (sleeper && time_ns >= sleeper->block.end_ns)
		pass_sleep(recorder, sleeper->block, time_ns, 0);
	free_sleeper(sleeper);
}

void sleepers_finish(struct recorder *recorder, u64 end_ns)
{
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&recorder->sleepers.by_tid, &at));) {
		const struct sleeper *sleeper = entry->value;

		/* Check that it never ran: a collector that filters may not have reported that. */
		if (sleeper && thread_runs(sleeper->block.pid, sleeper->block.tid) == sleeper->runs)
			pass_sleep(recorder, sleeper->block, end_ns, BLOCK_PAST_END);
	}
}

void sleepers_free(struct sleepers *sleepers)
{
	hashmap_clear(&sleepers->by_tid, free_sleeper);
	hashmap_clear(&sleepers->running, NULL);
}
