// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cmd/report.h"
#include "source/file/history_sources.h"
#include "source/file/perf_sources.h"
#include "util/error.h"
#include "view/history.h"
#include "view/report_views.h"

/* In order of preference. */
static const struct report_source * const sources[] = {
	&blocked_time_source,
	&branch_stacks_source,
	&core_dump_source,
	&aux_trace_source,
	&branch_samples_source,
};

static const struct format {
	const char *name;
	enum report_kind kind;
	const struct report_view *view;
} formats[] = {
	{ "text", REPORT_PROFILE, &profile_text_view },
	{ "json", REPORT_PROFILE, &profile_json_view },
	{ "folded", REPORT_PROFILE, &profile_folded_view },
	{ "pprof", REPORT_PROFILE, &profile_pprof_view },
	{ "trace", REPORT_PROFILE, &profile_trace_view },
	{ "html", REPORT_PROFILE, &profile_html_view },
	{ "branches", REPORT_BRANCH_STACKS, &branch_stacks_view },
	{ "text", REPORT_HISTORY, &history_text_view },
	{ "json", REPORT_HISTORY, &history_json_view },
	{ "folded", REPORT_HISTORY, &history_folded_view },
	{ "html", REPORT_HISTORY, &history_html_view },
	{ "branches", REPORT_HISTORY, &history_branches_view },
};

bool report_format_exists(const char *format)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(formats[i].name, format))
			return true;
	return false;
}

static const char *first_format_of(enum report_kind kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].kind == kind)
			return formats[i].name;
	return NULL;
}

const struct report_source *report_choose(const struct report_input *input, const char *format,
					  const struct report_view **view)
{
	const char *possible = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (!sources[i]->recognizes(input))
			continue;
		for (size_t j = 0; j < ARRAY_SIZE(formats); j++) {
			if (formats[j].kind == sources[i]->kind &&
			    !strcmp(formats[j].name, format)) {
				*view = formats[j].view;
				return sources[i];
			}
		}
		if (!possible)
			possible = first_format_of(sources[i]->kind);
	}

	if (possible)
		pr_err("%s holds nothing for --format %s; try --format %s", input->name, format,
		       possible);
	else if (input->perf)
		pr_err("%s has no sched_switch samples and no branches; use 'lbrtool record', or 'perf record -e sched:sched_switch --switch-events --call-graph lbr'",
		       input->name);
	else
		pr_err("%s is not a recording, a perf.data file or a core dump", input->name);
	return NULL;
}
