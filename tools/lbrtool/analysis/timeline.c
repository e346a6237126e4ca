// SPDX-License-Identifier: GPL-2.0
#include "analysis/timeline.h"
#include "util/alloc.h"

#define FIRST_SHIFT	14
#define LAST_SHIFT	44

static void add_span(struct timeline *timeline, const struct timeline_span *added)
{
	u64 mean = added->time_ns / max_u64(added->count, 1);
	u64 key[] = {
		(u64)added->tid << 32 | __builtin_clzll(mean | 1),
		added->path->id,
		(uintptr_t)added->last_waker,
		added->end_ns >> timeline->shift,
	};
	struct hashmap_entry *entry = hashmap_insert(&timeline->spans, key, sizeof(key));
	struct timeline_span *span = entry->value;

	if (!span) {
		entry->value = xmemdup(added, sizeof(*added));
		return;
	}
	span->start_ns = min_u64(span->start_ns, added->start_ns);
	span->end_ns = max_u64(span->end_ns, added->end_ns);
	span->time_ns += added->time_ns;
	span->runqueue_ns += added->runqueue_ns;
	span->count += added->count;
}

static void coarsen(struct timeline *timeline)
{
	struct hashmap fine = timeline->spans;
	struct hashmap_entry *entry;

	timeline->spans = (struct hashmap){};
	timeline->shift = timeline->shift ? timeline->shift + 1 : FIRST_SHIFT;
	for (size_t at = 0; (entry = hashmap_next(&fine, &at));)
		add_span(timeline, entry->value);
	hashmap_clear(&fine, free);
}

void timeline_add(struct timeline *timeline, const struct block *block, const struct path *path,
		  const struct waker_step *last_waker)
{
	struct timeline_span span = {
		block->pid, block->tid, path, last_waker, block_start_ns(block), block->end_ns,
		block->length_ns, min_u64(block->runqueue_ns, block->length_ns), block->count,
	};

	add_span(timeline, &span);
	while (timeline->spans.count > TIMELINE_SPANS + timeline->extra_room) {
		/* At the last shift, spans differ in thread, path or waker, and cannot merge. */
		if (timeline->shift == LAST_SHIFT)
			timeline->extra_room += TIMELINE_SPANS;
		else
			coarsen(timeline);
	}
}

void timeline_free(struct timeline *timeline)
{
	hashmap_clear(&timeline->spans, free);
}
