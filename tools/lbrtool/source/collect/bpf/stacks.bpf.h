/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Part of blocks.bpf.c: recognizing the current task's user stack, or sending it.
 * The functions that are not static are so that the verifier walks them once.
 */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_STACKS_BPF_H
#define LBRTOOL_SOURCE_COLLECT_BPF_STACKS_BPF_H

#include "source/collect/bpf/threads.bpf.h"

#define WAKEUP_BYTES		(256 << 10)
#define RECORD_MAX_SIZE		(sizeof(struct lbr_stack_header) + \
				 RECORD_MAX_ENTRIES * sizeof(struct lbr_stack_entry))

int bpf_lbr_stack_read(struct task_struct *task, void *buf, __u32 size) __ksym __weak;

__setting bool use_records;
__setting bool use_snapshots;

/* User space writes these. A key of 0 is a free place. */
__u64 place_keys[NR_PLACES];
struct pattern patterns[NR_PLACES];
bool snapshots_stopped;

/* By CPU. A per-CPU map cannot have values this large. Used with interrupts off. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct stack_event);
} scratch SEC(".maps");

static __always_inline struct stack_event *this_scratch(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&scratch, &cpu);
}

/* A link register is in no pattern, so it is part of the key. */
static __always_inline __u64 place_code(__u64 ip, __u64 link)
{
	return ip + mix(0, link);
}

/* What tells places apart, besides the callers. */
static __always_inline __u64 place_key(const struct thread_slot *slot, struct task_struct *task,
				       __u8 state, __u64 ip, __u64 sp)
{
	const __u64 *comm = (const __u64 *)task->comm;
	__u64 hash = mix(slot->serial << 8, state);

	hash = mix(mix(hash, comm[0]), comm[1]);
	return mix(mix(hash ^ hash >> 32, ip), sp) | 1;
}

/* Reads the record into @stack, and returns its key; 0 unless it is a current call stack. */
static __always_inline __u64 read_record(struct stack_event *stack, const struct thread_slot *slot,
					 struct task_struct *task)
{
	const struct lbr_stack_header *header = &stack->header;
	const struct lbr_stack_entry *entry = stack->entries;
	__u64 hash, nr;

	if (bpf_lbr_stack_read(task, &stack->header, RECORD_MAX_SIZE) < 0 ||
	    header->status != LBR_STACK_STATUS_OK || header->mode != LBR_STACK_MODE_CALL_STACK ||
	    header->flags & (LBR_STACK_FLAG_STALE | LBR_STACK_FLAG_FROZEN))
		return 0;
	hash = mix(place_key(slot, task, slot->state, header->ip, header->sp), header->flags);
	nr = opaque(header->nr_entries);
	if (nr > RECORD_MAX_ENTRIES)
		return 0;
	hash += nr;
	for (; nr; nr--, entry++)
		hash = mix(hash, entry->from) + entry->to;
	return mix(hash, 0) | 1;
}

static __always_inline __u32 find_by_record(__u64 key)
{
#pragma unroll
	for (int probe = 0; probe < TABLE_PROBES; probe++)
		if (place_keys[probe_index(key, probe)] == key)
			return probe_index(key, probe);
	return PLACE_NO_STACK;
}

__noinline int pattern_holds(__u64 index, __u64 sp, __u64 fp)
{
	const struct pattern *pattern = &patterns[index % NR_PLACES];
	struct stack_event *stack = this_scratch();
	__u64 nr = opaque(pattern->nr_words);
	void *span;

	if (!stack || nr > PATTERN_MAX_WORDS || (pattern->needs_fp && pattern->fp != fp))
		return false;
	/* Without opaque(), the compiler doubts the alignment, and loads byte by byte. */
	span = (void *)opaque((__u64)stack->data);
	for (__u64 i = 0; i < nr; i++) {
		const struct pattern_word *word = &pattern->words[i];
		__u64 size = word->span_size;

		if (size && bpf_probe_read_user(span, size, (void *)sp + word->span_offset))
			return false;
		if (*(const __u64 *)(span + word->at) != word->value)
			return false;
	}
	return true;
}

__noinline int find_by_pattern(__u64 index, __u8 state)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = task_pt_regs(task);
	__u64 sp = regs_sp(regs), fp = regs_fp(regs);
	__u64 key = place_key(slot_at(index), task, state,
			      place_code(regs_ip(regs), regs_link(regs)), sp);

	/* Stacks that end at the same place share a key. */
	for (int probe = 0; probe < TABLE_PROBES; probe++) {
		__u32 place = probe_index(key, probe);

		if (place_keys[place] == key && pattern_holds(place, sp, fp))
			return place;
	}
	return PLACE_NO_STACK;
}

