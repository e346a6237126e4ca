// SPDX-License-Identifier: GPL-2.0

#include "perfdata/callchain.h"
#include "perfdata/sched_tracker.h"
#include "util/alloc.h"

/* In common_flags: a hard interrupt, a soft one, or an NMI. */
#define TRACE_FLAGS_INTERRUPT	(0x08 | 0x10 | 0x40)
#define TRACE_FLAG_SOFTIRQ	0x10
#define SWITCH_RAW_SIZE		68

struct tracked_thread {
	pid_t global_tid;
	bool off_cpu;
	u64 since_ns;
	u64 woken_ns;		/* or 0 */
	u64 nr_losses;		/* the tracker's, at the last switch-out */
	u32 next_stack_flags;
	struct block block;
	struct waker waker;
	struct packed_stack *stack, *waker_stack;
};

/* Whether a sample of unknown format has the usual layout of a switch. */
static bool fits_switch(const struct sched_event *event, const struct perfdata_sample *sample)
{
	return sample->raw.size == SWITCH_RAW_SIZE &&
	       (pid_t)perfdata_field_value(sample, event->tid) == sample->tid;
}

/* As in ps; X for a task that has ended. */
static char sample_state(const struct sched_event *event, const struct perfdata_sample *sample)
{
	/* Each state has one of the low bits, since Linux 4.14. A higher bit means preempted. */
	u8 state = perfdata_field_value(sample, event->state);

	return state ? "SDTtXXPI"[__builtin_ctz(state)] : 'R';
}

static void sample_comm(const struct sched_event *event, const struct perfdata_sample *sample,
			char comm[BLOCK_COMM_SIZE])
{
	if (event->comm.size == BLOCK_COMM_SIZE &&
	    (u64)event->comm.offset + BLOCK_COMM_SIZE <= sample->raw.size)
		memcpy(comm, sample->raw.data + event->comm.offset, BLOCK_COMM_SIZE - 1);
}

static void free_thread(void *value)
{
	struct tracked_thread *thread = value;

	free(thread->stack);
	free(thread->waker_stack);
	free(thread);
}

static struct tracked_thread *find_thread(struct sched_tracker *tracker, pid_t tid)
{
	return hashmap_get(&tracker->threads, &tid, sizeof(tid));
}

static struct tracked_thread *get_thread(struct sched_tracker *tracker, pid_t tid)
{
	return hashmap_get_or_new(&tracker->threads, &tid, sizeof(tid),
				  sizeof(struct tracked_thread));
}

/* 0 if it is unknown. */
static pid_t local_tid(const struct sched_tracker *tracker, pid_t global)
{
	if (!tracker->local_tids.count)
		return global;
	return (pid_t)(intptr_t)hashmap_get(&tracker->local_tids, &global, sizeof(global));
}

/* Whether lost records may have hidden a turn on the CPU within the thread's block. */
static bool may_have_run_unseen(const struct sched_tracker *tracker,
				const struct tracked_thread *thread)
{
	return thread->nr_losses != tracker->nr_losses || thread->since_ns < tracker->gap_end_ns;
}

static void measure_block(const struct sched_tracker *tracker, const struct tracked_thread *thread,
			  u64 time, struct block *block)
{
	if (may_have_run_unseen(tracker, thread))
		block->flags |= BLOCK_ESTIMATED;
	block->end_ns = max_u64(time, thread->since_ns);
	block->length_ns = block->end_ns - thread->since_ns;
	if (thread->woken_ns && thread->woken_ns < block->end_ns)
		block->runqueue_ns = block->end_ns - thread->woken_ns;
}

static void end_block(struct sched_tracker *tracker, struct tracked_thread *thread, u64 time,
		      u32 flags)
{
	struct block *block = &thread->block;

	block->flags = flags;
	measure_block(tracker, thread, time, block);
	tracker->nr_estimated += !!(block->flags & BLOCK_ESTIMATED);
	thread->off_cpu = false;
	tracker->emit(tracker->context, block);
}

/* Ends the block of a thread that is seen running, although no switch-in was recorded. */
static void end_block_late(struct sched_tracker *tracker, struct tracked_thread *thread, u64 time)
{
	if (thread->off_cpu)
		end_block(tracker, thread, thread->woken_ns ?: time,
			  thread->woken_ns ? 0 : BLOCK_ESTIMATED);
}

static void remove_thread(struct sched_tracker *tracker, pid_t tid, u64 time)
{
	struct tracked_thread *thread = hashmap_remove(&tracker->threads, &tid, sizeof(tid));

	if (!thread)
		return;
	end_block_late(tracker, thread, time);
	hashmap_remove(&tracker->local_tids, &thread->global_tid, sizeof(thread->global_tid));
	free_thread(thread);
}

