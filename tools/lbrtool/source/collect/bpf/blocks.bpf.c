// SPDX-License-Identifier: GPL-2.0
/* Times each block of the threads that are followed, and sums them by stack: see shared.h. */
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

struct tally tallies[NR_TALLIES];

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
	struct event event = { .tally = slot->tally, .length_ns = length_ns };

	describe(&event, EVENT_BLOCK, slot, task, end_ns);
	if (bpf_ringbuf_output(&events, &event, sizeof(event), BPF_RB_NO_WAKEUP)) {
		__sync_fetch_and_add(&losses.blocks, 1);
		__sync_fetch_and_add(&losses.block_ns, length_ns);
	}
}

static __always_inline void end_block(struct thread_slot *slot, struct task_struct *task,
				      __u64 end_ns)
{
	__u64 length_ns = end_ns - slot->since_ns;
	__u64 index = slot->tally, bucket;
	struct tally *tally;

	slot->since_ns = 0;
	if (index >= NR_TALLIES || length_ns >= single_from_ns) {
		send_block(slot, task, end_ns, length_ns);
		return;
	}
	tally = (void *)opaque((__u64)&tallies[index]);
	tally->end_ns = end_ns;
	if (length_ns > tally->max_ns)
		tally->max_ns = length_ns;
	bucket = opaque(bucket_of(length_ns));
	if (bucket < NR_BUCKETS) {
		tally->buckets[bucket].total_ns += length_ns;
		/* User space reads the count before the total, so write the total first. */
		asm volatile("" : : : "memory");
		tally->buckets[bucket].count++;
	}
}

/* Returns the time of the switch, or 0 if it had no need to read a clock. */
static __always_inline __u64 switch_out(__u64 index, struct task_struct *task, __u8 state)
{
	struct thread_slot *slot = slot_at(index);
	struct stack_event *stack;
	__u64 now = 0, key;
	__u32 tally = TALLY_NO_STACK;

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
	if (!state || !slot->started ||
	    (filter_by_cgroup && bpf_current_task_under_cgroup(&wanted_cgroup, 0) != 1))
		return 0;
	slot->state = state;

	if (use_records && slot->has_record_keys) {
		stack = this_scratch();
		key = stack ? read_record(stack, slot, task) : 0;
		if (key) {
			now = stack->header.time_ns;
			tally = find_by_record(key);
		}
	}
	if (!now)
		now = bpf_ktime_get_ns();
	if (defer_stacks) {
		slot->switches = task->nvcsw + task->nivcsw;
		tally = TALLY_DEFERRED;
	} else if (tally >= NR_TALLIES) {
		tally = find_or_send(index, slot);
	}
	slot->tally = tally;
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
	} else if ((__s64)(now - since_ns) < (__s64)min_ns) {
		/* The test is signed, since the clock may step back a little between CPUs. */
		slot->since_ns = 0;
	} else if (defer_stacks) {
		slot->ended_ns = now;
	} else {
		end_block(slot, task, now);
	}
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *ctx)
{
	struct task_struct *prev = (struct task_struct *)ctx[1];
	struct task_struct *next = (struct task_struct *)ctx[2];
	__u64 index, now = 0;

	index = opaque(find_slot(prev->pid));
	if (index != NO_SLOT)
		now = switch_out(index, prev, wanted_state((__u8)ctx[0], ctx[3]));
	index = opaque(find_slot(next->pid));
	if (index != NO_SLOT)
		switch_in(slot_at(index), next, now);
	return 0;
}

/* A kprobe on finish_task_switch(). At sched_switch, the next task's memory is not mapped yet. */
SEC("kprobe")
int after_switch(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 index = opaque(find_slot(task->pid));
	struct thread_slot *slot = slot_at(index);

	if (index == NO_SLOT || !slot->ended_ns)
		return 0;
	slot->tally = find_or_send(index, slot);
	end_block(slot, task, slot->ended_ns);
	slot->ended_ns = 0;
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
