// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "analysis/profile.h"
#include "perfdata/recording.h"
#include "perfdata/sched_tracker.h"
#include "source/file/perf_sources.h"
#include "util/error.h"

struct loader {
	struct perfdata *perf;
	struct report *report;
	struct sched_tracker tracker;
	bool is_ours;
	unsigned int nr_marks;
};

static bool tells_of_blocks(const struct perfdata_event *event)
{
	enum sched_role role = sched_event_describe(event).role;

	return recording_version(event) || role == SCHED_ROLE_SWITCH ||
	       role == SCHED_ROLE_MAYBE_SWITCH;
}

static bool has_blocks(const struct report_input *input)
{
	return perfdata_has_event(input->perf, tells_of_blocks);
}

static const char *kernel_symbol(void *perf, u64 address)
{
	return perfdata_kernel_symbol(perf, address);
}

static struct stack_context context_of(struct loader *loader, const struct perfdata_task *task)
{
	return (struct stack_context){
		&task->process->space, task->process->generation, kernel_symbol, loader->perf,
	};
}

/* A worker thread of the kernel's with no work is not waiting for anything. */
static bool is_idle(const struct block *block)
{
	return !block->stack.nr_user && (block->state == 'I' || block->state == 'P');
}

static void add_block(void *context, const struct block *found)
{
	struct loader *loader = context;
	struct report *report = loader->report;
	struct stack_context own, wakers = {};
	struct block block = *found;
	const struct path *path;
	struct waker waker;

	if (is_idle(&block) || !(block.flags & BLOCK_BASE_STACK ||
				 report->options->wait_kinds & BIT(wait_kind_of(block.state))))
		return;
	/* Only a damaged file gives one tid to two processes, which would replace the first. */
	if (block.waker && block.waker->tid == block.tid && block.waker->pid != block.pid)
		block.waker = NULL;
	own = context_of(loader, perfdata_task(loader->perf, block.pid, block.tid));
	if (block.waker) {
		const struct perfdata_task *task;

		waker = *block.waker;
		task = perfdata_task(loader->perf, waker.pid, waker.tid);
		snprintf(waker.comm, sizeof(waker.comm), "%s",
			 *task->comm ? task->comm : "[unknown]");
		wakers = context_of(loader, task);
		block.waker = &waker;
	}
	path = profile_add(report->profile, &block, &own, &wakers);
	if (path && report->view->block)
		report->view->block(report, &block, path);
}

static int handle_sample(void *context, const struct perfdata_sample *sample)
{
	struct loader *loader = context;
	struct waker waker;
	struct block block;

	if (!recording_version(sample->event)) {
		sched_tracker_sample(&loader->tracker, sample);
		return 0;
	}
	if (!recording_get_block(sample, &block, &waker))
		return pr_err("%s is damaged: the block that ends at %lu ns is cut short",
			      perfdata_name(loader->perf), sample->time);
	add_block(loader, &block);
	return 0;
}

static int handle_record(void *context, const struct perf_event_header *record,
			 const struct perfdata_sample *id)
{
	struct loader *loader = context;

	loader->nr_marks += recording_is_mark(record);
	sched_tracker_record(&loader->tracker, record, id);
	if (record->type == PERF_RECORD_EXIT)
		profile_forget_thread(loader->report->profile, id->tid);
	return 0;
}

/* A block whose end went unrecorded must get its names from the program that made it. */
static void handle_exec(void *context, const struct perfdata_sample *id)
{
	struct loader *loader = context;

	sched_tracker_running(&loader->tracker, id->tid, id->time);
	profile_forget_thread(loader->report->profile, id->tid);
}

static void warn_of_doubts(const struct loader *loader, const struct perfdata_summary *summary)
{
	const char *name = perfdata_name(loader->perf);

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

static int load_blocks(struct report_input *input, struct report *report)
{
	static const struct perfdata_handlers handlers = {
		.sample = handle_sample, .kernel_record = handle_record, .before_exec = handle_exec,
	};
	const struct perfdata_summary *summary = perfdata_summary(input->perf);
	u64 version = recording_version(perfdata_event(input->perf, 0));
	struct loader loader = {
		.perf = input->perf, .report = report, .is_ours = version,
		.tracker = { .perf = input->perf, .emit = add_block, .context = &loader },
	};
	struct profile *profile;
	int result;

	if (version > RECORDING_VERSION)
		return pr_err("%s is a recording of version %lu; it takes a newer lbrtool",
			      input->name, version);
	profile = profile_new(report->options->kernel_frames, report->options->source_lines);
	report->profile = profile;
	result = perfdata_read(input->perf, &handlers, &loader);
	if (!result) {
		sched_tracker_finish(&loader.tracker, summary->last_time);
		warn_of_doubts(&loader, summary);
		profile->start_ns = profile->end_ns ?
			min_u64(profile->start_ns, summary->first_time) : summary->first_time;
		profile->end_ns = max_u64(profile->end_ns, summary->last_time);
		profile->lost = summary->lost;
		profile->truncated = summary->truncated || (version && loader.nr_marks < 2);
		profile_finish(profile);
	}
	sched_tracker_free(&loader.tracker);
	return result;
}

const struct report_source blocked_time_source = {
	.kind = REPORT_PROFILE,
	.recognizes = has_blocks,
	.load = load_blocks,
};
