// SPDX-License-Identifier: GPL-2.0
/* A window is a list of slices. Each owns all that its items need, and is dropped as a whole. */
#include <string.h>

#include "perfdata/perfdata.h"
#include "source/collect/collector.h"
#include "source/collect/window.h"
#include "util/alloc.h"
#include "util/hashmap.h"

#define SLICES_PER_WINDOW	16
#define SLICE_MAX_BYTES		(WINDOW_MAX_BYTES / SLICES_PER_WINDOW)
/* From so many items on, a slice sums its short blocks. */
#define SLICE_SINGLES		8192

struct window_item {
	enum { ITEM_BLOCK, ITEM_TASK, ITEM_LOSS } kind;
	union {
		struct block block;
		struct task_event task;
		struct { u64 count, time_ns; } loss;
	};
};

struct window_slice {
	struct window_slice *next;
	u64 start_ns, end_ns;
	struct window_item *items;
	size_t nr_items;
	struct hashmap values;	/* stacks, wakers and names are their own keys */
	struct hashmap spaces;	/* by generation and pid */
	struct hashmap sums;	/* the index of each, plus one */
	size_t bytes;
};

static struct window *window_of(struct block_sink *sink)
{
	return (struct window *)sink;
}

static void charge(struct window *window, size_t bytes)
{
	window->newest->bytes += bytes;
	window->bytes += bytes;
}

static struct hashmap_entry *find_or_add(struct window *window, struct hashmap *map,
					 const void *key, size_t size)
{
	size_t before = map->count;
	struct hashmap_entry *entry = hashmap_insert(map, key, size);

	if (map->count > before)
		charge(window, sizeof(*entry) + size);
	return entry;
}

static const void *keep_value(struct window *window, const void *value, size_t size)
{
	return find_or_add(window, &window->newest->values, value, size)->key;
}

static const struct packed_stack *keep_stack(struct window *window,
					     const struct packed_stack *stack)
{
	return keep_value(window, stack, packed_size(stack->nr_frames));
}

static const struct address_space *keep_space(struct window *window,
					      const struct address_space *space)
{
	u64 key[] = { space->generation, space->pid };
	struct hashmap_entry *entry = find_or_add(window, &window->newest->spaces, key,
						  sizeof(key));
	size_t size = space->nr_mappings * sizeof(*space->mappings);
	struct address_space *copy;

	if (entry->value)
		return entry->value;
	copy = xmalloc(sizeof(*copy) + size);
	*copy = *space;
	if (size)
		copy->mappings = memcpy(copy + 1, space->mappings, size);
	charge(window, sizeof(*copy) + size);
	entry->value = copy;
	return copy;
}

static const struct waker *keep_waker(struct window *window, const struct waker *waker)
{
	struct waker copy;

	/* The copy is its own key, padding and all. */
	memset(&copy, 0, sizeof(copy));
	copy.pid = waker->pid;
	copy.tid = waker->tid;
	memcpy(copy.comm, waker->comm, strnlen(waker->comm, sizeof(copy.comm) - 1));
	copy.interrupt = waker->interrupt;
	copy.stack = keep_stack(window, waker->stack);
	copy.space = keep_space(window, waker->space);
	return keep_value(window, &copy, sizeof(copy));
}

static void add_item(struct window *window, struct window_item item)
{
	*array_add(window->newest->items, window->newest->nr_items) = item;
	charge(window, sizeof(item));
}

/* False if the block is the first of its sum. Lengths within a sum differ by a factor of 2. */
static bool add_to_sum(struct window *window, const struct block *block)
{
	struct window_slice *slice = window->newest;
	u64 key[] = {
		block->tid, block->state, block->flags, (uintptr_t)block->stack,
		(uintptr_t)block->space, (uintptr_t)block->waker,
		hash_bytes(block->comm, strnlen(block->comm, sizeof(block->comm))),
		__builtin_clzll(block->length_ns / block->count | 1),
	};
	struct hashmap_entry *entry = find_or_add(window, &slice->sums, key, sizeof(key));
	struct block *sum;

	if (!entry->value) {
		entry->value = (void *)(slice->nr_items + 1);
		return false;
	}
	sum = &slice->items[(uintptr_t)entry->value - 1].block;
	sum->end_ns = max_u64(sum->end_ns, block->end_ns);
	sum->length_ns += block->length_ns;
	sum->runqueue_ns += block->runqueue_ns;
	sum->count += block->count;
	sum->max_ns = max_u64(sum->max_ns, block->max_ns);
	return true;
}

