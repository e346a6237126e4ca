// SPDX-License-Identifier: GPL-2.0
/*
 * The steps that have been proven for one address space. A child process gets a copy,
 * so a program can mislead no record but those of its own threads.
 */

#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "internal.h"

#define MIN_BITS		8
#define MAX_BITS		14

/* To look among for one that has a cache. */
#define MAX_SIBLINGS		64

static unsigned int nr_entries(unsigned int bits)
{
	return BIT(bits) + LBR_STEP_PROBES;
}

static size_t table_size(unsigned int bits)
{
	return struct_size_t(struct lbr_step_table, entries, nr_entries(bits));
}

static struct lbr_step_table *lbr_step_table_alloc(struct task_struct *task, unsigned int bits)
{
	struct lbr_step_table *table = lbr_stack_alloc_for(task, table_size(bits));

	if (table) {
		memset(table, 0, table_size(bits));
		table->bits = bits;
	}
	return table;
}

static void lbr_step_table_free(struct lbr_step_table *table)
{
	lbr_stack_free_bytes(table_size(table->bits));
	kvfree_rcu(table, rcu);
}

static u64 key_of(const struct lbr_step_entry *entry)
{
	struct lbr_step_entry unused;

	return lbr_step_load(entry, &unused);
}

static void lbr_step_store(struct lbr_step_entry *entry, u64 key, struct lbr_step_entry new)
{
	WRITE_ONCE(entry->check, key ^ new.words[0] ^ new.words[1]);
	WRITE_ONCE(entry->words[0], new.words[0]);
	WRITE_ONCE(entry->words[1], new.words[1]);
}

/* Replaces the entry with this key, or else a free one, or else any. */
static void lbr_step_table_add(struct lbr_step_table *table, u64 key, struct lbr_step_entry new)
{
	struct lbr_step_entry *bucket = lbr_step_bucket(table, key), *entry;
	unsigned int added = READ_ONCE(table->added);

	for (entry = bucket; entry < bucket + LBR_STEP_PROBES; entry++) {
		u64 there = key_of(entry);

		if (there == key)
			goto write;
		if (!there)
			break;
	}

	if (entry == bucket + LBR_STEP_PROBES)
		entry = bucket + added % LBR_STEP_PROBES;
	WRITE_ONCE(table->added, added + 1);
write:
	lbr_step_store(entry, key, new);
}

static void lbr_step_table_copy(struct lbr_step_table *to, const struct lbr_step_table *from)
{
	if (to->bits == from->bits) {
		/* An entry that is torn meanwhile matches no key. */
		data_race(memcpy(to->entries, from->entries,
				 nr_entries(to->bits) * sizeof(*to->entries)));
		to->added = READ_ONCE(from->added);
		return;
	}

	for (unsigned int i = 0; i < nr_entries(from->bits); i++) {
		struct lbr_step_entry entry;
		u64 key = lbr_step_load(&from->entries[i], &entry);

		if (key)
			lbr_step_table_add(to, key, entry);
	}
}

/* Under RCU. */
static struct lbr_step_cache *cache_of(struct task_struct *task)
{
	struct lbr_stack_record *rec = rcu_dereference(task->lbr_stack);

	return lbr_stack_has_calls(rec) ? rec->calls.cache : NULL;
}

static bool try_share(struct lbr_step_cache *cache, const void *mm)
{
	return cache && cache->mm == mm && refcount_inc_not_zero(&cache->refs);
}

static struct lbr_step_cache *lbr_step_cache_share(struct task_struct *task, const void *mm)
{
	struct lbr_step_cache *cache;
	struct task_struct *thread;
	int tries = MAX_SIBLINGS;

	guard(rcu)();
	cache = cache_of(current);
	if (try_share(cache, mm))
		return cache;

	for_each_thread(task, thread) {
		cache = cache_of(thread);
		if (try_share(cache, mm))
			return cache;
		if (!--tries)
			break;
	}

	return NULL;
}

