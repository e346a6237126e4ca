// SPDX-License-Identifier: GPL-2.0
#include "perfdata/callchain.h"
#include "source/file/perf/off_cpu.h"

#define OFF_CPU_EVENT_NAME "offcpu-time"

bool is_off_cpu_event(const struct perfdata_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT && event->name &&
	       !strncmp(event->name, OFF_CPU_EVENT_NAME, strlen(OFF_CPU_EVENT_NAME));
}

/* A perf with --off-cpu-thresh has the fields in the raw data, where BPF can put them. */
static bool unwrap_raw_data(struct perfdata *perf, struct perfdata_sample *sample,
			    u64 chain[BLOCK_MAX_FRAMES])
{
	struct bytes raw = bytes_over(sample->raw.data, sample->raw.size);
	pid_t first = (pid_t)bytes_u32(&raw), second = (pid_t)bytes_u32(&raw);
	/* Some versions put the thread's id first for single blocks, and last for totals. */
	bool thread_is_first = perfdata_task(perf, -1, first)->pid == second;

	sample->pid = thread_is_first ? second : first;
	sample->tid = thread_is_first ? first : second;
	sample->period = bytes_u64(&raw);
	sample->nr_callchain = min_u64(bytes_u64(&raw), BLOCK_MAX_FRAMES);
	sample->callchain = chain;
	bytes_copy(&raw, chain, sample->nr_callchain * sizeof(*chain));
	return !raw.overrun;
}

bool off_cpu_get_block(struct perfdata *perf, const struct perfdata_sample *sample,
		       struct block *block, struct packed_stack **stack)
{
	const struct perfdata_summary *summary = perfdata_summary(perf);
	bool is_total = !sample->time || sample->time >= PERFDATA_OFF_CPU_TIME;
	struct perfdata_sample fields = *sample;
	u64 chain[BLOCK_MAX_FRAMES];

	if (sample->event->attr.sample_type & PERF_SAMPLE_RAW && sample->raw.size > sizeof(u64) &&
	    !unwrap_raw_data(perf, &fields, chain))
		return false;
	callchain_pack_sample(&fields, stack);
	*block = (struct block){
		.pid = fields.pid, .tid = fields.tid, .cpu = fields.cpu, .state = 'S', .count = 1,
		.flags = is_total ? BLOCK_ESTIMATED : 0,
		.end_ns = max_u64(is_total ? summary->last_time : fields.time, fields.period),
		.length_ns = fields.period, .stack = *stack,
	};
	memcpy(block->comm, perfdata_task(perf, fields.pid, fields.tid)->comm, sizeof(block->comm));
	return true;
}
