/* SPDX-License-Identifier: GPL-2.0 */
/* Part of blocks.bpf.c: which threads are followed, and their events. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_THREADS_BPF_H
#define LBRTOOL_SOURCE_COLLECT_BPF_THREADS_BPF_H

#include "host/bpf-types.h"
#include "source/collect/bpf/shared.h"

/* Set before loading. The verifier then takes it for a constant, and drops dead code. */
#define __setting	SEC(".rodata")
#define NO_SLOT		NR_THREADS
#define RING_BYTES	(16 << 20)

__setting bool follow_all;
__setting bool begin_at_exec;
__setting int helper_pid;	/* the process that reads /proc for lbrtool */

/* Plain arrays: finding a thread takes a few instructions, where a map takes a call. */
__u32 slot_owners[NR_THREADS];
struct thread_slot slots[NR_THREADS];
struct losses losses;

static struct pid_view our_view;
static int our_tgid;
static __u64 last_serial;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, int);
	__type(value, __u8);
} wanted_pids SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} events SEC(".maps");

/* Hides a value's range from the compiler, which would drop the check that the verifier needs. */
static __always_inline __u64 opaque(__u64 value)
{
	asm volatile("" : "+r"(value));
	return value;
}

static __always_inline struct thread_slot *slot_at(__u64 index)
{
	/* The outer opaque() stops the compiler from computing the address at each use. */
	return (void *)opaque((__u64)&slots[opaque(index) % NR_THREADS]);
}

static __always_inline __u64 first_way(__u32 kernel_tid)
{
	return (__u64)(kernel_tid % THREAD_SETS) * THREAD_WAYS;
}

static __always_inline __u64 find_slot(__u32 kernel_tid)
{
	__u64 first = first_way(kernel_tid);
	const __u32 *owners = &slot_owners[first];

	/* The idle task has tid 0, which also marks a free slot. */
	if (!kernel_tid)
		return NO_SLOT;
#pragma unroll
	for (int way = 0; way < THREAD_WAYS; way++)
		if (owners[way] == kernel_tid)
			return first + way;
	return NO_SLOT;
}

static __always_inline __u64 claim_slot(__u32 kernel_tid)
{
	__u64 index = find_slot(kernel_tid);
	__u64 first = first_way(kernel_tid);

	if (index != NO_SLOT)
		return index;
	for (int way = 0; way < THREAD_WAYS; way++) {
		__u32 owner = __sync_val_compare_and_swap(&slot_owners[first + way], 0, kernel_tid);

		if (!owner || owner == kernel_tid)
			return first + way;
	}
	__sync_fetch_and_add(&losses.threads, 1);
	return NO_SLOT;
}

static __always_inline void describe(struct event *event, enum event_type type,
				     const struct thread_slot *slot, struct task_struct *task,
				     __u64 time_ns)
{
	event->type = type;
	event->state = slot->state;
	event->cpu = bpf_get_smp_processor_id();
	event->pid = slot->pid;
	event->tid = slot->tid;
	event->serial = slot->serial;
	event->time_ns = time_ns;
	bpf_core_read(event->comm, sizeof(event->comm), &task->comm);
}

static __always_inline void announce(enum event_type type, const struct thread_slot *slot,
				     struct task_struct *task, __u64 time_ns)
{
	struct event event = {};

	describe(&event, type, slot, task, time_ns);
	bpf_ringbuf_output(&events, &event, sizeof(event), BPF_RB_NO_WAKEUP);
}

static __always_inline void follow(struct task_struct *task, __u64 since_ns, bool started)
{
	int tid = task_number(task, &our_view);
	struct thread_slot *slot;
	__u64 index;

	if (!tid || task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING))
		return;
	index = claim_slot(task->pid);
	if (index == NO_SLOT)
		return;
	slot = slot_at(index);
	slot->serial = __sync_fetch_and_add(&last_serial, 1) + 1;
	slot->mm = (__u64)BPF_CORE_READ(task, mm);
	slot->pid = task_number(task->group_leader, &our_view);
	slot->tid = tid;
	slot->has_record_keys = false;
	slot->has_patterns = false;
	slot->ended_ns = 0;
	slot->since_ns = since_ns;
	slot->started = started;
}

static __always_inline void forget(__u64 index, struct task_struct *task)
{
	struct thread_slot *slot = slot_at(index);

	announce(EVENT_GONE, slot, task, bpf_ktime_get_ns());
	slot->started = false;
	slot->since_ns = 0;
	slot->tid = 0;
	__sync_lock_test_and_set(&slot_owners[opaque(index) % NR_THREADS], 0);
}

/* Runs once, in lbrtool's own context, after the others are attached. */
SEC("iter/task")
int find_threads(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	int pid;

	our_view = current_pid_view();
	our_tgid = bpf_get_current_task_btf()->tgid;
	if (!task || task->tgid == our_tgid || find_slot(task->pid) != NO_SLOT)
		return 0;
	pid = task_number(task->group_leader, &our_view);
	if (follow_all ? pid != helper_pid : !!bpf_map_lookup_elem(&wanted_pids, &pid))
		follow(task, begin_at_exec ? 0 : SINCE_UNSEEN, !begin_at_exec);
	return 0;
}

SEC("tp_btf/task_newtask")
int on_new_task(__u64 *ctx)
{
	if (find_slot(bpf_get_current_task_btf()->pid) != NO_SLOT)
		follow((struct task_struct *)ctx[0], 0, true);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *ctx)
{
	struct task_struct *task = (struct task_struct *)ctx[0];
	/* A thread that execs takes over its leader's number: this is its old one. */
	__u64 index = find_slot(ctx[1]);

	if (index != NO_SLOT)
		forget(index, task);
	else if (!follow_all || task->real_parent->tgid == our_tgid)
		return 0;
	follow(task, 0, true);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *ctx)
{
	struct task_struct *task = (struct task_struct *)ctx[0];
	__u64 index = find_slot(task->pid);

	if (index != NO_SLOT)
		forget(index, task);
	return 0;
}

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_THREADS_BPF_H */
