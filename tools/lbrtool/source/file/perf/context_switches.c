// SPDX-License-Identifier: GPL-2.0
#include "perfdata/callchain.h"
#include "source/file/perf/context_switches.h"
#include "util/alloc.h"

struct switching_thread {
	bool off_cpu;
	bool awaits_record;	/* its sample has come, and the record of that switch has not */
	u64 since_ns;
	u64 nr_losses;		/* those of the file, when it left */
	struct block block;
	struct packed_stack *stack;
};

bool is_context_switch_event(const struct perfdata_event *event)
{
	const u64 needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.sample_period &&
	       event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
	       (event->attr.sample_type & needed) == needed;
}

static struct switching_thread *find_thread(struct context_switches *switches, pid_t tid)
{
	return hashmap_get(&switches->threads, &tid, sizeof(tid));
}

static void end_block(struct context_switches *switches, struct switching_thread *thread,
		      u64 time_ns, u32 flags)
{
	if (!thread || !thread->off_cpu)
		return;
	if (thread->nr_losses != switches->nr_losses)
		flags |= BLOCK_ESTIMATED;
	switches->nr_estimated += !!(flags & BLOCK_ESTIMATED);
	thread->off_cpu = false;
	thread->awaits_record = false;
	thread->block.flags = flags;
	thread->block.end_ns = max_u64(time_ns, thread->since_ns);
	thread->block.length_ns = thread->block.end_ns - thread->since_ns;
	switches->emit(switches->context, &thread->block);
}

/* @sample may be the id of a record, which has no stack. */
static struct switching_thread *begin_block(struct context_switches *switches,
					    const struct perfdata_sample *sample)
{
	struct switching_thread *thread = hashmap_get_or_new(&switches->threads, &sample->tid,
							     sizeof(sample->tid), sizeof(*thread));

	end_block(switches, thread, sample->time, BLOCK_ESTIMATED);
	callchain_pack_sample(sample, &thread->stack);
	thread->off_cpu = true;
	thread->since_ns = sample->time;
	thread->nr_losses = switches->nr_losses;
	thread->block = (struct block){
		.pid = sample->pid, .tid = sample->tid, .cpu = sample->cpu, .state = 'S',
		.count = 1, .stack = thread->stack,
	};
	memcpy(thread->block.comm, perfdata_task(switches->perf, sample->pid, sample->tid)->comm,
	       sizeof(thread->block.comm));
	return thread;
}

/* If every switch of a CPU is sampled, a thread that runs there came at the one before. */
static void end_at_last_switch(struct context_switches *switches, const struct perfdata_sample *id)
{
	u64 arrival_ns = (uintptr_t)hashmap_get(&switches->last_switches, &id->cpu,
						sizeof(id->cpu));
	struct switching_thread *thread = find_thread(switches, id->tid);

	if (thread && switches->has_idle_task && !switches->nr_unsampled && id->cpu >= 0 &&
	    arrival_ns >= thread->since_ns)
		end_block(switches, thread, arrival_ns, 0);
}

void context_switches_sample(struct context_switches *switches,
			     const struct perfdata_sample *sample)
{
	if (!switches->has_switch_records && sample->period > 1)
		switches->nr_unsampled += sample->period - 1;
	switches->has_idle_task |= !sample->tid;
	end_at_last_switch(switches, sample);
	hashmap_insert(&switches->last_switches, &sample->cpu, sizeof(sample->cpu))->value =
		(void *)sample->time;
	if (sample->tid > 0 && !perfdata_task(switches->perf, sample->pid, sample->tid)->exited)
		begin_block(switches, sample)->awaits_record = true;
}

static void handle_switch_out(struct context_switches *switches, bool preempted,
			      const struct perfdata_sample *id)
{
	struct switching_thread *thread = find_thread(switches, id->tid);

	if (id->tid <= 0 || perfdata_task(switches->perf, id->pid, id->tid)->exited)
		return;
	if (!thread || !thread->awaits_record) {
		thread = begin_block(switches, id);
		switches->nr_unsampled++;
	}
	thread->awaits_record = false;
	thread->block.state = preempted ? 'R' : 'S';
}

static void free_thread(void *value)
{
	struct switching_thread *thread = value;

	if (thread)
		free(thread->stack);
	free(thread);
}

void context_switches_record(struct context_switches *switches,
			     const struct perf_event_header *record,
			     const struct perfdata_sample *id)
{
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		switches->has_switch_records = true;
		if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
			handle_switch_out(switches,
					  record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, id);
		else
			end_block(switches, find_thread(switches, id->tid), id->time, 0);
	} else if (record->type == PERF_RECORD_EXIT) {
		context_switches_running(switches, id);
		free_thread(hashmap_remove(&switches->threads, &id->tid, sizeof(id->tid)));
	} else if (record->type == PERF_RECORD_LOST) {
		switches->nr_losses++;
	}
}

void context_switches_running(struct context_switches *switches, const struct perfdata_sample *id)
{
	end_at_last_switch(switches, id);
	end_block(switches, find_thread(switches, id->tid), id->time, BLOCK_ESTIMATED);
}

void context_switches_finish(struct context_switches *switches, u64 end_ns)
{
	/* Without the records, a thread that seems blocked may be running. */
	u32 flags = BLOCK_PAST_END | (switches->has_switch_records ? 0 : BLOCK_ESTIMATED);
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&switches->threads, &at));)
		end_block(switches, entry->value, end_ns, flags);
}

void context_switches_free(struct context_switches *switches)
{
	hashmap_clear(&switches->threads, free_thread);
	hashmap_clear(&switches->last_switches, NULL);
}
