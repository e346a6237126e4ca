// SPDX-License-Identifier: GPL-2.0
/* A live process's memory and maps, read through the killable child and cached. */
#include <errno.h>
#include <string.h>

#include "host/killable.h"
#include "source/live/process.h"
#include "util/alloc.h"

#define PAGE_SIZE	4096UL
#define STACK_BLOCK	(4 * PAGE_SIZE)

struct page {
	size_t size;		/* 0 if it cannot be read */
	u8 bytes[];
};

/* Reads @ahead bytes from @start on, and caches each page of them. */
static void fetch(struct live_thread *thread, struct hashmap *cache, u64 start, size_t ahead)
{
	struct live_process *process = thread->process;
	ssize_t size = -ETIMEDOUT;
	u8 block[STACK_BLOCK];
	size_t at = 0;

	if (process->parts & PROBE_MEMORY)
		size = killable_read_memory(thread->probe->tid, block, ahead, start);
	if (size == -ETIMEDOUT)
		process->parts &= ~PROBE_MEMORY;
	size = size < 0 ? 0 : size;
	do {
		u64 address = start + at;
		struct hashmap_entry *entry = hashmap_insert(cache, &address, sizeof(address));
		size_t length = min_u64(size - at, PAGE_SIZE);
		struct page *page = xmalloc(sizeof(*page) + length);

		page->size = length;
		memcpy(page->bytes, block + at, length);
		free(entry->value);
		entry->value = page;
		at += PAGE_SIZE;
	} while (at < (size_t)size);
}

static bool read_cached(struct live_thread *thread, struct hashmap *cache, size_t ahead,
			u64 address, u8 *data, size_t size)
{
	const struct probe *probe = thread->probe;
	u64 above_sp = address - probe->sp;

	if (probe->stack.size > 0 && above_sp < (u64)probe->stack.size &&
	    size <= probe->stack.size - above_sp) {
		memcpy(data, probe_data(probe, probe->stack) + above_sp, size);
		return true;
	}
	while (size) {
		u64 start = address & -PAGE_SIZE;
		size_t length = min_u64(size, start + PAGE_SIZE - address);
		const struct page *page;

		if (!hashmap_get(cache, &start, sizeof(start)))
			fetch(thread, cache, start, ahead);
		page = hashmap_get(cache, &start, sizeof(start));
		if (address - start + length > page->size)
			return false;
		memcpy(data, page->bytes + (address - start), length);
		address += length;
		data += length;
		size -= length;
	}
	return true;
}

bool thread_read_stack(void *context, u64 address, void *data, size_t size)
{
	struct live_thread *thread = context;

	return read_cached(thread, &thread->stack_pages, STACK_BLOCK, address, data, size);
}

bool thread_read_data(struct live_thread *thread, u64 address, void *data, size_t size)
{
	return read_cached(thread, &thread->process->pages, PAGE_SIZE, address, data, size);
}

const struct address_space *process_maps(struct live_process *process)
{
	if (!process->maps_read && (process->parts & PROBE_MEMORY)) {
		char *text = probe_maps(process->living_tid);

		if (text)
			space_parse_maps(&process->mapped, process->living_tid, text);
		else if (errno == ETIMEDOUT)
			process->parts &= ~PROBE_MEMORY;
		process->maps_read = true;
		free(text);
	}
	return process->mapped.nr_mappings ? &process->mapped : NULL;
}
