// SPDX-License-Identifier: GPL-2.0
/*
 * A sleeper is a thread that was already blocked when the recording began. No collector saw its
 * switch, so its stack is taken as show takes it.
 */
#include <string.h>

#include "source/collect/internal.h"
#include "source/live/live.h"
#include "source/live/probe.h"
#include "util/alloc.h"
#include "util/duration.h"

struct sleeper {
	struct block block;	/* end_ns is when its stack was taken */
	u64 since_ns;
	u64 runs;
};

static struct sleeper *make_sleeper(const struct thread *thread, u64 since_ns)
{
	struct sleeper *sleeper = xmalloc(sizeof(*sleeper));

	sleeper->block = (struct block){
		.pid = thread->pid, .tid = thread->tid, .state = thread->state, .cpu = thread->cpu,
		.end_ns = monotonic_ns(), .stack = stack_pack(&thread->stack),
	};
	memcpy(sleeper->block.comm, thread->comm, BLOCK_COMM_SIZE - 1);
	sleeper->since_ns = since_ns;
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

void sleepers_find(struct recorder *recorder, pid_t pid, u64 since_ns)
{
	struct hashmap *by_tid = &recorder->sleepers.by_tid;
	struct snapshot snapshot = { };

	live_snapshot(&(struct live_options){ .may_have_ended = true }, &pid, 1, &snapshot);
	for (size_t i = 0; i < snapshot.nr_threads; i++) {
		const struct thread *thread = &snapshot.threads[i];
		size_t before = by_tid->count;
		struct hashmap_entry *entry;

		if (!is_blocked(thread))
			continue;
		entry = hashmap_insert(by_tid, &thread->tid, sizeof(thread->tid));
		/* A thread that is listed with no sleeper has run since the search began. */
		if (by_tid->count > before || (!entry->value && !recorder->sleepers.searching))
			entry->value = make_sleeper(thread, since_ns);
	}
	snapshot_clear(&snapshot);
}

/* The thread ran at @time_ns. That says nothing of a sleep that began later. */
static struct sleeper *take_sleeper(struct sleepers *sleepers, pid_t tid, u64 time_ns)
{
	struct sleeper *sleeper = hashmap_get(&sleepers->by_tid, &tid, sizeof(tid));

	if (sleeper && time_ns < sleeper->since_ns)
		return NULL;
	hashmap_remove(&sleepers->by_tid, &tid, sizeof(tid));
	if (sleepers->searching)
		hashmap_insert(&sleepers->by_tid, &tid, sizeof(tid));
	return sleeper;
}

void sleepers_forget(struct sleepers *sleepers, const struct block *block)
{
	free_sleeper(take_sleeper(sleepers, block->tid, block->end_ns));
}

static struct block sleep_until(const struct sleeper *sleeper, u64 end_ns, u32 flags)
{
	struct block block = sleeper->block;

	block.flags = BLOCK_BEFORE_START | flags;
	block.count = 1;
	block.end_ns = end_ns;
	block.length_ns = end_ns - sleeper->since_ns;
	return block;
}

static void pass_sleep(struct recorder *recorder, const struct sleeper *sleeper, u64 end_ns,
		       u32 flags)
{
	struct block block = sleep_until(sleeper, end_ns, flags);

	recorder_pass_block(recorder, &block);
}

void recorder_first_run(struct recorder *recorder, pid_t tid, u64 time_ns)
{
	struct sleeper *sleeper = take_sleeper(&recorder->sleepers, tid, time_ns);

	/* If the thread ran before its stack was taken, that stack belongs to a later block. */
	if (sleeper && time_ns >= sleeper->block.end_ns)
		pass_sleep(recorder, sleeper, time_ns,
			   recorder->sleepers.missed_switches ? BLOCK_ESTIMATED : 0);
	free_sleeper(sleeper);
}

void recorder_missed_switches(struct recorder *recorder)
{
	recorder->sleepers.missed_switches = true;
}

/* A collector that filters may not have reported that the thread ran. */
static bool still_sleeps(const struct sleeper *sleeper)
{
	return thread_runs(sleeper->block.pid, sleeper->block.tid) == sleeper->runs;
}

void sleepers_peek(struct recorder *recorder, u64 now_ns, bool check)
{
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&recorder->sleepers.by_tid, &at));) {
		const struct sleeper *sleeper = entry->value;
		struct block block;

		if (!sleeper || sleeper->since_ns >= now_ns || (check && !still_sleeps(sleeper)))
			continue;
		block = sleep_until(sleeper, now_ns, 0);
		recorder_show_open_block(recorder, &block);
	}
}

void sleepers_finish(struct recorder *recorder, u64 end_ns)
{
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&recorder->sleepers.by_tid, &at));)
		if (entry->value && still_sleeps(entry->value))
			pass_sleep(recorder, entry->value, end_ns, BLOCK_PAST_END);
}

void sleepers_free(struct sleepers *sleepers)
{
	hashmap_clear(&sleepers->by_tid, free_sleeper);
}
