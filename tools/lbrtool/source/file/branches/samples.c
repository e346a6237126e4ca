// SPDX-License-Identifier: GPL-2.0
/* Branches in ordinary samples: perf record -b, and -e branches:u -c 1, which is BTS. */
#include <inttypes.h>

#include "source/file/branches/threads.h"
#include "source/file/source.h"
#include "util/error.h"

struct sample_reader {
	struct perfdata *data;
	struct trace_threads threads;
	struct snapshot *history;
};

static bool is_bts(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE && !attr->freq && attr->sample_period == 1 &&
	       (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
}

static bool is_lbr(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
	       !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static bool samples_hold_branches(const struct perfdata_event *event)
{
	return is_lbr(&event->attr) || is_bts(&event->attr);
}

/* A sample has the branch type only with -j save_type. Otherwise the code is decoded later. */
static enum branch_kind kind_of(const struct perf_branch_entry *entry)
{
	static const enum branch_kind kinds[] = {
		[PERF_BR_COND] = BRANCH_CONDITIONAL,
		[PERF_BR_UNCOND] = BRANCH_JUMP,
		[PERF_BR_IND] = BRANCH_INDIRECT_JUMP,
		[PERF_BR_CALL] = BRANCH_CALL,
		[PERF_BR_IND_CALL] = BRANCH_INDIRECT_CALL,
		[PERF_BR_RET] = BRANCH_RETURN,
		[PERF_BR_SYSCALL] = BRANCH_SYSCALL,
	};

	return entry->type < ARRAY_SIZE(kinds) ? kinds[entry->type] : BRANCH_UNKNOWN;
}

static void add_branch_stack(struct sample_reader *reader, struct trace_thread *thread,
			     const struct address_space *space,
			     const struct perfdata_sample *sample)
{
	bool filtered = !(sample->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_ANY);

	thread->gap = true;
	for (size_t i = sample->nr_branches; i--;) {
		const struct perf_branch_entry *entry = &sample->branches[i];

		/* An empty slot, or a branch that AMD's CPUs took only speculatively. */
		if ((!entry->from && !entry->to) || entry->spec == PERF_BR_SPEC_WRONG_PATH)
			continue;
		thread->gap |= filtered;
		trace_add_branch(&reader->threads, thread, space, entry->from, entry->to,
				 kind_of(entry));
	}
}

static int take_sample(void *context, const struct perfdata_sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	struct sample_reader *reader = context;
	const struct perfdata_task *task;
	struct trace_thread *thread;

	if (!samples_hold_branches(sample->event))
		return 0;
	task = perfdata_task(reader->data, sample->pid, sample->tid);
	thread = trace_thread_get(&reader->threads, sample->tid);
	trace_thread_name(thread, task);
	if (is_lbr(attr)) {
		add_branch_stack(reader, thread, &task->process->space, sample);
	} else {
		reader->history->source = "bts";
		thread->lacks_targets = !(attr->sample_type & PERF_SAMPLE_ADDR);
		trace_add_branch(&reader->threads, thread, &task->process->space, sample->ip,
				 sample->addr, BRANCH_UNKNOWN);
	}
	return 0;
}

static int take_loss(void *context, const struct perf_event_header *record,
		     const struct perfdata_sample *id __maybe_unused)
{
	struct sample_reader *reader = context;

	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_THROTTLE)
		reader->threads.losses++;
	return 0;
}

static bool has_branch_samples(const struct file_input *input)
{
	return perfdata_has_event(input->perf, samples_hold_branches);
}

static int load_branch_samples(struct file_input *input, const struct file_output *output)
{
	static const struct perfdata_handlers handlers = {
		.sample = take_sample, .kernel_record = take_loss,
	};
	struct sample_reader reader = { .data = input->perf, .history = output->history };
	int result;

	output->history->source = "lbr";
	result = perfdata_read(input->perf, &handlers, &reader);
	if (!result && perfdata_summary(input->perf)->lost)
		pr_warn("%" PRIu64 " samples were lost; raise the buffer with perf record -m",
			perfdata_summary(input->perf)->lost);
	return trace_threads_finish(&reader.threads, output->history, input->name, result);
}

const struct file_source branch_samples_source = {
	CONTENT_HISTORY, .recognizes = has_branch_samples, .load = load_branch_samples,
};

/* The other source gives the branch stack of each sample as it is. */
static bool samples_branch_stack(const struct perfdata_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK;
}

static bool has_branch_stacks(const struct file_input *input)
{
	return perfdata_has_event(input->perf, samples_branch_stack);
}

static int pass_branches(void *context, const struct perfdata_sample *sample)
{
	const struct file_output *output = context;

	if (sample->nr_branches)
		output->branches(output->context, sample->branches, sample->nr_branches);
	return 0;
}

static int load_branch_stacks(struct file_input *input, const struct file_output *output)
{
	static const struct perfdata_handlers handlers = { .sample = pass_branches };

	return perfdata_read(input->perf, &handlers, (void *)output);
}

const struct file_source branch_stacks_source = {
	CONTENT_BRANCH_STACKS, .recognizes = has_branch_stacks, .load = load_branch_stacks,
};
