// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source/collect/bpf/sums.h"
#include "symbols/ksyms.h"
#include "util/alloc.h"

static const struct packed_stack lost_stack = {
	.flags = LBR_STACK_FLAG_TRUNCATED,
	.source = ORIGIN_BPF,
};

static const struct packed_stack no_stack = { .source = ORIGIN_BPF };

static const char *function_at(const struct stack_tables *tables, u64 return_address)
{
	const struct ksym *symbol = ksyms_find(recorder_kernel_symbols(tables->recorder),
					       return_address - 1);

	return symbol ? symbol->name : NULL;
}

/* The caller frees the result. */
static struct packed_stack *join_halves(const struct stack_tables *tables, u16 number,
					const struct packed_stack *user)
{
	const struct kernel_stack *kernel = &tables->kernel->kernel_stacks[number];
	size_t first = 0, nr_kernel = __atomic_load_n(&kernel->nr_frames, __ATOMIC_ACQUIRE);
	struct packed_stack *stack = xmalloc(packed_size(nr_kernel + user->nr_frames));

	/* The BPF program's own frames are younger than our list of names. */
	for (size_t i = 0; i < nr_kernel && i < TRACER_FRAMES; i++)
		if (!function_at(tables, kernel->frames[i]))
			first = i + 1;
	if (first == TRACER_FRAMES)
		first = nr_kernel;
	*stack = (struct packed_stack){ .flags = user->flags, .source = user->source };
	for (size_t i = first; i < nr_kernel; i++)
		stack->frames[stack->nr_frames++] = (struct packed_frame){
			kernel->frames[i], .domain = FRAME_KERNEL,
			.kind = i > first ? FRAME_RETURN : FRAME_IP,
		};
	memcpy(stack->frames + stack->nr_frames, user->frames,
	       user->nr_frames * sizeof(*user->frames));
	stack->nr_frames += user->nr_frames;
	return stack;
}

/* The BPF program knows hard interrupts by their entry, which some kernels and CPUs bypass. */
static bool is_in_interrupt(const struct stack_tables *tables, const struct packed_stack *stack)
{
	for (size_t i = 0; i < stack->nr_frames && stack->frames[i].domain == FRAME_KERNEL; i++) {
		const char *name = function_at(tables, stack->frames[i].address) ?: "";

		if (strstr(name, "sysvec_") || strstr(name, "common_interrupt") ||
		    !strcmp(name, "handle_softirqs") || strstr(name, "do_softirq"))
			return true;
	}
	return false;
}

static struct packed_stack *describe_waker(const struct stack_tables *tables,
					   const struct keyed_block *keyed, struct waker *waker)
{
	const struct known_place *place = places_use(tables->places, keyed->key.waker_place,
						     keyed->block.end_ns);
	struct packed_stack *stack;

	*waker = (struct waker){ };
	if (keyed->key.waker_place == PLACE_NOT_WOKEN ||
	    (keyed->key.waker_place < NR_PLACES && !place))
		return NULL;
	if (keyed->key.waker_place != PLACE_INTERRUPT) {
		waker->pid = place ? place->first.pid : keyed->waker_pid;
		waker->tid = place ? place->first.tid : keyed->waker_tid;
	}
	stack = join_halves(tables, keyed->key.waker_kernel,
			    place ? place->stack : keyed->waker_user ?: &no_stack);
	waker->interrupt = keyed->key.waker_place == PLACE_INTERRUPT ||
			   is_in_interrupt(tables, stack);
	waker->stack = stack;
	return stack;
}

void keyed_block_pass(const struct stack_tables *tables, const struct keyed_block *keyed,
		      void (*add)(struct recorder *recorder, const struct block *block))
{
	const struct known_place *place = places_use(tables->places, keyed->key.place,
						     keyed->block.end_ns);
	struct packed_stack *stack = join_halves(tables, keyed->key.kernel,
						 place ? place->stack : keyed->user ?: &lost_stack);
	struct block block = keyed->block;
	struct waker waker;
	struct packed_stack *waker_stack = describe_waker(tables, keyed, &waker);

	if (place)
		memcpy(block.comm, place->first.comm, sizeof(block.comm));
	block.stack = stack;
	block.waker = waker_stack ? &waker : NULL;
	add(tables->recorder, &block);
	free(stack);
	free(waker_stack);
}
