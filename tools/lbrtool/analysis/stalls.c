// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/stalls.h"
#include "util/alloc.h"

/* One stall is enough for a save, so more suspects than this only wait for their turn. */
#define MAX_SUSPECTS 4096

static u64 hash_place(const struct block *block)
{
	u64 key[] = {
		block->pid, block->state,
		hash_bytes(block->stack, packed_size(block->stack->nr_frames)),
	};

	return hash_bytes(key, sizeof(key));
}

void stall_watch_add(struct stall_watch *watch, const struct block *block)
{
	u64 longest = block->count > 1 ? max_u64(block->max_ns, block->length_ns / block->count) :
					 block->length_ns;
	struct hashmap_entry *listed;
	struct long_block *suspect;
	u64 place;

	/* After a loss of records, a block may be as short as any. */
	if (longest < watch->min_ns || block->flags & BLOCK_ESTIMATED ||
	    watch->suspects.count == MAX_SUSPECTS)
		return;
	listed = hashmap_insert(&watch->listed, &block->tid, sizeof(block->tid));
	if ((uintptr_t)listed->value == block_start_ns(block))
		return;
	listed->value = (void *)block_start_ns(block);
	place = hash_place(block);
	if (hashmap_get(&watch->idle_places, &place, sizeof(place)))
		return;
	suspect = array_add(watch->suspects.all, watch->suspects.count);
	*suspect = (struct long_block){
		block->pid, block->tid, .seen_ns = block->end_ns, longest, place,
	};
	memcpy(suspect->comm, block->comm, sizeof(suspect->comm) - 1);
}

void stall_watch_forget_thread(struct stall_watch *watch, pid_t tid)
{
	hashmap_remove(&watch->listed, &tid, sizeof(tid));
}

void stall_watch_acquit(struct stall_watch *watch, const struct long_block_list *idle)
{
	for (const struct long_block *each = idle->all; each < idle->all + idle->count; each++)
		hashmap_insert(&watch->idle_places, &each->place, sizeof(u64))->value = watch;
}

void stall_watch_free(struct stall_watch *watch)
{
	free(watch->suspects.all);
	hashmap_clear(&watch->listed, NULL);
	hashmap_clear(&watch->idle_places, NULL);
}

static void note_path(void *context, const struct block *block, const struct path *path,
		      const struct waker_step *last_waker __maybe_unused)
{
	struct stall_trial *trial = context;
	struct long_block *suspect = trial->suspects->all;

	for (size_t i = 0; i < trial->suspects->count; i++, suspect++)
		if (suspect->tid == block->tid && block_start_ns(block) < suspect->seen_ns &&
		    suspect->seen_ns <= block->end_ns && block->length_ns >= suspect->length_ns / 2)
			suspect->path = path;
}

/* The idle rule compares only threads of one name, so the others' files need not be read. */
static void try_block(struct block_sink *sink, const struct block *block)
{
	struct stall_trial *trial = (struct stall_trial *)sink;
	struct block without_waker = *block;

	without_waker.waker = NULL;
	if (hashmap_get(&trial->names, block->comm, strnlen(block->comm, BLOCK_COMM_SIZE - 1)))
		trial->profile->sink.block(&trial->profile->sink, &without_waker);
}

static void try_task(struct block_sink *sink, const struct task_event *event)
{
	struct block_sink *profile = &((struct stall_trial *)sink)->profile->sink;

	profile->task(profile, event);
}

static void ignore_loss(struct block_sink *sink __maybe_unused, u64 count __maybe_unused,
			u64 time_ns __maybe_unused)
{
}

void stall_trial_open(struct stall_trial *trial, struct long_block_list *suspects)
{
	*trial = (struct stall_trial){
		{ .block = try_block, .task = try_task, .loss = ignore_loss }, suspects,
		.profile = profile_new(&(struct profile_options){
			.wait_kinds = ALL_WAIT_KINDS, .added = note_path, .context = trial,
		}),
	};
	for (size_t i = 0; i < suspects->count; i++)
		hashmap_insert(&trial->names, suspects->all[i].comm,
			       strlen(suspects->all[i].comm))->value = trial;
}

static int compare_lengths(const void *a, const void *b)
{
	return compare_u64(((const struct long_block *)b)->length_ns,
			   ((const struct long_block *)a)->length_ns);
}

void stall_trial_decide(struct stall_trial *trial)
{
	struct long_block_list *list = trial->suspects;
	size_t kept = 0;

	profile_rank(trial->profile);
	for (size_t i = 0; i < list->count; i++)
		if (list->all[i].path && !list->all[i].path->idle)
			list->all[kept++] = list->all[i];
	list->count = kept;
	if (kept)
		qsort(list->all, kept, sizeof(*list->all), compare_lengths);
}

void stall_trial_close(struct stall_trial *trial)
{
	hashmap_clear(&trial->names, NULL);
	profile_free(trial->profile);
}
