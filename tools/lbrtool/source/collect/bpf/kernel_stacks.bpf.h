/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Part of blocks.bpf.c: numbering the current task's kernel stack. An unwind takes thousands
 * of instructions. But a place nearly always has the stack that it had last time, and a look
 * at the words that hold its return addresses tells that.
 */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_KERNEL_STACKS_BPF_H
#define LBRTOOL_SOURCE_COLLECT_BPF_KERNEL_STACKS_BPF_H

#include "source/collect/bpf/threads.bpf.h"

#define WORD		8
/* A search for a return address gives up after so many words. */
#define MAX_FRAME_WORDS	256
#define MAX_WORDS	2048

void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;

__setting bool can_read_directly;
__setting __u64 interrupt_entries;
__setting __u64 interrupt_entries_size;

__u64 kernel_stack_hashes[TABLE_SIZE];
struct kernel_stack kernel_stacks[TABLE_SIZE];

/* A search for the slots of the frames from @inner up to, but not with, @outer. */
struct slot_walk {
	__u64 number, base;
	__s64 step;		/* outward from the tracepoint, or in from the registers */
	__u64 inner, outer, nr_checks, words_passed;
};

struct unwound {
	struct slot_walk walk;	/* here, and not on the stack, the verifier does not follow it */
	__u64 address;		/* turns a pointer into a number */
	__u64 frames[KERNEL_MAX_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct unwound);
} unwound_stacks SEC(".maps");

static __always_inline struct unwound *this_unwound(void)
{
	return bpf_map_lookup_elem(&unwound_stacks, &(__u32){ 0 });
}

/* The verifier forgets that a word is a pointer once that has been in a map. */
static __always_inline __u64 address_of(const void *pointer, struct unwound *unwound)
{
	unwound->address = (__u64)pointer;
	asm volatile("" : : : "memory");
	return unwound->address;
}

static __always_inline struct kernel_stack *kernel_stack_at(__u64 number)
{
	return (void *)opaque((__u64)&kernel_stacks[opaque(number) % TABLE_SIZE]);
}

