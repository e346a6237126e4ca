// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "perfdata/callchain.h"
#include "perfdata/format.h"
#include "source/file/perf/deferred.h"
#include "util/alloc.h"
#include "util/bytes.h"

/* A chain may come before the block that its thread's wake-up ends, so recent ones are kept. */
#define MAX_CHAINS	16384
#define MAX_HELD	4096

struct held_block {
	struct block block;
	struct waker waker;
	struct packed_stack *stack, *waker_stack;
};

static bool is_deferred(const struct packed_stack *stack)
{
	return stack && stack->flags & STACK_FLAG_DEFERRED;
}

static struct packed_stack *copy_of(const struct packed_stack *stack)
{
	return xmemdup(stack, packed_size(stack->nr_frames));
}

/* Puts the user frames in the place of the cookie, if they have come. */
static void complete(const struct deferred_chains *deferred, struct packed_stack **stack)
{
	const struct packed_stack *user = NULL;
	size_t nr_kernel;

	if (!is_deferred(*stack))
		return;
	nr_kernel = (*stack)->nr_frames - 1;
	for (size_t i = 0; i < ARRAY_SIZE(deferred->chains) && !user; i++)
		user = hashmap_get(&deferred->chains[i], &(*stack)->frames[nr_kernel].address,
				   sizeof(u64));
	if (!user)
		return;
	*stack = xrealloc(*stack, packed_size(nr_kernel + user->nr_frames));
	memcpy((*stack)->frames + nr_kernel, user->frames, user->nr_frames * sizeof(*user->frames));
	(*stack)->nr_frames = nr_kernel + user->nr_frames;
	(*stack)->flags = user->flags;
	(*stack)->source = user->source;
}

static void drop_cookie(struct packed_stack *stack)
{
	if (!is_deferred(stack))
		return;
	stack->nr_frames--;
	stack->flags = LBR_STACK_FLAG_TRUNCATED;
}

/* Emits and frees the block if it has all of its frames, or if it must not wait. */
static bool release(struct deferred_chains *deferred, struct held_block *held, bool must)
{
	complete(deferred, &held->stack);
	complete(deferred, &held->waker_stack);
	if (!must && (is_deferred(held->stack) || is_deferred(held->waker_stack)))
		return false;
	deferred->nr_without_chain += is_deferred(held->stack);
	drop_cookie(held->stack);
	drop_cookie(held->waker_stack);
	held->block.stack = held->stack;
	held->waker.stack = held->waker_stack;
	held->block.waker = held->waker_stack ? &held->waker : NULL;
	deferred->emit(deferred->context, &held->block);
	free(held->stack);
	free(held->waker_stack);
	return true;
}

/* Those that involve the thread @given_up go out as they are; 0 means all, and -1 none. */
static void release_held(struct deferred_chains *deferred, pid_t given_up)
{
	size_t kept = 0;

	for (size_t i = 0; i < deferred->nr_held; i++) {
		struct held_block *held = &deferred->held[i];
		bool must = !given_up || held->block.tid == given_up || held->waker.tid == given_up;

		if (!release(deferred, held, must))
			deferred->held[kept++] = *held;
	}
	deferred->nr_held = kept;
}

void deferred_add_block(struct deferred_chains *deferred, const struct block *block)
{
	struct held_block held = { };

	if (!is_deferred(block->stack) && !(block->waker && is_deferred(block->waker->stack))) {
		deferred->emit(deferred->context, block);
		return;
	}
	held.block = *block;
	held.stack = copy_of(block->stack);
	if (block->waker) {
		held.waker = *block->waker;
		held.waker_stack = copy_of(block->waker->stack);
	}
	if (release(deferred, &held, false))
		return;
	if (deferred->nr_held == MAX_HELD)
		release_held(deferred, deferred->held->block.tid);
	deferred->held = deferred->held ?: xcalloc(MAX_HELD, sizeof(held));
	deferred->held[deferred->nr_held++] = held;
}

bool deferred_add_record(struct deferred_chains *deferred, const struct perf_event_header *record)
{
	struct bytes body = bytes_over(record + 1, record->size - sizeof(*record));
	struct callchain chain = { };
	struct hashmap_entry *entry;
	struct packed_stack *user;
	u64 cookie;

	if (record->type != PERFDATA_RECORD_CALLCHAIN_DEFERRED)
		return true;
	cookie = bytes_u64(&body);
	chain.nr_user = bytes_u64(&body);
	chain.user = bytes_take_array(&body, chain.nr_user, sizeof(u64));
	if (body.overrun)
		return false;
	if (deferred->chains[0].count == MAX_CHAINS) {
		hashmap_clear(&deferred->chains[1], free);
		deferred->chains[1] = deferred->chains[0];
		deferred->chains[0] = (struct hashmap){ };
	}
	entry = hashmap_insert(&deferred->chains[0], &cookie, sizeof(cookie));
	user = entry->value;
	callchain_pack_by_frame_pointers(&user, chain);
	entry->value = user;
	release_held(deferred, -1);
	return true;
}

void deferred_give_up(struct deferred_chains *deferred, pid_t tid)
{
	release_held(deferred, tid);
}

void deferred_free(struct deferred_chains *deferred)
{
	for (size_t i = 0; i < deferred->nr_held; i++) {
		free(deferred->held[i].stack);
		free(deferred->held[i].waker_stack);
	}
	free(deferred->held);
	hashmap_clear(&deferred->chains[0], free);
	hashmap_clear(&deferred->chains[1], free);
}
