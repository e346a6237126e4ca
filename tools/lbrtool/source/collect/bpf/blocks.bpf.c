// SPDX-License-Identifier: GPL-2.0
/* Times each block of the threads that are followed, and sums them by stack: see shared.h. */
#include "source/collect/bpf/kernel_stacks.bpf.h"
#include "source/collect/bpf/stacks.bpf.h"

__setting bool want_sleeping;
__setting bool want_uninterruptible;
__setting bool want_runqueue;
__setting bool filter_by_cgroup;
__setting __u64 min_ns;
/* A block this long is sent, not summed. */
__setting __u64 single_from_ns;
/* Take a stack only at the end of a block, once its length is known to be enough. */
__setting bool defer_stacks;

__u64 sum_keys[TABLE_SIZE];
struct block_sum sums[TABLE_SIZE];
/* By place: the kernel stacks that its last block, and that block's waker, had. */
static struct { __u16 own, waker; } last_kernel_stacks[PLACE_NO_STACK + 1];

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} wanted_cgroup SEC(".maps");

/* The letter that ps would show, or 0 for a state that is filtered out. */
static __always_inline __u8 wanted_state(bool preempted, unsigned int state)
{
	if (preempted || state == TASK_RUNNING)
		return want_runqueue ? 'R' : 0;
	if (state & TASK_INTERRUPTIBLE)
		return want_sleeping ? 'S' : 0;
	if (state & TASK_DEAD)
		return 0;
	if (state & __TASK_STOPPED)
		return want_sleeping ? 'T' : 0;
	if (state & __TASK_TRACED)
		return want_sleeping ? 't' : 0;
	if (state & TASK_NOLOAD)
		return want_sleeping ? 'I' : 0;
	return want_uninterruptible ? 'D' : 0;
}

static __always_inline void send_block(struct thread_slot *slot, struct task_struct *task,
				       __u64 end_ns, __u64 length_ns)
{
	struct ended_block block = {
		.key = slot->key, .length_ns = length_ns, .runqueue_ns = slot->runqueue_ns,
		.waker_pid = slot->waker_pid, .waker_tid = slot->waker_tid,
	};

	describe(&block.event, EVENT_BLOCK, slot, task, end_ns);
	if (bpf_ringbuf_output(&events, &block, sizeof(block), BPF_RB_NO_WAKEUP)) {
		__sync_fetch_and_add(&losses.blocks, 1);
		__sync_fetch_and_add(&losses.block_ns, length_ns);
	}
}

static __always_inline struct block_sum *find_sum(union block_key key)
{
	__u64 hash = mix(key.word >> 29, key.word);

	if (key.place >= NR_PLACES || key.waker_place >= PLACE_SENT || !key.word)
		return NULL;
#pragma unroll
	for (int probe = 0; probe < TABLE_PROBES; probe++) {
		__u64 index = probe_index(hash, probe), there = sum_keys[index];

		if (there == key.word ||
		    (!there && !__sync_val_compare_and_swap(&sum_keys[index], 0, key.word)))
			return (void *)opaque((__u64)&sums[index]);
	}
	return NULL;
}

static __always_inline void end_block(struct thread_slot *slot, struct task_struct *task,
				      __u64 end_ns)
{
	__u64 length_ns = end_ns - slot->since_ns, bucket;
	struct block_sum *sum = length_ns < single_from_ns && !slot->is_never_summed ?
				find_sum(slot->key) : NULL;

	slot->since_ns = 0;
	if (slot->runqueue_ns > length_ns)
		slot->runqueue_ns = length_ns;
	if (!sum) {
		send_block(slot, task, end_ns, length_ns);
		return;
	}
	sum->end_ns = end_ns;
	if (length_ns > sum->max_ns)
		sum->max_ns = length_ns;
	bucket = opaque(bucket_of(length_ns));
	if (bucket < NR_BUCKETS) {
		sum->buckets[bucket].total_ns += length_ns;
		sum->buckets[bucket].runqueue_ns += slot->runqueue_ns;
		/* User space reads the count before the totals, so write those first. */
		order_writes();
		sum->buckets[bucket].count++;
	}
}

/* The scheduler's own count of the time that a task has waited for a CPU. */
static __always_inline __u64 time_in_run_queues(struct task_struct *task, bool is_queued)
{
	__u64 total, queued_at;

	if (!bpf_core_field_exists(task->sched_info) || !bpf_core_field_exists(task->se.cfs_rq))
		return 0;
	total = task->sched_info.run_delay;
	queued_at = is_queued ? task->sched_info.last_queued : 0;
	return queued_at ? total + task->se.cfs_rq->rq->clock - queued_at : total;
}

static __always_inline __u16 *last_kernel_stack(__u64 place, bool of_waker)
{
	place = opaque(place);
	if (place > PLACE_NO_STACK)
		place = PLACE_NO_STACK;
	return of_waker ? &last_kernel_stacks[place].waker : &last_kernel_stacks[place].own;
}

