// SPDX-License-Identifier: GPL-2.0
/*
 * A thread that is blocked when the recording begins made its switch unseen, so
 * its stack is taken as show takes it. That stack also holds the outer calls,
 * made before the thread was armed, which its later stacks will lack.
 */
#include <string.h>

#include "source/collect/internal.h"
#include "source/live/live.h"
#include "source/live/probe.h"
#include "util/alloc.h"
#include "util/duration.h"

#define MAX_RETRIES 20

struct sleeper {
	struct block block;	/* end_ns is when its stack was taken */
	u64 runs;
	u64 words[];
};

static struct sleeper *make_sleeper(struct recorder *recorder, const struct record *record)
{
	struct sleeper *sleeper = xcalloc(1, sizeof(*sleeper) + sizeof(u64) *
					  (record->nr_frames + record->nr_kernel_frames));
	struct block *block = &sleeper->block;
	struct raw_stack *stack = &block->stack;
	u64 *kernel = sleeper->words + record->nr_frames;

	*block = (struct block){
		.pid = record->pid, .tid = record->tid, .state = record->state, .cpu = record->cpu,
		.end_ns = monotonic_ns(),
		.stack = { .user = sleeper->words, .nr_user = record->nr_frames, .kernel = kernel,
			   .flags = record->flags, .source = record->source },
	};
	memcpy(block->comm, record->comm, sizeof(block->comm) - 1);
	if (record->flags & LBR_STACK_FLAG_GAP) {
		stack->nr_user = min_u64(stack->nr_user, record->gap_after + 1);
		stack->flags = (stack->flags & ~LBR_STACK_FLAG_GAP) | LBR_STACK_FLAG_TRUNCATED;
	}
	for (size_t i = 0; i < stack->nr_user; i++)
		sleeper->words[i] = frame_chain_address(&record->frames[i]);
	for (size_t i = 0; i < record->nr_kernel_frames; i++) {
		kernel[stack->nr_kernel] = store_kernel_address(recorder, record->kernel_frames[i]);
		stack->nr_kernel += kernel[stack->nr_kernel] != 0;
	}
	sleeper->runs = thread_runs(record->pid, record->tid);
	return sleeper;
}

static bool is_blocked(const struct record *record)
{
	return record->state && !strchr("RZX", record->state);
}

static void store_base(struct recorder *recorder, struct block block)
{
	block.flags = BLOCK_BASE_STACK;
	if (block.stack.nr_user > 1)
		store_block(recorder, &block);
}

static void take_snapshot(pid_t id, struct snapshot *snapshot)
{
	static const struct live_options best = { .source = ORIGIN_NONE };

	*snapshot = (struct snapshot){};
	live_snapshot(&best, &id, 1, snapshot);
}

void sleepers_find(struct recorder *recorder, pid_t pid)
{
	struct sleepers *sleepers = &recorder->sleepers;
	struct snapshot snapshot;

	take_snapshot(pid, &snapshot);
	for (size_t i = 0; i < snapshot.nr_records; i++) {
		const struct record *record = &snapshot.records[i];
		size_t before = sleepers->by_tid.count;
		struct hashmap_entry *entry;
		struct sleeper *sleeper;

		if (record->state == 'R' || (is_blocked(record) && !record->nr_frames))
			hashmap_insert(&sleepers->running, &record->tid, sizeof(record->tid));
		if (!is_blocked(record))
			continue;
		sleeper = make_sleeper(recorder, record);
		store_base(recorder, sleeper->block);
		entry = hashmap_insert(&sleepers->by_tid, &record->tid, sizeof(record->tid));
		if (sleepers->by_tid.count > before)
			entry->value = sleeper;
		else
			free(sleeper);
	}
	snapshot_clear(&snapshot);
}

static bool try_for_base(struct recorder *recorder, pid_t tid)
{
	struct snapshot snapshot;
	bool settled = true;

	take_snapshot(tid, &snapshot);
	for (size_t i = 0; i < snapshot.nr_records; i++) {
		const struct record *record = &snapshot.records[i];

		if (record->tid != tid)
			continue;
		settled = is_blocked(record) && record->nr_frames;
		if (settled) {
			struct sleeper *sleeper = make_sleeper(recorder, record);

			store_base(recorder, sleeper->block);
			free(sleeper);
		}
	}
	snapshot_clear(&snapshot);
	return settled;
}

void sleepers_retry(struct recorder *recorder)
{
	struct sleepers *sleepers = &recorder->sleepers;
	struct hashmap running = sleepers->running;
	u64 deadline = monotonic_ns() + 10 * NSEC_PER_MSEC;
	struct hashmap_entry *entry;

	if (sleepers->retries++ >= MAX_RETRIES)
		return;
	sleepers->running = (struct hashmap){};
	for (size_t at = 0; (entry = hashmap_next(&running, &at));) {
		pid_t tid;

		memcpy(&tid, entry->key, sizeof(tid));
		if (monotonic_ns() > deadline || !try_for_base(recorder, tid))
			hashmap_insert(&sleepers->running, &tid, sizeof(tid));
	}
	hashmap_clear(&running, NULL);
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
	free(take_sleeper(sleepers, tid));
}

static void store_sleep(struct recorder *recorder, struct block block, u64 end_ns, u32 flags)
{
	block.flags = BLOCK_BEFORE_START | flags;
	block.count = 1;
	block.end_ns = end_ns;
	block.length_ns = end_ns - recorder->start_ns;
	store_block(recorder, &block);
}

void recorder_first_run(struct recorder *recorder, pid_t tid, u64 time_ns)
{
	struct sleeper *sleeper = take_sleeper(&recorder->sleepers, tid);

	/* If it ran before its stack was taken, the stack is that of a later block. */
	if (sleeper && time_ns >= sleeper->block.end_ns)
		store_sleep(recorder, sleeper->block, time_ns, 0);
	free(sleeper);
}

void sleepers_finish(struct recorder *recorder, u64 end_ns)
{
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&recorder->sleepers.by_tid, &at));) {
		const struct sleeper *sleeper = entry->value;

		/* A collector that filters in the kernel may have kept quiet about a short turn. */
		if (sleeper && thread_runs(sleeper->block.pid, sleeper->block.tid) == sleeper->runs)
			store_sleep(recorder, sleeper->block, end_ns, BLOCK_PAST_END);
	}
}

void sleepers_free(struct sleepers *sleepers)
{
	hashmap_clear(&sleepers->by_tid, free);
	hashmap_clear(&sleepers->running, NULL);
}
