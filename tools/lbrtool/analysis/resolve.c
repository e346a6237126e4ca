// SPDX-License-Identifier: GPL-2.0
/* From packed stacks to places. Each distinct stack is built and named only once. */
#include <string.h>

#include "analysis/profile.h"
#include "stack/build.h"
#include "util/alloc.h"

/* Each process has its own addresses, so the cache would grow with the forks. */
#define MAX_RESOLVED 32768

struct base_stack {
	u64 id;
	struct stack stack;
};

/* The start of a cache key; the packed stack follows. It has no padding. */
struct resolve_key {
	u64 generation;
	u64 base_id;
	char comm[BLOCK_COMM_SIZE];
	pid_t jit_pid;
	u16 kind;		/* enum wait_kind; NR_WAIT_KINDS for a waker */
	bool interrupt;
	bool estimated;
};

static bool has_prefix(const char *name, const char * const *prefixes)
{
	for (; name && *prefixes; prefixes++)
		if (!strncmp(name, *prefixes, strlen(*prefixes)))
			return true;
	return false;
}

const struct site *path_wait_channel(const struct path *path)
{
	static const char * const scheduler[] = {
		"schedule", "__schedule", "io_schedule", "preempt_schedule", "finish_task_switch",
		"try_to_wake_up", "default_wake_function", "wake_up_", "__wake_up",
		"autoremove_wake_function", NULL
	};
	const struct site_list *kernel = path->kernel;

	for (size_t i = 0; i < kernel->depth; i++)
		if (kernel->sites[i]->function && !has_prefix(kernel->sites[i]->label, scheduler))
			return kernel->sites[i];
	return NULL;
}

static const char * const interrupt_entry[] = { "asm_", "do_interrupt_handler", NULL };

/*
 * A task that sends a packet over loopback or veth also delivers it, in a soft interrupt
 * that it runs before the send returns. The wake-up is then that task's doing.
 */
static bool delivers_own_packet(const struct stack *kernel)
{
	static const char * const delivery[] = { "process_backlog", NULL };
	static const char * const sending[] = { "__dev_queue_xmit", "dev_queue_xmit", NULL };
	bool delivers = false;

	for (size_t i = 0; i < kernel->nr_frames; i++) {
		const char *function = frame_name_of(kernel->frames[i].name)->function;

		if (has_prefix(function, interrupt_entry))
			return false;
		if (delivers && has_prefix(function, sending))
			return true;
		delivers |= has_prefix(function, delivery);
	}
	return false;
}

/* Leaves out the tracer's own frames, and for an interrupt, the code that it cut into. */
static struct stack trim_kernel_frames(struct stack kernel, bool interrupt)
{
	static const char * const tracer[] = {
		"perf_trace_", "__traceiter_", "bpf_prog_", "bpf_trace_run", "__bpf_trace_",
		"bpf_trampoline_", "trace_sched_", NULL
	};

	while (kernel.nr_frames &&
	       has_prefix(frame_name_of(kernel.frames->name)->function, tracer)) {
		kernel.frames++;
		kernel.nr_frames--;
	}
	for (size_t i = 0; interrupt && i < kernel.nr_frames; i++)
		if (has_prefix(frame_name_of(kernel.frames[i].name)->function, interrupt_entry))
			kernel.nr_frames = i + 1;
	return kernel;
}

static struct resolved *name_stack(struct profile *profile, const struct resolve_key *key,
				   const struct capture *capture)
{
	struct resolved *resolved = xcalloc(1, sizeof(*resolved));
	struct stack stack = stack_build(capture), user = stack_user_part(&stack);
	struct stack kernel = stack_kernel_part(&stack);
	struct place place;

	/* The place is its own key, padding and all. */
	memset(&place, 0, sizeof(place));
	place.interrupt = key->interrupt && !delivers_own_packet(&kernel);
	kernel = trim_kernel_frames(kernel, place.interrupt);
	if (!place.interrupt)
		memcpy(place.comm, key->comm, sizeof(place.comm));
	else if (user.nr_frames)
		user = (struct stack){ };
	place.user = sites_of_stack(&profile->sites, &user, key->kind, key->kind == WAIT_RUNQUEUE);
	resolved->kernel = sites_of_stack(&profile->sites, &kernel, NR_WAIT_KINDS, false);
	place.kernel = resolved->kernel;
	if (!profile->options.kernel_frames && user.nr_frames) {
		kernel.nr_frames = 0;
		place.kernel = sites_of_stack(&profile->sites, &kernel, NR_WAIT_KINDS, false);
	}
	resolved->place = (void *)hashmap_insert(&profile->places, &place, sizeof(place))->key;
	stack_clear(&stack);
	return resolved;
}

static struct resolved *resolve(struct profile *profile, struct resolve_key *key, const char *comm,
				const struct capture *capture)
{
	size_t size = packed_size(capture->recorded->nr_frames);
	struct hashmap_entry *entry;

	if (!profile->scratch)
		profile->scratch = xmalloc(sizeof(*key) + packed_size(UINT16_MAX));
	if (profile->resolved.count >= MAX_RESOLVED)
		hashmap_clear(&profile->resolved, free);
	memcpy(key->comm, comm, strnlen(comm, sizeof(key->comm) - 1));
	key->generation = capture->space->generation;
	key->jit_pid = capture->space->pid;
	memcpy(mempcpy(profile->scratch, key, sizeof(*key)), capture->recorded, size);
	entry = hashmap_insert(&profile->resolved, profile->scratch, sizeof(*key) + size);
	if (!entry->value)
		entry->value = name_stack(profile, key, capture);
	return entry->value;
}

struct resolved *resolve_block(struct profile *profile, const struct block *block)
{
	const struct base_stack *base = NULL;
	struct resolve_key key = {
		.kind = wait_kind_of(block->state), .estimated = block->flags & BLOCK_ESTIMATED,
	};
	struct capture capture = { .space = block->space, .recorded = block->stack };

	if (block->stack->flags & LBR_STACK_FLAG_PARTIAL)
		base = hashmap_get(&profile->bases, &block->tid, sizeof(block->tid));
	if (base) {
		key.base_id = base->id;
		capture.earlier = &base->stack;
	}
	return resolve(profile, &key, block->comm, &capture);
}

struct resolved *resolve_waker(struct profile *profile, const struct waker *waker)
{
	struct resolve_key key = { .kind = NR_WAIT_KINDS, .interrupt = waker->interrupt };

	return resolve(profile, &key, waker->comm,
		       &(struct capture){ .space = waker->space, .recorded = waker->stack });
}

static void free_base(void *value)
{
	struct base_stack *base = value;

	if (base)
		stack_clear(&base->stack);
	free(base);
}

void resolve_forget_thread(struct profile *profile, pid_t tid)
{
	free_base(hashmap_remove(&profile->bases, &tid, sizeof(tid)));
}

void resolve_set_base(struct profile *profile, const struct block *block)
{
	struct base_stack *base = xmalloc(sizeof(*base));

	base->id = ++profile->nr_bases;
	base->stack = stack_build(&(struct capture){ block->space, .recorded = block->stack });
	resolve_forget_thread(profile, block->tid);
	hashmap_insert(&profile->bases, &block->tid, sizeof(block->tid))->value = base;
}

void resolve_free(struct profile *profile)
{
	hashmap_clear(&profile->bases, free_base);
	hashmap_clear(&profile->resolved, free);
	hashmap_clear(&profile->places, NULL);
	free(profile->scratch);
}
