/* SPDX-License-Identifier: GPL-2.0 */
/* Part of blocks.bpf.c: which threads are followed, and their events. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_THREADS_BPF_H
#define LBRTOOL_SOURCE_COLLECT_BPF_THREADS_BPF_H

#include "host/bpf-types.h"
#include "source/collect/bpf/shared.h"

/* Set before loading. The verifier then takes it for a constant, and drops dead code. */
#define __setting	SEC(".rodata")
#define NO_SLOT		NR_THREADS
#define SEARCH_STEP	40503
#define HASH_MULTIPLIER	0x9e3779b97f4a7c15ULL
#define RING_BYTES	(16 << 20)

__setting bool follow_all;
__setting bool begin_at_exec;
__setting int helper_pid;	/* the process that reads /proc for lbrtool */

/* Plain arrays: finding a thread takes a few instructions, where a map takes a hundred. */
struct thread_home homes[NR_THREADS];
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

/* The slot of a thread that is not at its home, plus one. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} displaced SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} events SEC(".maps");

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	return (hash + value) * HASH_MULTIPLIER;
}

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

static __always_inline struct thread_home *home_at(__u64 index)
{
	return &homes[index % NR_THREADS];
}

/* @kernel_tid is the task's, but for a thread that has just taken over its leader's in exec. */
static __always_inline __u64 find_slot_as(struct task_struct *task, __u32 kernel_tid)
{
	const struct thread_home *home = home_at(kernel_tid);
	const __u32 *stored;

	/* The idle task has tid 0, which also marks a free slot. */
	if (!kernel_tid)
		return NO_SLOT;
	if (home->owner == kernel_tid)
		return kernel_tid % NR_THREADS;
	stored = home->nr_displaced ? bpf_task_storage_get(&displaced, task, NULL, 0) : NULL;
	return stored && *stored ? *stored - 1 : NO_SLOT;
}

static __always_inline __u64 find_slot(struct task_struct *task)
{
	return find_slot_as(task, task->pid);
}

struct slot_search {
	__u32 kernel_tid;
	__u32 found;
};

static long try_to_claim(__u32 step, struct slot_search *search)
{
	/* An odd step visits every slot, and a large one leaves the next ids their homes. */
	__u32 index = (search->kernel_tid + step * SEARCH_STEP) % NR_THREADS;
	__u32 owner = __sync_val_compare_and_swap(&home_at(opaque(index))->owner, 0,
						  search->kernel_tid);

	if (owner && owner != search->kernel_tid)
		return 0;
	search->found = index;
	return 1;
}

static __always_inline __u64 claim_slot(struct task_struct *task)
{
	struct slot_search search = { task->pid, NO_SLOT };
	__u32 *stored;

	bpf_loop(NR_THREADS, try_to_claim, &search, 0);
	if (search.found == NO_SLOT || search.found == search.kernel_tid % NR_THREADS)
		return search.found;
	stored = bpf_task_storage_get(&displaced, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!stored) {
		home_at(search.found)->owner = 0;
		return NO_SLOT;
	}
	*stored = search.found + 1;
	__sync_fetch_and_add(&home_at(search.kernel_tid)->nr_displaced, 1);
	return search.found;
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

static __always_inline __u64 follow(struct task_struct *task, __u64 since_ns, enum thread_role role)
{
	int tid = task_number(task, &our_view);
	struct thread_slot *slot;
	__u64 index;

	if (!tid || task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING))
		return NO_SLOT;
	index = opaque(claim_slot(task));
	if (index == NO_SLOT) {
		__sync_fetch_and_add(&losses.threads, role != ROLE_WAKER);
		return NO_SLOT;
	}
	slot = slot_at(index);
	slot->serial = __sync_fetch_and_add(&last_serial, 1) + 1;
	slot->mm = (__u64)BPF_CORE_READ(task, mm);
	slot->pid = task_number(task->group_leader, &our_view);
	slot->tid = tid;
	slot->has_record_keys = false;
	slot->has_patterns = false;
	slot->is_never_summed = false;
	slot->ended_ns = 0;
	slot->since_ns = since_ns;
	slot->role = role;
	return index;
}

static __always_inline void forget(__u64 index, struct task_struct *task)
{
	struct thread_slot *slot = slot_at(index);
	struct thread_home *home = home_at(opaque(index));
	__u32 kernel_tid = home->owner;

	announce(EVENT_GONE, slot, task, bpf_ktime_get_ns());
	slot->since_ns = 0;
	slot->tid = 0;
	if (index != kernel_tid % NR_THREADS) {
		bpf_task_storage_delete(&displaced, task);
		__sync_fetch_and_add(&home_at(kernel_tid)->nr_displaced, -1);
	}
	__sync_lock_test_and_set(&home->owner, 0);
}

static __always_inline bool is_of_target(__u64 index)
{
	return index != NO_SLOT && slot_at(index)->role != ROLE_WAKER;
}

/* Runs once, in lbrtool's own context, after the others are attached. */
SEC("iter/task")
int find_threads(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	int pid;

	our_view = current_pid_view();
	our_tgid = bpf_get_current_task_btf()->tgid;
	if (!task || task->tgid == our_tgid || find_slot(task) != NO_SLOT)
		return 0;
	pid = task_number(task->group_leader, &our_view);
	if (follow_all ? pid != helper_pid : !!bpf_map_lookup_elem(&wanted_pids, &pid))
		follow(task, begin_at_exec ? 0 : SINCE_UNSEEN,
		       begin_at_exec ? ROLE_AWAITS_EXEC : ROLE_RECORDED);
	return 0;
}

SEC("tp_btf/task_newtask")
int on_new_task(__u64 *ctx)
{
	if (is_of_target(find_slot(bpf_get_current_task_btf())))
		follow((struct task_struct *)ctx[0], 0, ROLE_RECORDED);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *ctx)
{
	struct task_struct *task = (struct task_struct *)ctx[0];
	__u64 index = find_slot_as(task, ctx[1]);
	bool is_recorded = is_of_target(index) ||
			   (follow_all && task->real_parent->tgid != our_tgid);

	if (index != NO_SLOT)
		forget(index, task);
	if (is_recorded)
		follow(task, 0, ROLE_RECORDED);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *ctx)
{
	struct task_struct *task = (struct task_struct *)ctx[0];
	__u64 index = find_slot(task);

	if (index != NO_SLOT)
		forget(index, task);
	return 0;
}

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_THREADS_BPF_H */
