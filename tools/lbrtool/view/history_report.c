// SPDX-License-Identifier: GPL-2.0
/* The views of a history, as lbrtool report calls them. */
#include <string.h>

#include "cmd/report.h"
#include "view/history.h"

static struct history_view view_of(const struct report *report)
{
	return (struct history_view){
		.history = &report->history,
		.top = report->options->top,
		.source_lines = report->options->source_lines,
		.histograms = true,
	};
}

static int print_text(struct report *report)
{
	struct history_view view = view_of(report);

	view_history_text(report->out, &view);
	return 0;
}

static int print_json(struct report *report)
{
	struct history_view view = view_of(report);

	view_history_json(report->out, &view);
	return 0;
}

static int print_html(struct report *report)
{
	struct history_view view = view_of(report);

	view_history_html(report->out, &view, basename(report->input_name));
	return 0;
}

static int print_folded(struct report *report)
{
	view_history_folded(report->out, &report->history);
	return 0;
}

static int print_branches(struct report *report)
{
	view_history_branches(report->out, &report->history);
	return 0;
}

const struct report_view history_text_view = { .print = print_text };
const struct report_view history_json_view = { .print = print_json };
const struct report_view history_html_view = { .print = print_html };
const struct report_view history_folded_view = { .print = print_folded };
const struct report_view history_branches_view = { .print = print_branches };
