// SPDX-License-Identifier: GPL-2.0
/* Puts blocks in the file, with all that it takes to name their addresses elsewhere. */
#include <string.h>

#include "source/collect/internal.h"
#include "util/duration.h"

/* Whether the key was new. */
static bool first_sight(struct hashmap *seen, u64 key)
{
	size_t before = seen->count;

	hashmap_insert(seen, &key, sizeof(key));
	return seen->count > before;
}

/* The kernel moves at each boot, so the file carries the few of its symbols that it needs. */
static void store_kernel_symbols(struct recorder *recorder, const struct raw_stack *stack)
{
	for (size_t i = 0; i < stack->nr_kernel; i++) {
		u64 address = stack->kernel[i] - (i > 0);
		const struct ksym *symbol;

		if (!first_sight(&recorder->kernel_addresses, address))
			continue;
		symbol = ksyms_find(&recorder->ksyms, address);
		if (symbol && (address == symbol->address ||
			       first_sight(&recorder->kernel_addresses, symbol->address)))
			recording_put_kernel_symbol(recorder->writer, symbol->address, symbol->size,
						    symbol->name);
	}
}

u64 store_kernel_address(struct recorder *recorder, const char *function)
{
	struct hashmap_entry *entry = hashmap_insert(&recorder->kernel_names, function,
						     strlen(function));

	if (!entry->value)
		entry->value = (void *)ksyms_address(&recorder->ksyms, function);
	/* One on, as a return address would be. */
	return entry->value ? (uintptr_t)entry->value + 1 : 0;
}

static bool is_wanted(const struct recorder *recorder, const struct block *block)
{
	if (block->flags & BLOCK_BASE_STACK)
		return true;
	return block->pid != recorder->self &&
	       recorder->target.wait_kinds & BIT(wait_kind_of(block->state)) &&
	       (block->count > 1 || block->length_ns >= recorder->target.min_ns);
}

void store_block(struct recorder *recorder, const struct block *block)
{
	if (!is_wanted(recorder, block))
		return;
	sideband_advance(recorder, block->end_ns);
	sideband_describe(recorder, block->pid, block->end_ns);
	store_kernel_symbols(recorder, &block->stack);
	if (block->waker && !block->waker->interrupt)
		sideband_describe(recorder, block->waker->pid, block->end_ns);
	if (block->waker)
		store_kernel_symbols(recorder, &block->waker->stack);
	recording_put_block(recorder->writer, block);
	recorder->nr_blocks += block->count;
	recorder->blocked_ns += block->length_ns;
}

void recorder_add_block(struct recorder *recorder, const struct block *block)
{
	sleepers_forget(&recorder->sleepers, block->tid);
	store_block(recorder, block);
}

void recorder_add_loss(struct recorder *recorder, const char *what, u64 count)
{
	struct hashmap_entry *entry;

	if (!count)
		return;
	entry = hashmap_insert(&recorder->losses, what, strlen(what));
	entry->value = (void *)((uintptr_t)entry->value + count);
	recording_put_loss(recorder->writer, count, monotonic_ns());
}