static __always_inline __u64 kernel_word(__u64 address)
{
	/* Any structure that begins with a plain word will do. */
	__u32 type = bpf_core_type_id_kernel(struct timespec64);
	__u64 word = 0;

	if (can_read_directly)
		return ((struct timespec64 *)bpf_rdonly_cast((void *)address, type))->tv_sec;
	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline __u64 saved_registers(struct unwound *unwound)
{
	return address_of(task_pt_regs(bpf_get_current_task_btf()), unwound);
}

__noinline int kernel_stack_holds(__u64 number, __u64 base)
{
	const struct kernel_stack *stack = kernel_stack_at(number);
	__u64 nr = opaque(stack->nr_checks), regs = 0;
	const struct kernel_check *check = stack->checks;
	struct unwound *unwound;

	if (!nr || nr > KERNEL_MAX_FRAMES)
		return false;
	if (check[nr - 1].from_regs) {
		unwound = this_unwound();
		regs = unwound ? saved_registers(unwound) : 0;
	}
	regs = opaque(regs - base);
	/* The verifier of Linux 6.1 learns nothing from "not 0", so the test is a signed one. */
	for (; (__s64)nr > 0; nr = opaque(nr - 1), check++)
		if (kernel_word(base + check->offset + (regs & -(__u64)check->from_regs)) !=
		    check->value)
			return false;
	return true;
}

static long visit_word(__u32 index, struct slot_walk **context)
{
	struct slot_walk *walk = *context;
	struct kernel_stack *stack = kernel_stack_at(walk->number);
	__s64 offset = walk->step * (index + 1);
	__u64 word = kernel_word(walk->base + offset), next;

	for (__u64 i = 0; i < TRACER_FRAMES && !walk->nr_checks && walk->step > 0; i++)
		if (stack->frames[i] == word && i < walk->outer)
			walk->inner = i;
	next = opaque(walk->step > 0 ? walk->inner : walk->outer - 1);
	if (walk->inner >= walk->outer || next >= KERNEL_MAX_FRAMES)
		return 1;
	if (stack->frames[next] != word)
		return ++walk->words_passed > MAX_FRAME_WORDS;

	next = opaque(walk->nr_checks++);
	if (next >= KERNEL_MAX_FRAMES)
		return 1;
	stack->checks[next] = (struct kernel_check){ word, (__s32)offset, walk->step < 0 };
	walk->words_passed = 0;
	walk->inner += walk->step > 0;
	walk->outer -= walk->step < 0;
	return 0;
}

/*
 * The outermost frame is left out, since the kernel may move the stack below it at random.
 * An interrupt's two outermost are on another stack, and follow from the one within. A soft
 * interrupt that a task runs itself has the rest of its frames on the task's own stack.
 */
__noinline int find_checks(__u64 number, __u64 nr_frames, __u64 base, __u64 regs)
{
	struct kernel_stack *stack = kernel_stack_at(number);
	__u64 implied = stack->is_interrupt ? 2 : 1;
	struct unwound *unwound = this_unwound();
	struct slot_walk *walk;

	if (!unwound || !base || nr_frames <= implied || nr_frames == KERNEL_MAX_FRAMES)
		return 0;
	walk = &unwound->walk;
	*walk = (struct slot_walk){ number, base, WORD, .outer = nr_frames - implied };
	bpf_loop(MAX_WORDS, visit_word, &walk, 0);
	if (walk->nr_checks && walk->inner < walk->outer && !stack->is_interrupt) {
		walk->base = regs;
		walk->step = -WORD;
		walk->words_passed = 0;
		bpf_loop(MAX_WORDS, visit_word, &walk, 0);
	}
	return walk->inner == walk->outer ? (int)walk->nr_checks : 0;
}

static __always_inline bool is_interrupt_entry(__u64 address)
{
	return address - interrupt_entries < interrupt_entries_size;
}

__noinline int add_kernel_stack(__u64 number, __u64 nr_frames, __u64 base)
{
	struct kernel_stack *stack = kernel_stack_at(number);
	struct unwound *unwound = this_unwound();
	__u64 last = opaque(nr_frames - 1);

	if (!unwound || last >= KERNEL_MAX_FRAMES)
		return 0;
	bpf_probe_read_kernel(stack->frames, sizeof(stack->frames), unwound->frames);
	stack->is_interrupt = is_interrupt_entry(unwound->frames[last]);
	stack->nr_checks = find_checks(number, nr_frames, base, saved_registers(unwound));
	order_writes();
	stack->nr_frames = nr_frames;
	return (int)number;
}

/* The number of the stack that has just been unwound, or 0. */
__noinline int number_kernel_stack(__u64 nr_unwound, __u64 base)
{
	struct unwound *unwound = this_unwound();
	__u64 hash = 0, nr = 0;

	nr_unwound = opaque(nr_unwound);
	if (!unwound || nr_unwound > KERNEL_MAX_FRAMES)
		return 0;
	/* What an interrupt cut into has no part in it, and would make each stack a new one. */
	while (nr < opaque(nr_unwound) && nr < KERNEL_MAX_FRAMES) {
		hash = mix(hash ^ hash >> 32, unwound->frames[nr]) | 1;
		if (is_interrupt_entry(unwound->frames[nr++]))
			break;
	}
	for (int probe = 0; probe < TABLE_PROBES; probe++) {
		__u64 number = opaque(probe_index(hash, probe)) % TABLE_SIZE, there;

		if (!number)
			continue;
		there = kernel_stack_hashes[number] ?:
			__sync_val_compare_and_swap(&kernel_stack_hashes[number], 0, hash);
		if (!there)
			return add_kernel_stack(number, nr, base);
		if (there == hash)
			return (int)number;
	}
	__sync_fetch_and_add(&losses.kernel_stacks, 1);
	return 0;
}

/* @base is the address of the tracepoint's arguments, or 0. */
static __always_inline __u16 unwind_kernel_stack(void *ctx, __u64 base)
{
	struct unwound *unwound = this_unwound();
	long size = unwound ? bpf_get_stack(ctx, unwound->frames, sizeof(unwound->frames), 0) : 0;

	return size > 0 ? number_kernel_stack((__u64)size / WORD, base) : 0;
}

/* Tries *@last first, and updates it. */
static __always_inline __u16 find_kernel_stack(void *ctx, __u16 *last)
{
	struct unwound *unwound = this_unwound();
	__u64 base = unwound ? address_of(ctx, unwound) : 0;
	__u16 number = *last;

	if (kernel_stack_holds(number, base))
		return number;
	number = unwind_kernel_stack(ctx, base);
	*last = number;
	return number;
}

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_KERNEL_STACKS_BPF_H */