static __always_inline void add_branches(struct stack_event *stack, const struct thread_slot *slot,
					 struct task_struct *task)
{
	const __u32 entry_size = sizeof(struct lbr_stack_entry);
	bool is_switch = stack->event.state != STATE_WAKING;
	long size;

	stack->branches_from = BRANCHES_NONE;
	/* A waker has not left its CPU, so its record is that of an earlier moment. */
	stack->record_key = use_records && is_switch ? read_record(stack, slot, task) : 0;
	if (stack->record_key) {
		stack->branches_from = BRANCHES_RECORD;
		return;
	}
	stack->header.nr_entries = 0;
	if (!use_snapshots || !is_switch || snapshots_stopped)
		return;
	size = bpf_get_branch_snapshot(stack->data, SNAPSHOT_MAX_ENTRIES * entry_size, 0);
	if (size > 0) {
		stack->branches_from = BRANCHES_SNAPSHOT;
		stack->header.nr_entries = (__u64)size / entry_size;
	}
}

/* The main thread's stack ends at its arguments, and a pthread's at its control block. */
static __always_inline __u64 stack_end(struct task_struct *task, __u64 sp)
{
	__u64 arguments = task->mm->start_stack, control_block = thread_pointer(task);

	if (control_block > sp && control_block < arguments)
		return control_block;
	return arguments >= sp ? arguments + sizeof(long) : ~0ULL;
}

/*
 * Copies what the stack has in its @page'th page. No fault can be taken here,
 * so a page that was never touched, or is swapped out, becomes a hole.
 */
__noinline int copy_page(__u64 page, __u64 end)
{
	struct stack_event *stack = this_scratch();
	__u64 at, from, size;

	if (!stack)
		return false;
	from = stack->copy_start + stack->copy_size;
	if (from >= end)
		return false;
	size = COPY_PAGE_SIZE - from % COPY_PAGE_SIZE;
	size = opaque(size < end - from ? size : end - from);
	at = opaque(stack->header.nr_entries * sizeof(struct lbr_stack_entry) + stack->copy_size);
	if (size > COPY_PAGE_SIZE || at > sizeof(stack->data) - COPY_PAGE_SIZE)
		return false;
	if (bpf_probe_read_user(&stack->data[at], size, (void *)from))
		stack->copy_holes |= 1U << page;
	stack->copy_size += size;
	return true;
}

static __always_inline bool put_in_ring(struct stack_event *stack, __u64 size)
{
	__u64 unread = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
	/* A reader woken for each stack would preempt the very threads that it watches. */
	__u64 flags = unread > WAKEUP_BYTES ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;

	/* Keep the last eighth for small events, so that time counts even if stacks are lost. */
	if (unread > RING_BYTES - RING_BYTES / 8)
		return false;
	size = opaque(size);
	return size <= sizeof(*stack) && !bpf_ringbuf_output(&events, stack, size, flags);
}

__noinline int send_stack(__u64 index, __u8 state, __u64 for_serial)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_event *stack = this_scratch();
	struct thread_slot *slot = slot_at(index);
	__u64 end, size;

	/* In exec and exit, the registers belong to memory that is gone. */
	if (!stack || slot->mm != (__u64)BPF_CORE_READ(task, mm) ||
	    read_user_regs(&stack->regs, task))
		return PLACE_NO_STACK;
	describe(&stack->event, EVENT_STACK, slot, task, bpf_ktime_get_ns());
	stack->event.state = state;
	stack->for_serial = for_serial;
	add_branches(stack, slot, task);
	stack->slot = index;
	stack->pattern_key = place_key(slot, task, state,
				       place_code(stack->regs.ip, user_regs_link(&stack->regs)),
				       stack->regs.sp);
	stack->copy_start = stack->regs.sp - RED_ZONE;
	stack->copy_size = 0;
	stack->copy_holes = 0;
	end = stack_end(task, stack->regs.sp);
	for (int page = 0; page < COPY_MAX_PAGES; page++)
		if (!copy_page(page, end))
			break;

	size = offsetof(struct stack_event, data) +
	       stack->header.nr_entries * sizeof(struct lbr_stack_entry) + stack->copy_size;
	if (!put_in_ring(stack, size)) {
		__sync_fetch_and_add(&losses.stacks, 1);
		return PLACE_NO_STACK;
	}
	return PLACE_SENT;
}

/* The place of the current task's stack as it is in memory, or what became of the stack. */
static __always_inline __u32 find_or_send(__u64 index, const struct thread_slot *slot, __u8 state,
					  __u64 for_serial)
{
	__u32 place = slot->has_patterns ? find_by_pattern(index, state) : PLACE_NO_STACK;

	return place < NR_PLACES ? place : send_stack(index, state, for_serial);
}

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_STACKS_BPF_H */
