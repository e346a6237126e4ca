// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/resolve.h"
#include "stack/build.h"
#include "util/alloc.h"

/* Each process has its own addresses, so the cache would grow with the forks. */
#define MAX_RESOLVED	32768
/* One more than is kept, so that the cut is noticed. */
#define KEY_FRAMES	(BLOCK_MAX_FRAMES + 1)

struct base {
	u64 id;
	struct record record;
};

/* The start of a cache key; the addresses follow. It has no padding. */
struct request {
	u64 generation;
	u64 base_id;
	char comm[BLOCK_COMM_SIZE];
	u32 flags;
	u16 nr_kernel;
	u8 kind;		/* enum wait_kind; NR_WAIT_KINDS for a waker */
	bool interrupt;
	u32 nr_user;
	u32 estimated;
};

static const struct stack *name_kernel_stack(struct profile *profile, const struct request *request,
					     const u64 *addresses,
					     const struct stack_context *context)
{
	const char **names = xcalloc(request->nr_kernel + 1, sizeof(*names));
	const struct stack *stack;

	/* All but the first are return addresses, which may lie just past their function. */
	for (size_t i = 0; i < request->nr_kernel; i++)
		names[i] = context->kernel_symbol(context->kernel, addresses[i] - (i > 0));
	stack = stacks_kernel(&profile->stacks, addresses, names, request->nr_kernel,
			      request->interrupt);
	free(names);
	return stack;
}

static struct resolved *name_stacks(struct profile *profile, const struct request *request,
				    const struct raw_stack *raw,
				    const struct stack_context *context, const struct base *base)
{
	struct resolved *resolved = xcalloc(1, sizeof(*resolved));
	struct record record = {};
	struct place place;

	/* The place is its own key, padding and all. */
	memset(&place, 0, sizeof(place));
	memcpy(place.comm, request->comm, sizeof(place.comm));
	place.interrupt = request->interrupt;
	judge_stack(&record, raw, context->space, base ? &base->record : NULL);
	place.user = stacks_user(&profile->stacks, &record, request->kind);
	record_clear(&record);

	resolved->kernel = name_kernel_stack(profile, request, raw->kernel, context);
	if (profile->kernel_frames || !place.user->depth)
		place.kernel = resolved->kernel;
	else
		place.kernel = stacks_kernel(&profile->stacks, NULL, NULL, 0, false);
	resolved->place = (void *)hashmap_insert(&profile->places, &place, sizeof(place))->key;
	return resolved;
}

static u64 *append_words(u64 *key, const void *words, size_t count)
{
	if (words && count)
		return mempcpy(key, words, count * sizeof(*key));
	return key;
}

static struct resolved *resolve(struct profile *profile, struct request *request, const char *comm,
				const struct raw_stack *raw, const struct stack_context *context,
				const struct base *base)
{
	struct hashmap_entry *entry;
	u64 *end;

	if (!profile->scratch)
		profile->scratch = xmalloc(sizeof(*request) + 3 * KEY_FRAMES * sizeof(u64));
	if (profile->resolved.count >= MAX_RESOLVED)
		hashmap_clear(&profile->resolved, free);

	memcpy(request->comm, comm, strnlen(comm, sizeof(request->comm) - 1));
	request->generation = context->generation;
	request->base_id = base ? base->id : 0;
	request->flags = raw->flags;
	request->nr_kernel = min_u64(raw->nr_kernel, BLOCK_MAX_FRAMES);
	request->nr_user = min_u64(raw->nr_user, KEY_FRAMES);
	end = mempcpy(profile->scratch, request, sizeof(*request));
	end = append_words(end, raw->kernel, request->nr_kernel);
	end = append_words(end, raw->user, request->nr_user);
	end = append_words(end, raw->targets, request->nr_user);

	entry = hashmap_insert(&profile->resolved, profile->scratch,
			       (end - profile->scratch) * sizeof(*end));
	if (!entry->value)
		entry->value = name_stacks(profile, request, raw, context, base);
	return entry->value;
}

struct resolved *resolve_block(struct profile *profile, const struct block *block,
			       const struct stack_context *context)
{
	struct request request = {
		.kind = wait_kind_of(block->state),
		.estimated = block->flags & BLOCK_ESTIMATED,
	};
	const struct base *base = NULL;

	if (block->stack.flags & LBR_STACK_FLAG_PARTIAL)
		base = hashmap_get(&profile->bases, &block->tid, sizeof(block->tid));
	return resolve(profile, &request, block->comm, &block->stack, context, base);
}

struct resolved *resolve_waker(struct profile *profile, const struct waker *waker,
			       const struct stack_context *context)
{
	struct request request = { .kind = NR_WAIT_KINDS, .interrupt = waker->interrupt };

	return resolve(profile, &request, waker->interrupt ? "" : waker->comm, &waker->stack,
		       context, NULL);
}

static void free_base(void *value)
{
	struct base *base = value;

	if (base)
		record_clear(&base->record);
	free(base);
}

void profile_forget_thread(struct profile *profile, pid_t tid)
{
	free_base(hashmap_remove(&profile->bases, &tid, sizeof(tid)));
}

void resolve_set_base(struct profile *profile, const struct block *block,
		      const struct stack_context *context)
{
	struct base *base = xcalloc(1, sizeof(*base));

	base->id = ++profile->nr_bases;
	judge_stack(&base->record, &block->stack, context->space, NULL);
	profile_forget_thread(profile, block->tid);
	hashmap_insert(&profile->bases, &block->tid, sizeof(block->tid))->value = base;
}

void resolve_free(struct profile *profile)
{
	hashmap_clear(&profile->bases, free_base);
	hashmap_clear(&profile->resolved, free);
	hashmap_clear(&profile->places, NULL);
	free(profile->scratch);
}
