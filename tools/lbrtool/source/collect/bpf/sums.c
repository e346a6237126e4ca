// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source/collect/bpf/sums.h"
#include "util/alloc.h"

#define IDLE_SWEEPS_TO_RETIRE 3

struct sum_entry {
	union block_key key;
	unsigned int idle_sweeps;
	struct block_sum harvested;
};

struct sums {
	const struct stack_tables *tables;
	struct sum_entry *entries[TABLE_SIZE];
	u64 nr_blocks;
};

struct sums *sums_new(const struct stack_tables *tables)
{
	struct sums *sums = xcalloc(1, sizeof(*sums));

	sums->tables = tables;
	return sums;
}

void sums_free(struct sums *sums)
{
	for (u32 index = 0; sums && index < TABLE_SIZE; index++)
		free(sums->entries[index]);
	free(sums);
}

static u64 *key_at(const struct sums *sums, u32 index)
{
	return (u64 *)&sums->tables->kernel->sum_keys[index];
}

/* NULL for a free one. */
static struct sum_entry *entry_at(struct sums *sums, u32 index)
{
	u64 key = *key_at(sums, index);

	if (key && !sums->entries[index]) {
		sums->entries[index] = xcalloc(1, sizeof(struct sum_entry));
		sums->entries[index]->key.word = key;
	}
	return sums->entries[index];
}

/* Passes on what a sum has gained. The kernel never resets one, so no block is missed. */
static void harvest(struct sums *sums, u32 index, struct sum_entry *entry)
{
	const struct block_sum *live = &sums->tables->kernel->sums[index];
	const struct known_place *place = places_use(sums->tables->places, entry->key.place,
						     UINT64_MAX);
	struct keyed_block keyed = { .key = entry->key };
	struct block *block = &keyed.block;

	places_use(sums->tables->places, entry->key.waker_place, UINT64_MAX);
	if (!place)
		return;
	*block = (struct block){
		place->first.pid, place->first.tid, .state = (char)place->first.state,
		.cpu = place->first.cpu,
	};
	for (int i = 0; i < NR_BUCKETS; i++) {
		struct bucket *old = &entry->harvested.buckets[i], new;

		new.count = __atomic_load_n(&live->buckets[i].count, __ATOMIC_ACQUIRE);
		if (new.count == old->count)
			continue;
		new.runqueue_ns = live->buckets[i].runqueue_ns;
		new.total_ns = live->buckets[i].total_ns;
		block->count = new.count - old->count;
		block->length_ns = new.total_ns - old->total_ns;
		block->runqueue_ns = new.runqueue_ns - old->runqueue_ns;
		block->end_ns = live->end_ns;
		block->max_ns = block->count == 1 ? block->length_ns : 0;
		/* A new longest block belongs to the sum of the bucket that its length falls in. */
		if (live->max_ns > entry->harvested.max_ns && bucket_of(live->max_ns) == (u64)i) {
			entry->harvested.max_ns = live->max_ns;
			block->max_ns = min_u64(live->max_ns, block->length_ns);
		}
		keyed_block_pass(sums->tables, &keyed, recorder_add_sum);
		sums->nr_blocks += block->count;
		entry->idle_sweeps = 0;
		*old = new;
	}
}

void sums_harvest(struct sums *sums)
{
	for (u32 index = 0; index < TABLE_SIZE; index++)
		if (entry_at(sums, index))
			harvest(sums, index, sums->entries[index]);
}

void sums_sweep(struct sums *sums)
{
	for (u32 index = 0; index < TABLE_SIZE; index++) {
		struct sum_entry *entry = sums->entries[index];

		if (!entry)
			continue;
		/* It was retired a whole sweep ago, so no switch can still be adding to it. */
		if (*key_at(sums, index) == SUM_RETIRED) {
			memset(&sums->tables->kernel->sums[index], 0, sizeof(struct block_sum));
			__atomic_store_n(key_at(sums, index), 0, __ATOMIC_SEQ_CST);
			sums->entries[index] = NULL;
			free(entry);
		} else if (++entry->idle_sweeps > IDLE_SWEEPS_TO_RETIRE) {
			__atomic_store_n(key_at(sums, index), SUM_RETIRED, __ATOMIC_SEQ_CST);
		}
	}
}

void sums_forget(struct sums *sums, u64 serial)
{
	const struct places *places = sums->tables->places;

	for (u32 index = 0; index < TABLE_SIZE; index++) {
		struct sum_entry *entry = entry_at(sums, index);

		if (entry && (places_is_of(places, entry->key.place, serial) ||
			      places_is_of(places, entry->key.waker_place, serial)))
			harvest(sums, index, entry);
	}
}

u64 sums_nr_blocks(const struct sums *sums)
{
	return sums->nr_blocks;
}
