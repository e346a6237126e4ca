// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/groups.h"
#include "symbols/sites.h"
#include "util/alloc.h"

/* Folding so few threads would hide more than it saves. */
#define FEW_THREADS	3
/* Up to so many processes, the first thread of each is shown even if it is idle. */
#define FEW_PROCESSES	4

enum standing thread_standing(const struct thread *thread)
{
	const struct wait *wait = wait_of(thread);

	if (wait->deadlock)
		return STANDING_DEADLOCKED;
	if (thread->state == 'T' || thread->state == 't' || wait->purpose == AWAITS_THAW)
		return STANDING_STOPPED;
	if (thread->state == 'D')
		return STANDING_UNINTERRUPTIBLE;
	if (thread->state == 'R')
		return STANDING_RUNNING;
	if (thread_has_exited(thread))
		return STANDING_EXITED;
	if (wait->nr_holders || wait->resource.kind == RESOURCE_RUNTIME_LOCK)
		return STANDING_HELD_UP;
	return wait->purpose == AWAITS_WORK || wait->purpose == AWAITS_CLIENTS ? STANDING_IDLE :
										 STANDING_ASLEEP;
}

/* The ids of the threads and processes that hold a lock which another thread waits for. */
static void find_owners(const struct snapshot *snapshot, struct hashmap *owners)
{
	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		const struct wait *wait = wait_of(&snapshot->threads[i]);

		for (size_t k = 0; k < wait->nr_holders; k++)
			if (wait->holders[k].tie == TIE_OWED)
				hashmap_insert(owners, &wait->holders[k].id, sizeof(pid_t))->value =
					owners;
	}
}

void groups_fold_idle(struct snapshot *snapshot)
{
	struct thread *end = snapshot->threads + snapshot->nr_threads;
	struct hashmap owners = { };
	size_t count = 0;

	find_owners(snapshot, &owners);
	for (struct thread *thread = snapshot->threads; thread < end; thread++) {
		thread->is_folded =
			thread_standing(thread) == STANDING_IDLE && !thread->note &&
			!thread->record.nr_branches &&
			snapshot_process_of(snapshot, thread)->is_whole &&
			!hashmap_get(&owners, &thread->tid, sizeof(pid_t)) &&
			(thread->tid != thread->pid || snapshot->nr_processes > FEW_PROCESSES);
		count += thread->is_folded;
	}
	for (struct thread *thread = snapshot->threads; thread < end; thread++)
		thread->is_folded &= count > FEW_THREADS;
	hashmap_clear(&owners, NULL);
}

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
	*at++ = thread->state << 16 | thread_standing(thread) << 8 | stack->source << 2 |
		!wait->same_place_ns << 1 | !wait->wakeups_per_second;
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
		struct hashmap_entry *entry;
		struct group *group;

		if (snapshot->threads[i].is_folded)
			continue;
		entry = find_group(&by_stack, &snapshot->threads[i]);
		group = entry->value ?: &(*groups)[nr++];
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
