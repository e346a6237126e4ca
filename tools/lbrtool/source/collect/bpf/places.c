// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source/collect/bpf/places.h"
#include "util/alloc.h"
#include "util/hashmap.h"

#define NR_SIGHTINGS		16384
#define UNUSED_SWEEPS_TO_RETIRE	10

struct places {
	struct recorder *recorder;
	struct blocks_bpf__bss *kernel;
	u64 nr_without_room;
	struct known_place *entries[NR_PLACES];
	/* Hashes of recent stacks. Only one that repeats gets a place; most preemptions do not. */
	u64 sightings[NR_SIGHTINGS];
};

struct places *places_new(struct recorder *recorder, struct blocks_bpf__bss *kernel)
{
	struct places *places = xcalloc(1, sizeof(*places));

	places->recorder = recorder;
	places->kernel = kernel;
	return places;
}

static struct packed_stack *dup_stack(const struct packed_stack *stack)
{
	return xmemdup(stack, packed_size(stack->nr_frames));
}

static void set_key(struct places *places, u32 index, u64 key)
{
	__atomic_store_n(&places->kernel->place_keys[index], key, __ATOMIC_SEQ_CST);
}

static void free_entry(struct places *places, u32 index)
{
	free(places->entries[index]->stack);
	free(places->entries[index]);
	places->entries[index] = NULL;
}

void places_free(struct places *places)
{
	for (u32 index = 0; places && index < NR_PLACES; index++)
		if (places->entries[index])
			free_entry(places, index);
	free(places);
}

/* Finds the place of a stack that was sent before the BPF program had that place. */
static const struct known_place *find_entry(const struct places *places,
					    const struct stack_event *event, u64 key)
{
	for (u32 probe = 0; key && probe < TABLE_PROBES; probe++) {
		u32 index = probe_index(key, probe);

		if (places->kernel->place_keys[index] == key &&
		    (key == event->record_key ||
		     pattern_holds(&places->kernel->patterns[index], event)))
			return places->entries[index];
	}
	return NULL;
}

static bool seen_before(struct places *places, u64 key, const struct packed_stack *stack)
{
	u64 hash = key ^ hash_bytes(stack, packed_size(stack->nr_frames));
	u64 *sighting = &places->sightings[(hash >> 32) % NR_SIGHTINGS];
	bool seen = *sighting == hash;

	*sighting = hash;
	return seen;
}

static void add_entry(struct places *places, const struct stack_event *event,
		      const struct packed_stack *stack, const struct address_space *space, u64 key)
{
	struct thread_slot *slot = &places->kernel->slots[event->slot];
	struct known_place *entry;
	u32 probe = 0, index;

	while (probe < TABLE_PROBES && places->entries[probe_index(key, probe)])
		probe++;
	if (probe == TABLE_PROBES) {
		places->nr_without_room++;
		return;
	}
	index = probe_index(key, probe);
	if (key == event->record_key)
		slot->has_record_keys = true;
	else if (pattern_learn(&places->kernel->patterns[index], event, space))
		slot->has_patterns = true;
	else
		return;

	entry = xcalloc(1, sizeof(*entry));
	entry->stack = dup_stack(stack);
	entry->first = event->event;
	places->entries[index] = entry;
	set_key(places, index, key);
}

struct packed_stack *places_learn(struct places *places, const struct stack_event *event)
{
	const struct known_place *entry = find_entry(places, event, event->record_key) ?:
				    find_entry(places, event, event->pattern_key);
	const struct address_space *space;
	enum recognition recognition;
	struct packed_stack *stack;
	u64 key;

	if (entry)
		return dup_stack(entry->stack);
	space = recorder_space(places->recorder, event->event.pid, event->event.time_ns);
	stack = copy_resolve(event, space, &recognition);
	key = recognition == RECOGNIZE_BY_RECORD ? event->record_key : event->pattern_key;
	if (recognition != RECOGNIZE_NEVER && seen_before(places, key, stack))
		add_entry(places, event, stack, space, key);
	return stack;
}

const struct known_place *places_use(struct places *places, u32 index, u64 time_ns)
{
	struct known_place *entry = index < NR_PLACES ? places->entries[index] : NULL;

	/* If an event has waited for long, its number may have been given to another stack. */
	if (!entry || entry->first.time_ns > time_ns)
		return NULL;
	entry->unused_sweeps = 0;
	return entry;
}

bool places_is_of(const struct places *places, u32 index, u64 serial)
{
	return index < NR_PLACES && places->entries[index] &&
	       places->entries[index]->first.serial == serial;
}

void places_sweep(struct places *places)
{
	const struct blocks_bpf__bss *kernel = places->kernel;

	for (size_t i = 0; i < NR_THREADS; i++) {
		if (!kernel->homes[i].owner || !kernel->slots[i].since_ns)
			continue;
		places_use(places, kernel->slots[i].key.place, UINT64_MAX);
		places_use(places, kernel->slots[i].key.waker_place, UINT64_MAX);
	}
	for (u32 index = 0; index < NR_PLACES; index++) {
		struct known_place *entry = places->entries[index];

		if (!entry)
			continue;
		/* After two sweeps with no key and no use, no switch can still have it. */
		if (!kernel->place_keys[index] && entry->unused_sweeps >= 2) {
			free_entry(places, index);
		} else if (++entry->unused_sweeps > UNUSED_SWEEPS_TO_RETIRE) {
			set_key(places, index, 0);
			entry->unused_sweeps = 0;
		}
	}
}

void places_forget(struct places *places, u64 serial)
{
	for (u32 index = 0; index < NR_PLACES; index++) {
		if (!places_is_of(places, index, serial))
			continue;
		set_key(places, index, 0);
		places->entries[index]->unused_sweeps = 0;
	}
}

u64 places_nr_without_room(const struct places *places)
{
	return places->nr_without_room;
}
