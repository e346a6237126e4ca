// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source/collect/bpf/tallies.h"
#include "util/alloc.h"
#include "util/hashmap.h"

#define NR_SIGHTINGS		16384
#define IDLE_HARVESTS_TO_RETIRE	10

struct tally_entry {
	struct packed_stack *stack;
	struct event first;	/* says whose it is */
	u32 slot;
	unsigned int idle_harvests;
	struct tally harvested;
};

struct tallies {
	struct recorder *recorder;
	struct blocks_bpf__bss *kernel;
	struct tally_counts *counts;
	struct tally_entry *entries[NR_TALLIES];
	/* Hashes of recent stacks. Only one that repeats gets a tally; most preemptions do not. */
	u64 sightings[NR_SIGHTINGS];
};

struct tallies *tallies_new(struct recorder *recorder, struct blocks_bpf__bss *kernel,
			    struct tally_counts *counts)
{
	struct tallies *tallies = xcalloc(1, sizeof(*tallies));

	tallies->recorder = recorder;
	tallies->kernel = kernel;
	tallies->counts = counts;
	return tallies;
}

static struct packed_stack *dup_stack(const struct packed_stack *stack)
{
	return xmemdup(stack, packed_size(stack->nr_frames));
}

static void set_key(struct tallies *tallies, u32 index, u64 key)
{
	__atomic_store_n(&tallies->kernel->tally_keys[index], key, __ATOMIC_SEQ_CST);
}

static void free_entry(struct tallies *tallies, u32 index)
{
	free(tallies->entries[index]->stack);
	free(tallies->entries[index]);
	tallies->entries[index] = NULL;
}

void tallies_free(struct tallies *tallies)
{
	for (u32 index = 0; tallies && index < NR_TALLIES; index++)
		if (tallies->entries[index])
			free_entry(tallies, index);
	free(tallies);
}

/* Finds the tally of a stack that was sent before the BPF program had that tally. */
static const struct tally_entry *find_entry(const struct tallies *tallies,
					    const struct stack_event *event, u64 key)
{
	for (u32 probe = 0; key && probe < TALLY_PROBES; probe++) {
		u32 index = tally_index(key, probe);

		if (tallies->kernel->tally_keys[index] == key &&
		    (key == event->record_key ||
		     pattern_holds(&tallies->kernel->patterns[index], event)))
			return tallies->entries[index];
	}
	return NULL;
}

static bool seen_before(struct tallies *tallies, u64 key, const struct packed_stack *stack)
{
	u64 hash = key ^ hash_bytes(stack, packed_size(stack->nr_frames));
	u64 *sighting = &tallies->sightings[(hash >> 32) % NR_SIGHTINGS];
	bool seen = *sighting == hash;

	*sighting = hash;
	return seen;
}

static void add_entry(struct tallies *tallies, const struct stack_event *event,
		      const struct packed_stack *stack, const struct address_space *space, u64 key)
{
	struct thread_slot *slot = &tallies->kernel->slots[event->slot];
	struct tally_entry *entry;
	u32 probe = 0, index;

	while (probe < TALLY_PROBES && tallies->entries[tally_index(key, probe)])
		probe++;
	if (probe == TALLY_PROBES) {
		tallies->counts->no_room++;
		return;
	}
	index = tally_index(key, probe);
	if (key == event->record_key)
		slot->has_record_keys = true;
	else if (pattern_learn(&tallies->kernel->patterns[index], event, space))
		slot->has_patterns = true;
	else
		return;

	entry = xcalloc(1, sizeof(*entry));
	entry->stack = dup_stack(stack);
	entry->first = event->event;
	entry->slot = event->slot;
	tallies->entries[index] = entry;
	tallies->kernel->tallies[index] = entry->harvested;
	set_key(tallies, index, key);
}

struct packed_stack *tallies_learn(struct tallies *tallies, const struct stack_event *event)
{
	const struct tally_entry *entry = find_entry(tallies, event, event->record_key) ?:
				    find_entry(tallies, event, event->pattern_key);
	const struct address_space *space;
	enum recognition recognition;
	struct packed_stack *stack;
	u64 key;