static struct lbr_step_table *lbr_step_table_inherit(struct task_struct *child)
{
	struct lbr_stack_record *parent = lbr_stack_get(current);
	struct lbr_step_table *table;
	unsigned int bits = MIN_BITS;

	if (lbr_stack_has_calls(parent)) {
		guard(rcu)();
		bits = rcu_dereference(parent->calls.cache->table)->bits;
	}

	table = lbr_step_table_alloc(child, bits);
	if (table && lbr_stack_has_calls(parent)) {
		guard(rcu)();
		lbr_step_table_copy(table, rcu_dereference(parent->calls.cache->table));
	}

	lbr_stack_put(parent);
	return table;
}

/* Returns a reference, or NULL. With @is_child, @task is current's. */
struct lbr_step_cache *lbr_step_cache_get(struct task_struct *task, bool is_child)
{
	const void *mm = READ_ONCE(task->mm);
	struct lbr_step_cache *cache = lbr_step_cache_share(task, mm);
	struct lbr_step_table *table;

	if (cache)
		return cache;

	table = is_child ? lbr_step_table_inherit(task) : lbr_step_table_alloc(task, MIN_BITS);
	if (!table)
		return NULL;

	cache = lbr_stack_alloc_for(task, sizeof(*cache));
	if (!cache) {
		lbr_step_table_free(table);
		return NULL;
	}

	RCU_INIT_POINTER(cache->table, table);
	cache->mm = mm;
	refcount_set(&cache->refs, 1);
	return cache;
}

void lbr_step_cache_put(struct lbr_step_cache *cache)
{
	if (!refcount_dec_and_test(&cache->refs))
		return;

	lbr_step_table_free(rcu_dereference_protected(cache->table, true));
	lbr_stack_free_bytes(sizeof(*cache));
	kvfree_rcu(cache, rcu);
}

/* With preemption off. */
void lbr_step_cache_add(struct lbr_step_cache *cache, u64 key, struct lbr_known_step known)
{
	lbr_step_table_add(rcu_dereference_sched(cache->table), key,
			   (struct lbr_step_entry){ .known = known });
}

/* A library that is rebuilt and loaded again can differ in nothing but a frame's size. */
void __lbr_stack_mmap(struct vm_area_struct *vma)
{
	struct lbr_step_cache *cache;
	struct lbr_step_table *table;

	if (!vma->vm_file || !(vma->vm_flags & VM_EXEC))
		return;

	cache = lbr_step_cache_share(current, vma->vm_mm);
	if (!cache)
		return;

	rcu_read_lock();
	table = rcu_dereference(cache->table);
	for (unsigned int i = 0; i < nr_entries(table->bits); i++) {
		unsigned long ip = lbr_step_key_ip(key_of(&table->entries[i]));

		if (ip >= vma->vm_start && ip <= vma->vm_end)
			lbr_step_store(&table->entries[i], 0, (struct lbr_step_entry){ });
	}
	rcu_read_unlock();

	lbr_step_cache_put(cache);
}

bool lbr_step_cache_is_crowded(struct lbr_step_cache *cache)
{
	struct lbr_step_table *table;

	guard(rcu)();
	table = rcu_dereference(cache->table);
	return table->bits < MAX_BITS && READ_ONCE(table->added) > BIT(table->bits) / 2;
}

/* In a thread of the process. A step that another adds meanwhile is proven again. */
void lbr_step_cache_grow(struct lbr_step_cache *cache)
{
	struct lbr_step_table *old, *new;
	unsigned int bits;

	scoped_guard(rcu)
		bits = rcu_dereference(cache->table)->bits;

	new = lbr_step_table_alloc(current, min(bits + 1, (unsigned int)MAX_BITS));

	guard(rcu)();
	old = rcu_dereference(cache->table);
	if (!new) {
		/* Try again only after as many more steps. */
		WRITE_ONCE(old->added, 0);
		return;
	}

	lbr_step_table_copy(new, old);
	lbr_step_table_free(unrcu_pointer(xchg(&cache->table, RCU_INITIALIZER(new))));
}
