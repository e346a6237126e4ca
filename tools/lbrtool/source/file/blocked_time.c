// SPDX-License-Identifier: GPL-2.0
/* The blocks in a recording of ours, or in any of the ways in which perf records them. */
#include <stdlib.h>

#include "perfdata/jit_history.h"
#include "perfdata/recording.h"
#include "perfdata/sched_tracker.h"
#include "source/file/perf/advice.h"
#include "source/file/perf/context_switches.h"
#include "source/file/perf/deferred.h"
#include "source/file/perf/off_cpu.h"
#include "source/file/perf/stack_copy.h"
#include "source/file/source.h"
#include "util/error.h"

/* In order of preference. A file's blocks come from one kind alone, so that none counts twice. */
enum block_event {
	EVENT_OURS,
	EVENT_SCHED_SWITCH,
	EVENT_CONTEXT_SWITCHES,
	EVENT_OFF_CPU,
	EVENT_OTHER,
};

struct block_loader {
	struct perfdata *perf;
	struct block_sink *sink;
	enum block_event kind;
	struct sched_tracker tracker;
	struct context_switches switches;
	struct deferred_chains deferred;
	struct perf_lacks lacks;
	struct read_block read;
	struct jit_history jits;
	unsigned int nr_marks;
};

static enum block_event kind_of_event(const struct perfdata_event *event)
{
	enum sched_role role = sched_event_describe(event).role;

	if (recording_version(event))
		return EVENT_OURS;
	if (role == SCHED_ROLE_SWITCH || role == SCHED_ROLE_MAYBE_SWITCH)
		return EVENT_SCHED_SWITCH;
	if (is_context_switch_event(event))
		return EVENT_CONTEXT_SWITCHES;
	return is_off_cpu_event(event) ? EVENT_OFF_CPU : EVENT_OTHER;
}

/* NULL if no event tells of blocks. */
static const struct perfdata_event *best_event(const struct perfdata *perf)
{
	const struct perfdata_event *event, *best = NULL;

	for (size_t i = 0; (event = perfdata_event(perf, i)); i++)
		if (kind_of_event(event) < (best ? kind_of_event(best) : EVENT_OTHER))
			best = event;
	return best;
}

static bool has_blocks(const struct file_input *input)
{
	return input->perf && best_event(input->perf);
}

/* Whether the block is a kernel worker's wait for work, which is never of interest. */
static bool is_idle(const struct block *block)
{
	return !packed_has_user_frames(block->stack) &&
	       (block->state == 'I' || block->state == 'P');
}

static void add_block(void *context, const struct block *found)
{
	struct block_loader *loader = context;
	struct block block = *found;
	struct waker waker;

	if (is_idle(&block))
		return;
	perfdata_locate_block(loader->perf, &block, &waker);
	jit_history_name_block(&loader->jits, perfdata_summary(loader->perf)->first_time, &block,
			       &waker);
	loader->sink->block(loader->sink, &block);
}

static void add_perf_block(void *context, const struct block *block)
{
	struct block_loader *loader = context;

	deferred_add_block(&loader->deferred, block);
}

static int cut_short(const struct block_loader *loader, const struct perfdata_sample *sample)
{
	return pr_err("%s is damaged: the block that ends at %lu ns is cut short",
		      perfdata_summary(loader->perf)->name, sample->time);
}

static int add_off_cpu_block(struct block_loader *loader, const struct perfdata_sample *sample)
{
	struct block block;

	if (!off_cpu_get_block(loader->perf, sample, &block, &loader->read.stack))
		return cut_short(loader, sample);
	loader->lacks.nr_estimated += !!(block.flags & BLOCK_ESTIMATED);
	if (block.length_ns)
		add_block(loader, &block);
	return 0;
}

static int add_switch_sample(struct block_loader *loader, const struct perfdata_sample *sample)
{
	if (loader->kind == EVENT_SCHED_SWITCH)
		return sched_tracker_sample(&loader->tracker, sample);
	context_switches_sample(&loader->switches, sample);
	return 0;
}

static int add_sample_with_copy(struct block_loader *loader, struct perfdata_sample sample)
{
	struct packed_stack *unwound = stack_copy_unwind(loader->perf, &sample,
							 &loader->lacks.copies_too_short);
	int result;

	sample.unwound = unwound;
	result = add_switch_sample(loader, &sample);
	free(unwound);
	return result;
}

static int handle_sample(void *context, const struct perfdata_sample *sample)
{
	struct block_loader *loader = context;
	const struct perfdata_event *event = sample->event;

	if (recording_version(event)) {
		if (!recording_get_block(sample, &loader->read))
			return cut_short(loader, sample);
		add_block(loader, &loader->read.block);
		return 0;
	}
	if (loader->kind == EVENT_SCHED_SWITCH ? event->attr.type != PERF_TYPE_TRACEPOINT :
						 event != loader->lacks.event)
		return 0;
	if (loader->kind == EVENT_OFF_CPU)
		return add_off_cpu_block(loader, sample);
	return has_stack_copies(event) ? add_sample_with_copy(loader, *sample) :
					 add_switch_sample(loader, sample);
}

