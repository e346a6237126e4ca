// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source/file/branches/auxtrace.h"
#include "source/file/branches/samples.h"
#include "source/file/coredump/core.h"
#include "source/file/history_sources.h"
#include "util/error.h"

static bool is_core_dump(const struct report_input *input)
{
	return core_has_magic(input->head, input->head_size);
}

static int load_core_dump(struct report_input *input, struct report *report)
{
	return core_read(input->fd, input->name, &report->history);
}

const struct report_source core_dump_source = {
	.kind = REPORT_HISTORY,
	.recognizes = is_core_dump,
	.load = load_core_dump,
};

/* @result is that of the reading. */
static int finish_threads(const struct report_input *input, struct trace_threads *threads,
			  struct history *history, int result)
{
	trace_threads_finish(threads, history);
	if (!result && !history->nr_records) {
		pr_err("%s holds no branches: the traced tasks did not run, or the hardware recorded nothing",
		       input->name);
		return -1;
	}
	return result;
}

/* These PMUs have no fixed number. A pipe may not name its events until later. */
static bool is_aux_event(const struct perfdata_event *event)
{
	if (event->attr.type < PERF_TYPE_MAX ||
	    (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK))
		return false;
	return !event->name || strstr(event->name, "intel_pt") || strstr(event->name, "intel_bts");
}

static bool has_aux_trace(const struct report_input *input)
{
	return perfdata_has_event(input->perf, is_aux_event);
}

static int decode_aux_trace(struct aux_trace *aux, struct history *history)
{
	struct hashmap_entry *entry;
	int result;

	if (aux->type != AUX_INTEL_PT && aux->type != AUX_INTEL_BTS) {
		pr_err("%s has no Intel PT or BTS trace; record one with -e intel_pt//u or -e intel_bts//u",
		       perfdata_name(aux->data));
		return -1;
	}
	history->source = aux->type == AUX_INTEL_PT ? "pt" : "bts";
	result = aux->type == AUX_INTEL_PT ? aux_decode_pt(aux) : aux_decode_bts(aux);
	for (size_t at = 0; (entry = hashmap_next(&aux->threads->by_tid, &at));) {
		struct trace_thread *thread = entry->value;

		trace_thread_name(thread, perfdata_task(aux->data, -1, thread->record.tid));
	}
	return result;
}

static int load_aux_trace(struct report_input *input, struct report *report)
{
	struct history *history = &report->history;
	struct trace_threads threads = {};
	struct aux_trace aux = { .data = input->perf, .threads = &threads };
	int result = aux_gather(&aux) ?: decode_aux_trace(&aux, history);

	aux_clear(&aux);
	return finish_threads(input, &threads, history, result);
}

const struct report_source aux_trace_source = {
	.kind = REPORT_HISTORY,
	.recognizes = has_aux_trace,
	.load = load_aux_trace,
};

static bool has_branch_samples(const struct report_input *input)
{
	return perfdata_has_event(input->perf, samples_hold_branches);
}

static int load_branch_samples(struct report_input *input, struct report *report)
{
	struct history *history = &report->history;
	struct trace_threads threads = {};

	return finish_threads(input, &threads, history,
			      samples_read(input->perf, &threads, &history->source));
}

const struct report_source branch_samples_source = {
	.kind = REPORT_HISTORY,
	.recognizes = has_branch_samples,
	.load = load_branch_samples,
};
