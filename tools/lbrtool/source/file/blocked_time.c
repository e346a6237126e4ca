// SPDX-License-Identifier: GPL-2.0
/* The blocks in a recording of ours, or between the sched_switch samples of perf's. */
#include <stdlib.h>

#include "perfdata/recording.h"
#include "perfdata/sched_tracker.h"
#include "source/file/source.h"
#include "util/error.h"

struct block_loader {
	struct perfdata *perf;
	struct block_sink *sink;
	struct sched_tracker tracker;
	struct read_block read;
	bool is_ours;
	unsigned int nr_marks;
};

static bool tells_of_blocks(const struct perfdata_event *event)
{
	enum sched_role role = sched_event_describe(event).role;

	return recording_version(event) || role == SCHED_ROLE_SWITCH ||
	       role == SCHED_ROLE_MAYBE_SWITCH;
}

static bool has_blocks(const struct file_input *input)
{
	return perfdata_has_event(input->perf, tells_of_blocks);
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
	loader->sink->block(loader->sink, &block);
}

static int handle_sample(void *context, const struct perfdata_sample *sample)
{
	struct block_loader *loader = context;

	if (!recording_version(sample->event))
		return sched_tracker_sample(&loader->tracker, sample);
	if (!recording_get_block(sample, &loader->read))
		return pr_err("%s is damaged: the block that ends at %lu ns is cut short",
			      perfdata_summary(loader->perf)->name, sample->time);
	add_block(loader, &loader->read.block);
	return 0;
}

static int handle_record(void *context, const struct perf_event_header *record,
			 const struct perfdata_sample *id)
{
	struct block_loader *loader = context;

	loader->nr_marks += recording_is_mark(record);
	return sched_tracker_record(&loader->tracker, record, id);
}

static void handle_task(void *context, const struct task_event *event)
{
	struct block_loader *loader = context;

	/* The last block of a thread comes before its exit. */
	if (event->kind == TASK_EXIT)
		sched_tracker_running(&loader->tracker, event->tid, event->time_ns);
	loader->sink->task(loader->sink, event);
}

/* Ends an open block before the exec, while the task still has the old program's mappings. */
static void handle_exec(void *context, const struct perfdata_sample *id)
{
	struct block_loader *loader = context;

	sched_tracker_running(&loader->tracker, id->tid, id->time);
}

static void warn_of_doubts(const struct block_loader *loader,
			   const struct perfdata_summary *summary)
{
	const char *name = perfdata_summary(loader->perf)->name;

	if (summary->lost)
		pr_warn("%lu records were lost while %s was made, so some blocks are missing or estimated",
			summary->lost, name);
	else if (loader->tracker.nr_estimated)
		pr_warn("%s does not say when %lu blocks ended, so their times include running; record with --switch-events or -a",
			name, loader->tracker.nr_estimated);
	if (loader->is_ours && loader->nr_marks < 2 && !summary->truncated)
		pr_warn("the recording of %s was cut off, so threads that were blocked at that moment are missing",
			name);
	if (!loader->is_ours && summary->out_of_order)
		pr_warn("%lu records of %s came too late to be sorted; their blocks may be wrong",
			summary->out_of_order, name);
}

static int load_blocks(struct file_input *input, const struct file_output *output)
{
	static const struct perfdata_handlers handlers = {
		.sample = handle_sample, .kernel_record = handle_record, .task = handle_task,
		.before_exec = handle_exec,
	};
	const struct perfdata_summary *summary = perfdata_summary(input->perf);
	u64 version = recording_version(perfdata_event(input->perf, 0));
	struct block_loader loader = {
		.perf = input->perf, .sink = output->blocks, .is_ours = version,
		.tracker = { .perf = input->perf, .emit = add_block, .context = &loader },
	};
	struct block_sink *sink = output->blocks;
	int result;

	if (version > RECORDING_VERSION)
		return pr_err("%s is a recording of version %lu; it takes a newer lbrtool",
			      input->name, version);
	result = perfdata_read(input->perf, &handlers, &loader);
	if (!result) {
		sched_tracker_finish(&loader.tracker, summary->last_time);
		warn_of_doubts(&loader, summary);
		sink->begin(sink, summary->first_time);
		if (summary->lost)
			sink->loss(sink, summary->lost, summary->last_time);
		sink->end(sink, summary->last_time,
			  summary->truncated || (version && loader.nr_marks < 2));
	}
	sched_tracker_free(&loader.tracker);
	free(loader.read.stack);
	free(loader.read.waker_stack);
	return result;
}

const struct file_source blocked_time_source = {
	CONTENT_BLOCKS, .recognizes = has_blocks, .load = load_blocks,
};
