// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "perfdata/internal.h"
#include "util/alloc.h"

#define CHUNK_WORDS (128UL * 1024 / sizeof(u64))

/* Records are copied once, into a chunk that is reused when its last one has gone out. */
struct order_chunk {
	struct order_chunk *next_spare;
	size_t nr_records;
	size_t used;
	u64 words[CHUNK_WORDS];
};

struct order_item {
	u64 time;
	u64 sequence;
	const struct perf_event_header *record;
	struct order_chunk *chunk;
};

static void start_chunk(struct order *order)
{
	struct order_chunk *chunk = order->spare;

	if (chunk)
		order->spare = chunk->next_spare;
	else
		chunk = xmalloc(sizeof(*chunk));
	chunk->nr_records = 0;
	chunk->used = 0;
	order->filling = chunk;
	order->bytes += sizeof(*chunk);
}

static void release_item(struct order *order, const struct order_item *item)
{
	struct order_chunk *chunk = item->chunk;

	order->bytes -= sizeof(*item);
	if (--chunk->nr_records)
		return;
	if (chunk == order->filling)
		order->filling = NULL;
	chunk->next_spare = order->spare;
	order->spare = chunk;
	order->bytes -= sizeof(*chunk);
}

static int compare_items(const void *left, const void *right)
{
	const struct order_item *a = left, *b = right;

	return a->time != b->time ? compare_u64(a->time, b->time) :
				    compare_u64(a->sequence, b->sequence);
}

/* Delivers the oldest records, as far as both limits allow. */
static int deliver_oldest(struct order *order, u64 last_time, size_t max_count)
{
	size_t done = 0;
	int result = 0;

	if (order->unsorted)
		qsort(order->items, order->nr_items, sizeof(*order->items), compare_items);
	order->unsorted = false;

	while (!result && done < max_count && order->items[done].time <= last_time) {
		result = order->deliver(order->context, order->items[done].record);
		release_item(order, &order->items[done++]);
	}
	order->nr_items -= done;
	if (done)
		memmove(order->items, order->items + done, order->nr_items * sizeof(*order->items));
	return result;
}

int order_add(struct order *order, const struct perf_event_header *record, u64 time)
{
	size_t words = (record->size + sizeof(u64) - 1) / sizeof(u64);
	struct order_chunk *chunk;

	if (!order->filling || order->filling->used + words > CHUNK_WORDS)
		start_chunk(order);
	chunk = order->filling;
	if (order->nr_items == order->capacity) {
		order->capacity = max_u64(2 * order->capacity, 1024);
		order->items = xreallocarray(order->items, order->capacity, sizeof(*order->items));
	}
	if (order->nr_items && time < order->items[order->nr_items - 1].time)
		order->unsorted = true;
	order->items[order->nr_items++] = (struct order_item){
		.time = time,
		.sequence = order->sequence++,
		.record = memcpy(chunk->words + chunk->used, record, record->size),
		.chunk = chunk,
	};
	chunk->used += words;
	chunk->nr_records++;
	order->bytes += sizeof(*order->items);
	order->newest = max_u64(order->newest, time);

	if (order->bytes > order->max_bytes)
		return deliver_oldest(order, UINT64_MAX, (order->nr_items + 1) / 2);
	return 0;
}

int order_end_round(struct order *order)
{
	u64 settled = order->newest_of_last_round;

	order->newest_of_last_round = order->newest;
	return deliver_oldest(order, settled, order->nr_items);
}

int order_flush(struct order *order, u64 last_time)
{
	return deliver_oldest(order, last_time, order->nr_items);
}

void order_free(struct order *order)
{
	for (size_t i = 0; i < order->nr_items; i++)
		release_item(order, &order->items[i]);
	free(order->items);
	while (order->spare) {
		struct order_chunk *chunk = order->spare;

		order->spare = chunk->next_spare;
		free(chunk);
	}
}
