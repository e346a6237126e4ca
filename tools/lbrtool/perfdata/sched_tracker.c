// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "perfdata/sched_tracker.h"
#include "util/alloc.h"

struct thread {
	pid_t global_tid;
	bool off_cpu;
	u64 since_ns;
	u64 woken_ns;		/* or 0 */
	u64 nr_losses;		/* the tracker's, at the last switch-out */
	u32 next_stack_flags;
	struct block block;
	struct waker waker;
	struct stack_buffer stack, waker_stack;
};

static void free_thread(void *value)
{
	struct thread *thread = value;

	free(thread->stack.words);
	free(thread->waker_stack.words);
	free(thread);
}

static struct thread *find_thread(struct sched_tracker *tracker, pid_t tid)
{
	return hashmap_get(&tracker->threads, &tid, sizeof(tid));
}

static struct thread *get_thread(struct sched_tracker *tracker, pid_t tid)
{
	struct hashmap_entry *entry = hashmap_insert(&tracker->threads, &tid, sizeof(tid));

	if (!entry->value)
		entry->value = xcalloc(1, sizeof(struct thread));
	return entry->value;
}

/* 0 if it is unknown. */
static pid_t local_tid(const struct sched_tracker *tracker, pid_t global)
{
	if (!tracker->local_tids.count)
		return global;
	return (pid_t)(intptr_t)hashmap_get(&tracker->local_tids, &global, sizeof(global));
}

static void end_block(struct sched_tracker *tracker, struct thread *thread, u64 time, u32 flags)
{
	struct block *block = &thread->block;

	/* The records that were lost may have held a whole turn on the CPU. */
	if (thread->nr_losses != tracker->nr_losses)
		flags |= BLOCK_ESTIMATED;
	tracker->nr_estimated += !!(flags & BLOCK_ESTIMATED);
	block->flags = flags;
	block->end_ns = max_u64(time, thread->since_ns);
	block->length_ns = block->end_ns - thread->since_ns;
	if (thread->woken_ns && thread->woken_ns < block->end_ns)
		block->runqueue_ns = block->end_ns - thread->woken_ns;
	thread->off_cpu = false;
	tracker->emit(tracker->context, block);
}

/* The thread is seen running, so its switch-in was not recorded. */
static void end_block_late(struct sched_tracker *tracker, struct thread *thread, u64 time)
{
	if (thread->off_cpu)
		end_block(tracker, thread, thread->woken_ns ?: time,
			  thread->woken_ns ? 0 : BLOCK_ESTIMATED);
}

static void remove_thread(struct sched_tracker *tracker, pid_t tid, u64 time)
{
	struct thread *thread = hashmap_remove(&tracker->threads, &tid, sizeof(tid));

	if (!thread)
		return;
	end_block_late(tracker, thread, time);
	hashmap_remove(&tracker->local_tids, &thread->global_tid, sizeof(thread->global_tid));
	free_thread(thread);
}

