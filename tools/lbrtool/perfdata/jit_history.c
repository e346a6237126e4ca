// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "perfdata/jit_history.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/duration.h"

/* The blocks of a sum all end within this time. */
#define SUM_SPAN_NS (2 * NSEC_PER_SEC)

struct jit_tenant {
	u64 after_ns, seen_ns;
	u32 name;
};

/* The functions that have been at one address. */
struct jit_place {
	struct jit_tenant *tenants;
	size_t nr_tenants;
};

struct jit_past {
	struct jit_past *earlier;	/* with the same pid */
	pid_t pid;
	u64 from_ns, until_ns;
	char *problem;			/* not yet printed */
	bool has_warned;
	struct hashmap places;		/* address -> struct jit_place */
};

/*
 * When a frame's code ran. A line that was seen by @sure_ns came before that. A later line
 * may have too, unless it was still absent at @doubt_ns.
 */
struct moment {
	u64 sure_ns, doubt_ns;
};

void jit_history_add_process(struct jit_history *history, pid_t pid, u64 from_ns, u64 until_ns,
			     const char *problem)
{
	struct hashmap_entry *entry = hashmap_insert(&history->processes, &pid, sizeof(pid));
	struct jit_past past = {
		entry->value, pid, from_ns, until_ns, .problem = *problem ? xstrdup(problem) : NULL,
	};

	history->newest = xmemdup(&past, sizeof(past));
	entry->value = history->newest;
}

void jit_history_add_function(struct jit_history *history, u64 address, u64 after_ns, u64 seen_ns,
			      const char *name)
{
	struct jit_place *place;

	if (!history->newest)
		return;
	place = hashmap_get_or_new(&history->newest->places, &address, sizeof(address),
				   sizeof(*place));
	*array_add(place->tenants, place->nr_tenants) = (struct jit_tenant){
		after_ns, seen_ns, frame_name_id(&(struct frame_name){ .function = name }),
	};
}

/* 0 if two names are possible. A line may be written late, so the first serves for before it. */
static u32 name_at(const struct jit_place *place, struct moment moment)
{
	const struct jit_tenant *tenants = place->tenants;
	size_t next = count_up_to(tenants, place->nr_tenants, seen_ns, moment.sure_ns);
	u64 doubt_ns = next ? moment.doubt_ns : max_u64(moment.doubt_ns, tenants->after_ns + 1);
	u32 name = tenants[next ? next - 1 : 0].name;

	for (; next < place->nr_tenants && tenants[next].after_ns < doubt_ns; next++)
		if (tenants[next].name != name)
			return 0;
	return name;
}

static u32 name_frame(struct jit_past *past, u64 address, struct moment moment)
{
	const struct jit_place *place = hashmap_get(&past->places, &address, sizeof(address));
	u32 name = place ? name_at(place, moment) : 0;

	/* A process that ran on may have written its map since. */
	if (name || (!place && !past->until_ns))
		return name;
	if (place && !past->has_warned)
		jit_warn("process %d compiled other code at the address of a frame at about the time of its block, so that frame gets no name",
			 past->pid);
	past->has_warned |= !!place;
	if (past->problem)
		jit_warn("%s", past->problem);
	free(past->problem);
	past->problem = NULL;
	/* An empty name keeps the frame from being looked up in a map that is there now. */
	return frame_name_id(&(struct frame_name){ });
}

static const struct packed_stack *name_stack(const struct jit_history *history,
					     const struct packed_stack *stack,
					     const struct address_space *space,
					     struct moment moment, struct packed_stack **room)
{
	struct jit_past *past = hashmap_get(&history->processes, &space->pid, sizeof(space->pid));

	while (past && past->from_ns > moment.doubt_ns)
		past = past->earlier;
	if (!past || (past->until_ns && past->until_ns + SUM_SPAN_NS < moment.doubt_ns))
		return stack;
	*room = xrealloc(*room, packed_size(stack->nr_frames));
	memcpy(*room, stack, packed_size(stack->nr_frames));
	for (size_t i = 0; i < stack->nr_frames; i++) {
		struct packed_frame *frame = &(*room)->frames[i];
		u64 address = frame->address - (frame->kind == FRAME_RETURN);
		const struct mapping *mapping = space_find(space, address);

		if (frame->domain == FRAME_USER && !frame->name &&
		    (!mapping || mapping_may_be_generated(mapping)))
			frame->name = name_frame(past, address, moment);
	}
	return *room;
}

static struct moment moment_of(const struct block *block, u64 begin_ns)
{
	u64 start_ns = block_start_ns(block);

	if (block->count > 1)
		return (struct moment){
			max_u64(begin_ns, start_ns - min_u64(start_ns, SUM_SPAN_NS)), block->end_ns,
		};
	/* Code stays in place while a thread waits in it, so a line seen by then is not newer. */
	return (struct moment){
		block->flags & BLOCK_ESTIMATED ? start_ns : block->end_ns, start_ns,
	};
}

void jit_history_name_block(struct jit_history *history, u64 begin_ns, struct block *block,
			    struct waker *waker)
{
	u64 woken_ns = block->end_ns - min_u64(block->runqueue_ns, block->end_ns);

	if (!history->processes.count)
		return;
	block->stack = name_stack(history, block->stack, block->space, moment_of(block, begin_ns),
				  &history->stack);
	if (block->waker)
		waker->stack = name_stack(history, waker->stack, waker->space,
					  (struct moment){ woken_ns, woken_ns },
					  &history->waker_stack);
}

static void free_place(void *value)
{
	struct jit_place *place = value;

	free(place->tenants);
	free(place);
}

static void free_pasts(void *value)
{
	for (struct jit_past *past = value, *earlier; past; past = earlier) {
		earlier = past->earlier;
		hashmap_clear(&past->places, free_place);
		free(past->problem);
		free(past);
	}
}

void jit_history_free(struct jit_history *history)
{
	hashmap_clear(&history->processes, free_pasts);
	free(history->stack);
	free(history->waker_stack);
}