static void add_block(struct block_sink *sink, const struct block *found)
{
	struct window *window = window_of(sink);
	struct block block = *found;

	block.stack = keep_stack(window, found->stack);
	block.space = keep_space(window, found->space);
	block.waker = found->waker ? keep_waker(window, found->waker) : NULL;
	if (block.count == 1)
		block.max_ns = block.length_ns;
	if (window->newest->nr_items < SLICE_SINGLES || !block.count ||
	    block.length_ns / block.count >= LONG_BLOCK_NS || !add_to_sum(window, &block))
		add_item(window, (struct window_item){ ITEM_BLOCK, .block = block });
}

static void add_task(struct block_sink *sink, const struct task_event *event)
{
	struct window_item item = { ITEM_TASK, .task = *event };

	if (event->comm)
		item.task.comm = keep_value(window_of(sink), event->comm, strlen(event->comm));
	add_item(window_of(sink), item);
}

static void add_loss(struct block_sink *sink, u64 count, u64 time_ns)
{
	add_item(window_of(sink), (struct window_item){ ITEM_LOSS, .loss = { count, time_ns } });
}

static void drop_oldest(struct window *window)
{
	struct window_slice *slice = window->oldest;

	for (size_t i = 0; i < slice->nr_items; i++)
		if (slice->items[i].kind == ITEM_TASK)
			perfdata_apply(window->tasks, &slice->items[i].task);
	window->oldest = slice->next;
	window->start_ns = slice->end_ns;
	window->bytes -= slice->bytes;
	hashmap_clear(&slice->values, NULL);
	hashmap_clear(&slice->spaces, free);
	hashmap_clear(&slice->sums, NULL);
	free(slice->items);
	free(slice);
}

static void move_on(struct block_sink *sink, u64 time_ns)
{
	struct window *window = window_of(sink);
	struct window_slice *slice = window->newest;

	if (time_ns < slice->start_ns + window->length_ns / SLICES_PER_WINDOW &&
	    slice->bytes < SLICE_MAX_BYTES)
		return;
	slice->end_ns = time_ns;
	slice->next = xcalloc(1, sizeof(*slice));
	slice->next->start_ns = time_ns;
	window->newest = slice->next;
	while (window->oldest != slice && window->oldest->end_ns + window->length_ns < time_ns)
		drop_oldest(window);
	while (window->oldest != slice && window->bytes > WINDOW_MAX_BYTES) {
		drop_oldest(window);
		window->was_full = true;
	}
}

static void note_begin(struct block_sink *sink, u64 time_ns)
{
	window_of(sink)->start_ns = time_ns;
	window_of(sink)->newest->start_ns = time_ns;
}

static void note_end(struct block_sink *sink __maybe_unused, u64 time_ns __maybe_unused,
		     bool cut_short __maybe_unused)
{
}

struct window *window_new(u64 length_ns)
{
	static const struct perfdata_handlers no_handlers;
	struct window *window = xcalloc(1, sizeof(*window));

	window->sink = (struct block_sink){
		.begin = note_begin, .end = note_end, .block = add_block, .task = add_task,
		.loss = add_loss, .drained = move_on,
	};
	window->length_ns = length_ns;
	window->newest = xcalloc(1, sizeof(*window->newest));
	window->oldest = window->newest;
	window->tasks = perfdata_open_live(&no_handlers, NULL);
	return window;
}

u64 window_start(const struct window *window, u64 end_ns)
{
	return max_u64(window->start_ns, end_ns - min_u64(end_ns, window->length_ns));
}

static void replay_item(const struct window_item *item, u64 start_ns, struct block_sink *sink)
{
	struct window_item cut = *item;

	switch (item->kind) {
	case ITEM_BLOCK:
		if (block_cut_before(&cut.block, start_ns))
			sink->block(sink, &cut.block);
		break;
	case ITEM_TASK:
		/* Time 0 stays: it marks what was there before the recording. */
		if (cut.task.time_ns)
			cut.task.time_ns = max_u64(cut.task.time_ns, start_ns);
		sink->task(sink, &cut.task);
		break;
	case ITEM_LOSS:
		if (item->loss.time_ns >= start_ns)
			sink->loss(sink, item->loss.count, item->loss.time_ns);
	}
}

void window_replay(const struct window *window, u64 start_ns, struct block_sink *sink)
{
	perfdata_describe_tasks(window->tasks, sink);
	for (const struct window_slice *slice = window->oldest; slice; slice = slice->next)
		for (size_t i = 0; i < slice->nr_items; i++)
			replay_item(&slice->items[i], start_ns, sink);
}

void window_free(struct window *window)
{
	if (!window)
		return;
	while (window->oldest)
		drop_oldest(window);
	perfdata_close(window->tasks);
	free(window);
}
