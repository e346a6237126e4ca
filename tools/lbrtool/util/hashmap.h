/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_UTIL_HASHMAP_H
#define LBRTOOL_UTIL_HASHMAP_H

#include "util/base.h"

/* From byte strings, which it copies, to pointers. All zeroes is an empty map. */
struct hashmap {
	struct hashmap_entry **slots;
	size_t nr_slots;
	size_t count;
};

struct hashmap_entry {
	void *value;
	u64 hash;
	size_t key_size;
	char key[];	/* 8-byte aligned and followed by a NUL; never moves */
};

u64 hash_bytes(const void *data, size_t size);

/* NULL if the key is absent. */
void *hashmap_get(const struct hashmap *map, const void *key, size_t key_size);
/* Finds the key, or adds it with a NULL value. libbpf.a has a symbol of this name too. */
struct hashmap_entry *hashmap_insert(struct hashmap *map, const void *key, size_t key_size)
	__asm__("lbrtool_hashmap_insert");
/* Finds the key's value, or adds the key with a zeroed value of @value_size, to be freed. */
void *hashmap_get_or_new(struct hashmap *map, const void *key, size_t key_size, size_t value_size);
/* Returns the value that the key had. */
void *hashmap_remove(struct hashmap *map, const void *key, size_t key_size);
/* In no useful order: for (size_t at = 0; (entry = hashmap_next(map, &at));) */
struct hashmap_entry *hashmap_next(const struct hashmap *map, size_t *cursor);
/* Leaves an empty map. @free_value may be NULL. */
void hashmap_clear(struct hashmap *map, void (*free_value)(void *));

#endif /* LBRTOOL_UTIL_HASHMAP_H */