static int handle_record(void *context, const struct perf_event_header *record,
			 const struct perfdata_sample *id)
{
	struct block_loader *loader = context;

	if (!deferred_add_record(&loader->deferred, record))
		return pr_err("%s is damaged: a deferred call chain is cut short",
			      perfdata_summary(loader->perf)->name);
	loader->nr_marks += recording_is_mark(record);
	loader->lacks.has_switch_records |= record->type == PERF_RECORD_SWITCH ||
					    record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	if (loader->kind == EVENT_CONTEXT_SWITCHES)
		context_switches_record(&loader->switches, record, id);
	return sched_tracker_record(&loader->tracker, record, id);
}

static void handle_task(void *context, const struct task_event *event)
{
	struct block_loader *loader = context;

	/* The last block of a thread comes before its exit. */
	if (event->kind == TASK_EXIT) {
		sched_tracker_running(&loader->tracker, event->tid, event->time_ns);
		deferred_give_up(&loader->deferred, event->tid);
	}
	loader->sink->task(loader->sink, event);
}

/* Ends an open block before the exec, while the task still has the old program's mappings. */
static void handle_exec(void *context, const struct perfdata_sample *id)
{
	struct block_loader *loader = context;

	sched_tracker_running(&loader->tracker, id->tid, id->time);
	context_switches_running(&loader->switches, id);
	deferred_give_up(&loader->deferred, id->tid);
}

static void warn_of_doubts(const struct block_loader *loader,
			   const struct perfdata_summary *summary)
{
	const char *name = perfdata_summary(loader->perf)->name;

	if (summary->lost)
		pr_warn("%lu records were lost while %s was made, so some blocks are missing or estimated",
			summary->lost, name);
	if (loader->kind != EVENT_OURS)
		advise_on_perf_file(loader->perf, &loader->lacks);
	if (loader->kind == EVENT_OURS && loader->nr_marks < 2 && !summary->truncated)
		pr_warn("the recording of %s was cut off, so threads that were blocked at that moment are missing",
			name);
	if (loader->kind != EVENT_OURS && summary->out_of_order)
		pr_warn("%lu records of %s came too late to be sorted; their blocks may be wrong",
			summary->out_of_order, name);
}

static int load_blocks(struct file_input *input, const struct file_output *output)
{
	const struct perfdata_event *event = best_event(input->perf);
	const struct perfdata_handlers handlers = {
		.sample = handle_sample, .kernel_record = handle_record, .task = handle_task,
		.before_exec = handle_exec,
		/* Its totals come after everything else. */
		.keep_exited_tasks = is_off_cpu_event(event),
	};
	const struct perfdata_summary *summary = perfdata_summary(input->perf);
	u64 version = recording_version(event);
	struct block_loader loader = {
		.perf = input->perf, .sink = output->blocks, .kind = kind_of_event(event),
		.tracker = { .perf = input->perf, .emit = add_perf_block, .context = &loader },
		.switches = { .perf = input->perf, .emit = add_perf_block, .context = &loader },
		.deferred = { .emit = add_block, .context = &loader },
		.lacks.event = event,
	};
	struct block_sink *sink = output->blocks;
	int result;

	if (version > RECORDING_VERSION)
		return pr_err("%s is a recording of version %lu; it takes a newer lbrtool",
			      input->name, version);
	result = (version ? perfdata_read_names(input->perf, &loader.jits) : 0) ?:
		 perfdata_read(input->perf, &handlers, &loader);
	if (!result) {
		sched_tracker_finish(&loader.tracker, summary->last_time);
		context_switches_finish(&loader.switches, summary->last_time);
		deferred_give_up(&loader.deferred, 0);
		loader.lacks.nr_without_chain = loader.deferred.nr_without_chain;
		loader.lacks.nr_estimated += loader.tracker.nr_estimated +
					     loader.switches.nr_estimated;
		loader.lacks.nr_unsampled = loader.switches.nr_unsampled;
		warn_of_doubts(&loader, summary);
		sink->begin(sink, summary->first_time);
		if (summary->lost)
			sink->loss(sink, summary->lost, summary->last_time);
		sink->end(sink, summary->last_time,
			  summary->truncated || (version && loader.nr_marks < 2));
	}
	sched_tracker_free(&loader.tracker);
	context_switches_free(&loader.switches);
	deferred_free(&loader.deferred);
	jit_history_free(&loader.jits);
	free(loader.read.stack);
	free(loader.read.waker_stack);
	return result;
}

const struct file_source blocked_time_source = {
	CONTENT_BLOCKS, .recognizes = has_blocks, .load = load_blocks,
};