static void switch_in(struct sched_tracker *tracker, pid_t tid, u64 time)
{
	struct thread *thread = find_thread(tracker, tid);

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

/* A sample has no flags, and stops at a gap. The event before it, if there was one, has them. */
static void apply_stack_flags(struct sched_tracker *tracker, struct thread *thread,
			      const struct perfdata_sample *sample)
{
	struct raw_stack *stack = &thread->block.stack;
	u32 flags = thread->next_stack_flags;

	thread->next_stack_flags = 0;
	if (!stack->targets || !tracker->has_stack_flags)
		return;
	if (flags & (LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_GAP))
		stack->flags = LBR_STACK_FLAG_TRUNCATED;
	else if (sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX ||
		 thread->nr_losses != tracker->nr_losses)
		stack->flags = STACK_FLAG_END_UNKNOWN;
	else if (flags & LBR_STACK_FLAG_PARTIAL)
		stack->flags = LBR_STACK_FLAG_PARTIAL;
	else if (stack->nr_user > 1)
		stack->flags = 0;
}

static void switch_out(struct sched_tracker *tracker, const struct sched_event *event,
		       const struct perfdata_sample *sample, const struct block *start)
{
	pid_t global = (pid_t)perfdata_field_value(sample, event->tid);
	struct thread *thread = get_thread(tracker, sample->tid);

	end_block_late(tracker, thread, sample->time);
	if (global != sample->tid && global != thread->global_tid)
		hashmap_insert(&tracker->local_tids, &global, sizeof(global))->value =
			(void *)(intptr_t)sample->tid;
	thread->global_tid = global;
	thread->block = *start;
	sched_sample_comm(event, sample, thread->block.comm);
	thread->block.stack = sched_sample_stack(sample, &thread->stack);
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
		.state = sched_sample_state(event, sample),
	};

	tracker->weighted |= sample->period > 1 && !attr->freq && attr->sample_period <= 1;
	/* Weighted samples are in the order of their ends, which is not that of their counts. */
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
	struct thread *thread = find_thread(tracker, tid);
	struct waker *waker;

	if (!thread || !thread->off_cpu || thread->woken_ns || thread->block.state == 'R')
		return;
	thread->woken_ns = max_u64(sample->time, thread->since_ns);
	if (!event->runs_in_waker || !(sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return;

	waker = &thread->waker;
	waker->pid = sample->pid;
	waker->tid = sample->tid;
	waker->interrupt = sched_sample_in_interrupt(event, sample);
	waker->stack = sched_sample_stack(sample, &thread->waker_stack);
	if (waker->interrupt)
		waker->stack.nr_user = 0;
	thread->block.waker = waker;
}

static void handle_stack_flags(struct sched_tracker *tracker, const struct sched_event *event,
			       const struct perfdata_sample *sample)
{
	u32 flags = sched_sample_stack_flags(event, sample);

	/* A partial stack gets the callers that it had at the start, which may now be gone. */
	if (flags & LBR_STACK_FLAG_PARTIAL && tracker->armed_ns &&
	    perfdata_field_value(sample, event->stack_since) > tracker->armed_ns)
		flags |= LBR_STACK_FLAG_TRUNCATED;
	get_thread(tracker, sample->tid)->next_stack_flags = flags;
}

static const struct sched_event *find_event(struct sched_tracker *tracker, size_t index)
{
	const struct perfdata_event *event;

	while ((event = perfdata_event(tracker->perf, tracker->nr_events))) {
		struct sched_event sched = sched_event_describe(event);

		tracker->has_stack_flags |= sched.role == SCHED_ROLE_STACK_FLAGS;
		tracker->events = array_grow(tracker->events, tracker->nr_events, sizeof(sched));
		tracker->events[tracker->nr_events++] = sched;
	}
	return &tracker->events[index];
}

void sched_tracker_sample(struct sched_tracker *tracker, const struct perfdata_sample *sample)
{
	const struct sched_event *event = find_event(tracker, sample->event->index);

	switch (event->role) {
	case SCHED_ROLE_MAYBE_SWITCH:
		if (sched_sample_fits_switch(event, sample))
			handle_switch(tracker, event, sample);
		break;
	case SCHED_ROLE_SWITCH:
		handle_switch(tracker, event, sample);
		break;
	case SCHED_ROLE_WAKE:
		handle_wake(tracker, event, sample);
		break;
	case SCHED_ROLE_STACK_FLAGS:
		if (sample->tid > 0)
			handle_stack_flags(tracker, event, sample);
		break;
	case SCHED_ROLE_NONE:
		break;
	}
}

void sched_tracker_record(struct sched_tracker *tracker, const struct perf_event_header *record,
			  const struct perfdata_sample *id)
{
	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
			switch_in(tracker, id->tid, id->time);
		break;
	case PERF_RECORD_EXIT:
		remove_thread(tracker, id->tid, id->time);
		break;
	case PERF_RECORD_LOST:
		tracker->nr_losses++;
		break;
	default:
		break;
	}
}

void sched_tracker_running(struct sched_tracker *tracker, pid_t tid, u64 time_ns)
{
	struct thread *thread = find_thread(tracker, tid);

	if (thread)
		end_block_late(tracker, thread, time_ns);
}

void sched_tracker_finish(struct sched_tracker *tracker, u64 end_ns)
{
	/* Where switch-ins go unrecorded, a thread may well be running. */
	u32 flags = BLOCK_PAST_END |
		    (tracker->nr_estimated && !tracker->nr_losses ? BLOCK_ESTIMATED : 0);
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&tracker->threads, &at));) {
		struct thread *thread = entry->value;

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