static void switch_in(struct sched_tracker *tracker, pid_t tid, u64 time)
{
	struct tracked_thread *thread = find_thread(tracker, tid);

	if (thread && thread->off_cpu)
		end_block(tracker, thread, time, 0);
	else if (!thread && tid > 0 && tracker->first_run)
		tracker->first_run(tracker->context, tid, time);
}

/* What the sample's group counted since its last sample. */
static void read_counters(struct sched_tracker *tracker, const struct perfdata_sample *sample,
			  struct block *block)
{
	struct perfdata_counter counter;

	for (size_t i = 0; perfdata_sample_counter(tracker->perf, sample, i, &counter); i++) {
		struct hashmap_entry *last;
		u64 delta;

		if (!counter.event || counter.event->attr.type != PERF_TYPE_HARDWARE)
			continue;
		last = hashmap_insert(&tracker->counters, &counter.id, sizeof(counter.id));
		delta = counter.value - min_u64((uintptr_t)last->value, counter.value);
		last->value = (void *)counter.value;
		if ((counter.event->attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES)
			block->cycles += delta;
		if ((counter.event->attr.config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_INSTRUCTIONS)
			block->instructions += delta;
	}
}

/* Release 1.0's samples have no stack flags. The sched_switch_lbr event before each may. */
static void apply_stack_flags(struct sched_tracker *tracker, struct tracked_thread *thread,
			      const struct perfdata_sample *sample)
{
	struct packed_stack *stack = thread->stack;
	u32 flags = thread->next_stack_flags;

	thread->next_stack_flags = 0;
	if (stack->source != ORIGIN_LBR || stack->flags & STACK_FLAG_CHECKED ||
	    !tracker->has_stack_flags)
		return;
	if (flags & (LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_GAP))
		stack->flags = LBR_STACK_FLAG_TRUNCATED;
	else if (sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX ||
		 thread->nr_losses != tracker->nr_losses)
		stack->flags = STACK_FLAG_END_UNKNOWN;
	else if (flags & LBR_STACK_FLAG_PARTIAL)
		stack->flags = LBR_STACK_FLAG_PARTIAL;
	else if (stack->frames[stack->nr_frames - 1].kind == FRAME_CALL)
		stack->flags = 0;
}

/* A thread that has an event twice gives two samples, with no switch-in between them. */
static bool is_repeat(const struct sched_tracker *tracker, const struct tracked_thread *thread,
		      const struct perfdata_sample *sample)
{
	return tracker->may_repeat && thread->off_cpu && thread->block.cpu == (u32)sample->cpu &&
	       !may_have_run_unseen(tracker, thread);
}

static void switch_out(struct sched_tracker *tracker, const struct sched_event *event,
		       const struct perfdata_sample *sample, const struct block *start)
{
	pid_t global = (pid_t)perfdata_field_value(sample, event->tid);
	struct tracked_thread *thread = get_thread(tracker, sample->tid);

	if (is_repeat(tracker, thread, sample))
		return;
	end_block_late(tracker, thread, sample->time);
	if (global != sample->tid && global != thread->global_tid)
		hashmap_insert(&tracker->local_tids, &global, sizeof(global))->value =
			(void *)(intptr_t)sample->tid;
	thread->global_tid = global;
	thread->block = *start;
	sample_comm(event, sample, thread->block.comm);
	callchain_pack_sample(sample, &thread->stack);
	thread->block.stack = thread->stack;
	apply_stack_flags(tracker, thread, sample);
	thread->nr_losses = tracker->nr_losses;
	thread->woken_ns = 0;
	thread->since_ns = sample->time;
	thread->off_cpu = true;

	if (tracker->weighted) {
		thread->since_ns -= min_u64(sample->period, sample->time);
		end_block(tracker, thread, sample->time, 0);
	}
}

static void handle_switch(struct sched_tracker *tracker, const struct sched_event *event,
			  const struct perfdata_sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	struct block block = {
		.pid = sample->pid, .tid = sample->tid, .cpu = sample->cpu, .count = 1,
		.state = sample_state(event, sample),
	};

	tracker->weighted |= sample->period > 1 && !attr->freq && attr->sample_period <= 1;
	/* Injected samples are in the order of their ends, so counter deltas would be wrong. */
	if (!tracker->weighted)
		read_counters(tracker, sample, &block);

	if (block.state == 'X')
		remove_thread(tracker,
			      local_tid(tracker, (pid_t)perfdata_field_value(sample, event->tid)),
			      sample->time);
	else if (sample->tid > 0)
		switch_out(tracker, event, sample, &block);
	switch_in(tracker, local_tid(tracker, (pid_t)perfdata_field_value(sample, event->next_tid)),
		  sample->time);
}

static void handle_wake(struct sched_tracker *tracker, const struct sched_event *event,
			const struct perfdata_sample *sample)
{
	pid_t tid = local_tid(tracker, (pid_t)perfdata_field_value(sample, event->tid));
	struct tracked_thread *thread = find_thread(tracker, tid);
	u64 context = perfdata_field_value(sample, event->trace_flags) & TRACE_FLAGS_INTERRUPT;
	struct waker *waker;

	if (!thread || !thread->off_cpu || thread->woken_ns || thread->block.state == 'R')
		return;
	thread->woken_ns = max_u64(sample->time, thread->since_ns);
	if (!event->runs_in_waker || !(sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return;

	waker = &thread->waker;
	waker->pid = sample->pid;
	waker->tid = sample->tid;
	waker->interrupt = context;
	callchain_pack_sample(sample, &thread->waker_stack);
	/* A task that sends over loopback delivers in a soft interrupt, so keep its frames. */
	while (context & ~TRACE_FLAG_SOFTIRQ && packed_has_user_frames(thread->waker_stack))
		thread->waker_stack->nr_frames--;
	if (!packed_has_user_frames(thread->waker_stack))
		thread->waker_stack->flags &= ~(STACK_FLAGS_SHORT | STACK_FLAG_DEFERRED);
	waker->stack = thread->waker_stack;
	thread->block.waker = waker;
}

static void handle_stack_flags(struct sched_tracker *tracker, const struct sched_event *event,
			       const struct perfdata_sample *sample)
{
	u32 flags = perfdata_field_value(sample, event->stack_flags);

	if (perfdata_field_value(sample, event->stack_status) != LBR_STACK_STATUS_OK)
		flags = LBR_STACK_FLAG_TRUNCATED;
	get_thread(tracker, sample->tid)->next_stack_flags = flags;
}

static const struct sched_event *find_event(struct sched_tracker *tracker, size_t index)
{
	const struct perfdata_event *event;

	while ((event = perfdata_event(tracker->perf, tracker->nr_events))) {
		struct sched_event sched = sched_event_describe(event);

		tracker->has_stack_flags |= sched.role == SCHED_ROLE_STACK_FLAGS;
		*array_add(tracker->events, tracker->nr_events) = sched;
	}
	return &tracker->events[index];
}

int sched_tracker_sample(void *context, const struct perfdata_sample *sample)
{
	struct sched_tracker *tracker = context;
	const struct sched_event *event = find_event(tracker, sample->event->index);

	if (event->role == SCHED_ROLE_SWITCH ||
	    (event->role == SCHED_ROLE_MAYBE_SWITCH && fits_switch(event, sample)))
		handle_switch(tracker, event, sample);
	else if (event->role == SCHED_ROLE_WAKE)
		handle_wake(tracker, event, sample);
	else if (event->role == SCHED_ROLE_STACK_FLAGS && sample->tid > 0)
		handle_stack_flags(tracker, event, sample);
	return 0;
}

int sched_tracker_record(void *context, const struct perf_event_header *record,
			 const struct perfdata_sample *id)
{
	struct sched_tracker *tracker = context;

	if ((record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
	    !(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		switch_in(tracker, id->tid, id->time);
	else if (record->type == PERF_RECORD_EXIT)
		remove_thread(tracker, id->tid, id->time);
	else if (record->type == PERF_RECORD_LOST)
		tracker->nr_losses++;
	return 0;
}

void sched_tracker_running(struct sched_tracker *tracker, pid_t tid, u64 time_ns)
{
	struct tracked_thread *thread = find_thread(tracker, tid);

	if (thread)
		end_block_late(tracker, thread, time_ns);
}

void sched_tracker_peek(const struct sched_tracker *tracker, u64 now_ns,
			void (*show)(void *context, const struct block *block))
{
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&tracker->threads, &at));) {
		const struct tracked_thread *thread = entry->value;
		struct block block = thread->block;

		if (!thread->off_cpu)
			continue;
		measure_block(tracker, thread, now_ns, &block);
		show(tracker->context, &block);
	}
}

void sched_tracker_finish(struct sched_tracker *tracker, u64 end_ns)
{
	/* If the file has no switch-ins, a thread that seems blocked may be running. */
	u32 flags = BLOCK_PAST_END |
		    (tracker->nr_estimated && !tracker->nr_losses ? BLOCK_ESTIMATED : 0);
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&tracker->threads, &at));) {
		struct tracked_thread *thread = entry->value;

		if (thread->off_cpu)
			end_block(tracker, thread, end_ns, flags);
	}
}

void sched_tracker_free(struct sched_tracker *tracker)
{
	hashmap_clear(&tracker->threads, free_thread);
	hashmap_clear(&tracker->local_tids, NULL);
	hashmap_clear(&tracker->counters, NULL);
	free(tracker->events);
}
