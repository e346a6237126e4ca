// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/hot.h"
#include "symbols/code.h"
#include "util/alloc.h"
#include "util/color.h"
#include "view/parts.h"

#define BAR_WIDTH 20

static const char *verb_of(enum branch_kind kind)
{
	switch (kind) {
	case BRANCH_RETURN:
		return "returned to";
	case BRANCH_CALL:
	case BRANCH_INDIRECT_CALL:
		return "called";
	default:
		return "jumped to";
	}
}

static char *describe_cause(const struct crash *crash, const struct record *record)
{
	const struct branch *wild;
	char *place, *cause;

	if (!record || !record->calls.nr_frames)
		return xstrdup(". That thread has no record.");
	wild = crash_wild_branch(crash, record);
	if (!wild && crash_is_at_ip(crash, record))
		return xasprintf(", where there is no code. %s",
				 record->mode != LBR_STACK_MODE_CALL_STACK ?
				 "The branch that went there was not recorded." :
				 "A function that returned there is no longer open; mode branches names it.");
	place = place_label(wild ? &wild->from : record->calls.frames);
	if (wild)
		cause = xasprintf(": %s %s 0x%" PRIx64 ", where there is no code.", place,
				  verb_of(branch_classify(wild)), wild->to.address);
	else
		cause = xasprintf(", in %s.", place);
	free(place);
	return cause;
}

char *history_describe_crash(const struct snapshot *history)
{
	const struct crash *crash = &history->crash;
	const struct thread *thread = snapshot_crashed_thread(history);
	char *signal, *cause, *text;
	char address[40] = "";

	if (!crash->signal)
		return NULL;
	if (crash->has_address)
		snprintf(address, sizeof(address), " at address 0x%" PRIx64, crash->address);
	signal = crash_signal_name(crash);
	cause = describe_cause(crash, thread ? &thread->record : NULL);
	text = xasprintf("Thread %d died of %s%s%s", crash->tid, signal, address, cause);
	free(signal);
	free(cause);
	return text;
}

static void print_heading(FILE *out, const struct thread *thread)
{
	const struct record *record = &thread->record;

	color_print_name(out, COLOR_BOLD, thread->comm[0] ? thread->comm : "?");
	fprintf(out, " (pid %d, tid %d): ", thread->pid, thread->tid);
	if (record->status != LBR_STACK_STATUS_OK)
		fprintf(out, "nothing recorded (%s)", status_name(record->status));
	else if (record->mode == LBR_STACK_MODE_CALL_STACK)
		fputs("call stack", out);
	else if (record->branches_seen > record->nr_branches)
		fprintf(out, "the last %zu of %" PRIu64 " branches", record->nr_branches,
			record->branches_seen);
	else
		fprintf(out, "%zu branches", record->nr_branches);
	if (thread->stack.flags & LBR_STACK_FLAG_FROZEN)
		fputs(", frozen", out);
	if (thread->stack.flags & STACK_FLAG_UNVERIFIED)
		fputs(", unverified", out);
	fputc('\n', out);
}

static void print_thread(const struct report *report, const struct thread *thread)
{
	print_heading(report->out, thread);
	if (thread->stack.nr_frames) {
		fputs("  Open calls, innermost first:\n", report->out);
		view_stack_text(report->out, &thread->stack, report->source_lines);
	}
	if (thread->record.nr_branches)
		view_branches_text(report->out, &thread->record, report->top);
}

static void print_count(FILE *out, u64 count, u64 total)
{
	int length = (int)((count * BAR_WIDTH + total / 2) / total);

	fprintf(out, "%10" PRIu64 " %5.1f%% %s%-*.*s%s ", count,
		100.0 * (double)count / (double)total, color(out, COLOR_CYAN), BAR_WIDTH, length,
		"####################", color(out, COLOR_RESET));
}

static void print_histograms(FILE *out, const struct hot *hot, size_t top)
{
	fputs("\nHot functions, by the branches taken in them:\n", out);
	for (size_t i = 0; i < hot->nr_functions && i < top && hot->functions[i].branches; i++) {
		const struct hot_function *row = &hot->functions[i];

		print_count(out, row->branches, hot->total);
		color_print_name(out, COLOR_RESET, row->function->name);
		if (row->calls)
			fprintf(out, " (%" PRIu64 " call%s)", row->calls,
				row->calls > 1 ? "s" : "");
		fputc('\n', out);
	}
	fputs("\nHot branches:\n", out);
	for (size_t i = 0; i < hot->nr_branches && i < top; i++) {
		print_count(out, hot->branches[i].count, hot->total);
		view_branch_text(out, hot->branches[i].branch);
	}
}

static void print_history(struct report *report)
{
	const struct snapshot *history = report->snapshot;
	FILE *out = report->out;
	char *crash = history_describe_crash(history);
	size_t top = report->top ?: SIZE_MAX;
	struct hot hot = {};

	if (crash) {
		color_print_name(out, COLOR_RED, crash);
		fputc('\n', out);
	}
	for (size_t i = 0; i < history->nr_threads && i < top; i++) {
		if (i || crash)
			fputc('\n', out);
		print_thread(report, &history->threads[i]);
	}
	if (history->nr_threads > top)
		fprintf(out, "\n%zu more threads; --top 0 shows all.\n", history->nr_threads - top);
	if (!report->threads_only)
		hot_count(&hot, history);
	if (hot.total)
		print_histograms(out, &hot, top);
	hot_clear(&hot);
	free(crash);
	dso_hint_missing_symbols();
}

const struct report_view history_text_view = { "text", CONTENT_HISTORY, .print = print_history };