	if (entry)
		return dup_stack(entry->stack);
	space = recorder_space(tallies->recorder, event->event.pid, event->event.time_ns);
	stack = copy_resolve(event, space, &recognition);
	key = recognition == RECOGNIZE_BY_RECORD ? event->record_key : event->pattern_key;
	if (recognition != RECOGNIZE_NEVER && seen_before(tallies, key, stack))
		add_entry(tallies, event, stack, space, key);
	return stack;
}

void tallies_describe(const struct tallies *tallies, u32 index, struct block *block)
{
	const struct tally_entry *entry = tallies->entries[index];

	if (!entry)
		return;
	block->stack = entry->stack;
	memcpy(block->comm, entry->first.comm, sizeof(block->comm));
}

void tallies_describe_sent(struct tallies *tallies, const struct event *event, struct block *block)
{
	struct tally_entry *entry = tallies->entries[event->tally];

	/* If the event has waited for long, its tally may have been given to another stack. */
	if (!entry || entry->first.serial != event->serial || entry->first.time_ns > event->time_ns)
		return;
	entry->idle_harvests = 0;
	tallies_describe(tallies, event->tally, block);
}

/* Passes on what a tally has gained. The kernel never resets one, so no block is missed. */
static void harvest(struct tallies *tallies, u32 index)
{
	const struct tally *live = &tallies->kernel->tallies[index];
	struct tally_entry *entry = tallies->entries[index];
	struct block block = {
		.pid = entry->first.pid,
		.tid = entry->first.tid,
		.state = entry->first.state,
		.cpu = entry->first.cpu,
	};

	tallies_describe(tallies, index, &block);
	entry->idle_harvests++;
	for (int i = 0; i < NR_BUCKETS; i++) {
		struct bucket *old = &entry->harvested.buckets[i], new;

		new.count = __atomic_load_n(&live->buckets[i].count, __ATOMIC_ACQUIRE);
		if (new.count == old->count)
			continue;
		new.total_ns = live->buckets[i].total_ns;
		block.count = new.count - old->count;
		block.length_ns = new.total_ns - old->total_ns;
		block.end_ns = live->end_ns;
		block.max_ns = block.count == 1 ? block.length_ns : 0;
		/* A new longest block belongs to the sum of the bucket that its length falls in. */
		if (live->max_ns > entry->harvested.max_ns && bucket_of(live->max_ns) == (u64)i) {
			entry->harvested.max_ns = live->max_ns;
			block.max_ns = min_u64(live->max_ns, block.length_ns);
		}
		recorder_add_sum(tallies->recorder, &block);
		tallies->counts->summed += block.count;
		entry->idle_harvests = 0;
		*old = new;
	}
}

/* Whether the thread is in a block that it will add to this tally. */
static bool in_use(const struct tallies *tallies, u32 index)
{
	const struct tally_entry *entry = tallies->entries[index];
	const struct thread_slot *slot = &tallies->kernel->slots[entry->slot];

	return slot->serial == entry->first.serial && slot->started && slot->tally == index;
}

void tallies_harvest(struct tallies *tallies)
{
	for (u32 index = 0; index < NR_TALLIES; index++) {
		bool retired;

		if (!tallies->entries[index])
			continue;
		/* The key was removed a whole harvest ago, so no switch can still be using it. */
		retired = !tallies->kernel->tally_keys[index] && !in_use(tallies, index);
		harvest(tallies, index);
		if (retired)
			free_entry(tallies, index);
		else if (tallies->entries[index]->idle_harvests >= IDLE_HARVESTS_TO_RETIRE &&
			 !in_use(tallies, index))
			set_key(tallies, index, 0);
	}
}

void tallies_forget(struct tallies *tallies, u64 serial)
{
	for (u32 index = 0; index < NR_TALLIES; index++) {
		if (!tallies->entries[index] || tallies->entries[index]->first.serial != serial)
			continue;
		harvest(tallies, index);
		set_key(tallies, index, 0);
		free_entry(tallies, index);
	}
}