/* Returns the time of the switch, or 0 if it had no need to read a clock. */
static __always_inline __u64 switch_out(void *ctx, __u64 index, struct task_struct *task,
					__u8 state)
{
	union block_key key = { .place = PLACE_NO_STACK, .waker_place = PLACE_NOT_WOKEN };
	struct thread_slot *slot = slot_at(index);
	struct stack_event *stack;
	__u64 now = 0, hash;

	if (slot->since_ns == SINCE_UNSEEN) {
		announce(EVENT_FIRST_RUN, slot, task, bpf_ktime_get_ns());
		slot->since_ns = 0;
	}
	/*
	 * after_switch() normally ends a deferred block. The kernel skips that kprobe if another
	 * BPF program is running on the CPU, so end the block here, without a stack.
	 */
	if (defer_stacks && slot->ended_ns) {
		end_block(slot, task, slot->ended_ns);
		slot->ended_ns = 0;
	}
	if (!state || slot->role != ROLE_RECORDED ||
	    (filter_by_cgroup && bpf_current_task_under_cgroup(&wanted_cgroup, 0) != 1))
		return 0;
	slot->state = state;

	if (use_records && slot->has_record_keys) {
		stack = this_scratch();
		hash = stack ? read_record(stack, slot, task) : 0;
		if (hash) {
			now = stack->header.time_ns;
			key.place = find_by_record(hash);
		}
	}
	if (!now)
		now = bpf_ktime_get_ns();
	if (defer_stacks) {
		slot->switches = task->nvcsw + task->nivcsw;
		key.place = PLACE_DEFERRED;
	} else {
		if (key.place >= NR_PLACES)
			key.place = find_or_send(index, slot, state, slot->serial);
		key.kernel = find_kernel_stack(ctx, last_kernel_stack(key.place, false));
	}
	slot->key = key;
	slot->runqueue_ns = time_in_run_queues(task, false);
	/* A waker on another CPU goes by this, so write it last. */
	order_writes();
	slot->since_ns = now;
	return now;
}

static __always_inline void switch_in(struct thread_slot *slot, struct task_struct *task, __u64 now)
{
	__u64 since_ns = slot->since_ns;

	if (!since_ns)
		return;
	if (!now)
		now = bpf_ktime_get_ns();
	if (since_ns == SINCE_UNSEEN) {
		announce(EVENT_FIRST_RUN, slot, task, now);
		slot->since_ns = 0;
		return;
	}
	/* The test is signed, since the clock may step back a little between CPUs. */
	if ((__s64)(now - since_ns) < (__s64)min_ns) {
		slot->since_ns = 0;
		return;
	}
	slot->runqueue_ns = time_in_run_queues(task, true) - slot->runqueue_ns;
	if (defer_stacks)
		slot->ended_ns = now;
	else
		end_block(slot, task, now);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *ctx)
{
	struct task_struct *prev = (struct task_struct *)ctx[1];
	struct task_struct *next = (struct task_struct *)ctx[2];
	__u64 index, now = 0;

	index = opaque(find_slot(prev));
	if (index != NO_SLOT)
		now = switch_out(ctx, index, prev, wanted_state((__u8)ctx[0], ctx[3]));
	index = opaque(find_slot(next));
	if (index != NO_SLOT)
		switch_in(slot_at(index), next, now);
	return 0;
}

/* The place of the current task, which wakes the thread that has the slot @woken. */
static __always_inline __u16 find_waker(struct thread_slot *woken)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 index = opaque(find_slot(task));
	__u16 place = PLACE_NO_STACK;

	if (index == NO_SLOT)
		index = opaque(follow(task, 0, ROLE_WAKER));
	if (index != NO_SLOT)
		place = find_or_send(index, slot_at(index), STATE_WAKING, woken->serial);
	if (place >= NR_PLACES) {
		woken->waker_pid = task_number(task->group_leader, &our_view);
		woken->waker_tid = task_number(task, &our_view);
	}
	return place;
}

/* Attached only once find_threads() has run, or a target's thread could pass for a mere waker. */
SEC("tp_btf/sched_waking")
int on_waking(__u64 *ctx)
{
	__u64 index = opaque(find_slot((struct task_struct *)ctx[0]));
	struct thread_slot *slot = slot_at(index);
	__u16 kernel;

	if (index == NO_SLOT || slot->since_ns <= SINCE_UNSEEN || slot->state == 'R' ||
	    slot->ended_ns || slot->key.waker_place != PLACE_NOT_WOKEN)
		return 0;
	/* Most blocks end far below --min-time, and then their wakers need no look. */
	if (min_ns && bpf_ktime_get_ns() - slot->since_ns < min_ns / 2)
		return 0;
	kernel = find_kernel_stack(ctx, last_kernel_stack(slot->key.place, true));
	slot->key.waker_kernel = kernel;
	slot->key.waker_place = kernel_stack_at(kernel)->is_interrupt ? PLACE_INTERRUPT :
									find_waker(slot);
	return 0;
}

/* A kprobe on finish_task_switch(). At sched_switch, the next task's memory is not mapped yet. */
SEC("kprobe")
int after_switch(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 index = opaque(find_slot(task));
	struct thread_slot *slot = slot_at(index);

	if (index == NO_SLOT || !slot->ended_ns)
		return 0;
	slot->key.place = find_or_send(index, slot, slot->state, slot->serial);
	slot->key.kernel = unwind_kernel_stack(ctx, 0);
	end_block(slot, task, slot->ended_ns);
	slot->ended_ns = 0;
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
