// SPDX-License-Identifier: GPL-2.0
#include "perfdata/perfdata.h"
#include "source/file/perf_sources.h"

static bool samples_branch_stack(const struct perfdata_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK;
}

static bool has_branch_stacks(const struct report_input *input)
{
	return perfdata_has_event(input->perf, samples_branch_stack);
}

static int pass_branches(void *context, const struct perfdata_sample *sample)
{
	struct report *report = context;

	if (sample->nr_branches)
		report->view->branches(report, sample->branches, sample->nr_branches);
	return 0;
}

static int load_branch_stacks(struct report_input *input, struct report *report)
{
	static const struct perfdata_handlers handlers = { .sample = pass_branches };

	return perfdata_read(input->perf, &handlers, report);
}

const struct report_source branch_stacks_source = {
	.kind = REPORT_BRANCH_STACKS,
	.recognizes = has_branch_stacks,
	.load = load_branch_stacks,
};
