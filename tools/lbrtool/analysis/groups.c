// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/groups.h"
#include "symbols/sites.h"
#include "util/alloc.h"

static u64 hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

/* The key is all that a group prints only once. Frames are compared by file and offset. */
static struct hashmap_entry *find_group(struct hashmap *groups, const struct thread *thread)
{
	const struct stack *stack = &thread->stack;
	const struct wait *wait = wait_of(thread);
	u64 *key = xcalloc(5 + 4 * stack->nr_frames, sizeof(*key)), *at = key;
	struct hashmap_entry *entry;

	*at++ = hash_text(thread->note);
	*at++ = hash_text(wait->syscall);
	*at++ = stack->flags;
	*at++ = thread->record.nr_branches ? thread->tid : 0;
	*at++ = thread->state << 8 | stack->source << 2 | !wait->deadlock << 1 |
		!wait->wakeups_per_second;
	for (size_t i = 0; i < stack->nr_frames; i++) {
		const struct frame *frame = &stack->frames[i];
		struct site sites[MAX_FRAME_SITES];

		*at++ = (uintptr_t)frame->dso;
		*at++ = frame->dso ? frame->offset : frame->address;
		*at++ = (u64)frame->name << 32 | frame->gap_follows << 16 | frame->kind << 8 |
			frame->origin;
		/* The first site tells which function left by a tail call, if one did. */
		frame_sites(stack, i, false, sites);
		*at++ = (uintptr_t)sites->function;
	}
	entry = hashmap_insert(groups, key, (at - key) * sizeof(*key));
	free(key);
	return entry;
}

static int urgency(const struct thread *thread)
{
	const struct wait *wait = wait_of(thread);

	if (wait->deadlock)
		return 3;
	if (thread->state == 'D')
		return 2;
	return wait->nr_holders && !wait->holders->is_process;
}

static int compare_groups(const void *left, const void *right)
{
	const struct thread *a = ((const struct group *)left)->members[0];
	const struct thread *b = ((const struct group *)right)->members[0];

	return urgency(b) - urgency(a) ?: (a > b) - (a < b);
}

size_t groups_make(const struct snapshot *snapshot, struct group **groups)
{
	struct hashmap by_stack = { };
	size_t nr = 0;

	*groups = xcalloc(snapshot->nr_threads, sizeof(**groups));
	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		struct hashmap_entry *entry = find_group(&by_stack, &snapshot->threads[i]);
		struct group *group = entry->value ?: &(*groups)[nr++];

		entry->value = group;
		*array_add(group->members, group->nr) = &snapshot->threads[i];
	}
	hashmap_clear(&by_stack, NULL);
	qsort(*groups, nr, sizeof(**groups), compare_groups);
	return nr;
}

void groups_free(struct group *groups, size_t nr)
{
	while (nr--)
		free(groups[nr].members);
	free(groups);
}
