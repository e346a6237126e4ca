// SPDX-License-Identifier: GPL-2.0
#include "source/file/perf/advice.h"
#include "source/file/perf/context_switches.h"
#include "source/file/perf/off_cpu.h"
#include "source/file/perf/stack_copy.h"
#include "util/error.h"

#define LARGEST_STACK_COPY 65528

/* The end of the warning about blocks whose end is not in the file. */
static const char *remedy_for_missing_ends(const struct perfdata_summary *summary,
					   const struct perf_lacks *lacks)
{
	const struct perfdata_event *event = lacks->event;

	if (summary->is_of_cpus && event->nr_ids < summary->nr_cpus)
		return "; record every CPU, with -a";
	if (lacks->has_switch_records)
		return "";
	if (summary->is_of_cpus || is_context_switch_event(event))
		return "; add --switch-events";
	return "; record with --switch-events or -a";
}

static void advise_on_stacks(const struct perfdata_summary *summary, const struct perf_lacks *lacks)
{
	const struct perf_event_attr *attr = &lacks->event->attr;
	const char *name = summary->name;

	if (!(attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK)))
		pr_warn("%s has no stacks; record with --call-graph lbr or --call-graph dwarf",
			name);
	else if (has_stack_copies(lacks->event) && !summary->arch)
		pr_warn("the stack copies in %s are of another architecture than x86 and arm64, so they are not unwound",
			name);
	else if (lacks->copies_too_short && attr->sample_stack_user < LARGEST_STACK_COPY)
		pr_warn("some stacks in %s go past the %u bytes that perf copied; record with --call-graph dwarf,%d",
			name, attr->sample_stack_user, LARGEST_STACK_COPY);
}

void advise_on_perf_file(const struct perfdata *perf, const struct perf_lacks *lacks)
{
	const struct perfdata_summary *summary = perfdata_summary(perf);
	const char *name = summary->name;

	if (is_off_cpu_event(lacks->event)) {
		if (lacks->nr_estimated)
			pr_warn("%s has only the total time of each stack, as perf record --off-cpu keeps it, so each total counts as one estimated block",
				name);
		return;
	}
	if (lacks->nr_estimated && !summary->lost)
		pr_warn("%s does not say when %lu blocks ended, so their times include running%s",
			name, lacks->nr_estimated, remedy_for_missing_ends(summary, lacks));
	if (lacks->nr_unsampled && !summary->lost &&
	    (lacks->event->attr.freq || lacks->event->attr.sample_period > 1))
		pr_warn("%s has no sample of %lu switches, so their stacks are missing; record with -c 1",
			name, lacks->nr_unsampled);
	if (lacks->nr_without_chain)
		pr_warn("%lu blocks in %s have no user frames, since a deferred call chain is taken only when the thread returns to user space; record without \",defer\"",
			lacks->nr_without_chain, name);
	advise_on_stacks(summary, lacks);
}
