// SPDX-License-Identifier: GPL-2.0
/* Open addressing with linear probing, at most half full. */
#include <string.h>

#include "util/alloc.h"
#include "util/hashmap.h"

#define GOLDEN_RATIO	0x9e3779b97f4a7c15ULL
#define FIRST_SLOTS	16

static u64 mix(u64 hash, u64 word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * GOLDEN_RATIO;

	return (u64)product ^ (u64)(product >> 64);
}

u64 hash_bytes(const void *data, size_t size)
{
	u64 even = GOLDEN_RATIO + size, odd = ~GOLDEN_RATIO, words[2];
	const u8 *bytes = data;

	/* Two chains, so that the CPU can work on both at once. */
	for (; size >= sizeof(words); size -= sizeof(words), bytes += sizeof(words)) {
		memcpy(words, bytes, sizeof(words));
		even = mix(even, words[0]);
		odd = mix(odd, words[1]);
	}
	for (u32 half; size >= sizeof(half); size -= sizeof(half), bytes += sizeof(half)) {
		memcpy(&half, bytes, sizeof(half));
		even = mix(even, half);
	}
	while (size--)
		odd = mix(odd, *bytes++);
	return mix(mix(0, even), odd);
}

/* The key's slot, or the empty one where it belongs. */
static size_t probe(const struct hashmap *map, u64 hash, const void *key, size_t key_size)
{
	size_t mask = map->nr_slots - 1;

	for (size_t slot = hash & mask;; slot = (slot + 1) & mask) {
		const struct hashmap_entry *entry = map->slots[slot];

		if (!entry || (entry->hash == hash && entry->key_size == key_size &&
			       !memcmp(entry->key, key, key_size)))
			return slot;
	}
}

static void place(struct hashmap *map, struct hashmap_entry *entry)
{
	map->slots[probe(map, entry->hash, entry->key, entry->key_size)] = entry;
}

static void grow(struct hashmap *map)
{
	struct hashmap old = *map;

	map->nr_slots = old.nr_slots ? 2 * old.nr_slots : FIRST_SLOTS;
	map->slots = xcalloc(map->nr_slots, sizeof(void *));
	for (size_t slot = 0; slot < old.nr_slots; slot++)
		if (old.slots[slot])
			place(map, old.slots[slot]);
	free(old.slots);
}

void *hashmap_get(const struct hashmap *map, const void *key, size_t key_size)
{
	const struct hashmap_entry *entry;

	if (!map->count)
		return NULL;
	entry = map->slots[probe(map, hash_bytes(key, key_size), key, key_size)];
	return entry ? entry->value : NULL;
}

struct hashmap_entry *hashmap_insert(struct hashmap *map, const void *key, size_t key_size)
{
	u64 hash = hash_bytes(key, key_size);
	struct hashmap_entry *entry;
	size_t slot;

	if (2 * map->count >= map->nr_slots)
		grow(map);
	slot = probe(map, hash, key, key_size);
	if (map->slots[slot])
		return map->slots[slot];

	entry = xcalloc(1, sizeof(*entry) + key_size + 1);
	entry->hash = hash;
	entry->key_size = key_size;
	memcpy(entry->key, key, key_size);
	map->slots[slot] = entry;
	map->count++;
	return entry;
}

void *hashmap_get_or_new(struct hashmap *map, const void *key, size_t key_size, size_t value_size)
{
	struct hashmap_entry *entry = hashmap_insert(map, key, key_size);

	if (!entry->value)
		entry->value = xcalloc(1, value_size);
	return entry->value;
}

void *hashmap_remove(struct hashmap *map, const void *key, size_t key_size)
{
	size_t slot, mask = map->nr_slots - 1;
	struct hashmap_entry *entry;
	void *value;

	if (!map->count)
		return NULL;
	slot = probe(map, hash_bytes(key, key_size), key, key_size);
	entry = map->slots[slot];
	if (!entry)
		return NULL;
	value = entry->value;
	free(entry);
	map->slots[slot] = NULL;
	map->count--;

	/* Place the following entries again, since a lookup stops at the first empty slot. */
	for (slot = (slot + 1) & mask; map->slots[slot]; slot = (slot + 1) & mask) {
		entry = map->slots[slot];
		map->slots[slot] = NULL;
		place(map, entry);
	}
	return value;
}

struct hashmap_entry *hashmap_next(const struct hashmap *map, size_t *cursor)
{
	while (*cursor < map->nr_slots) {
		struct hashmap_entry *entry = map->slots[(*cursor)++];

		if (entry)
			return entry;
	}
	return NULL;
}

void hashmap_clear(struct hashmap *map, void (*free_value)(void *))
{
	for (size_t slot = 0; slot < map->nr_slots; slot++) {
		if (map->slots[slot] && free_value)
			free_value(map->slots[slot]->value);
		free(map->slots[slot]);
	}
	free(map->slots);
	*map = (struct hashmap){ };
}
