// SPDX-License-Identifier: GPL-2.0
/* The data of the history page. view/page/history.js says what each member is. */
#include <string.h>

#include "analysis/hot.h"
#include "stack/replay.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "view/page.h"
#include "view/parts.h"

/* Deeper calls count for their caller. */
#define PAGE_MAX_DEPTH		200
#define PAGE_HOT_BRANCHES	15

PAGE_ASSET(history_body, "history.html");
PAGE_ASSET(history_script, "history.js");

static void put_span(struct json *json, const struct function *function, size_t depth,
		     size_t start, size_t end)
{
	if (depth >= PAGE_MAX_DEPTH || start == end)
		return;
	json_uint(json, NULL, function->id);
	json_uint(json, NULL, depth);
	json_uint(json, NULL, start);
	json_uint(json, NULL, end);
}

/* Open calls are drawn one step longer, so that the end of the history is visible. */
static void put_replay(struct json *json, const struct replay *replay)
{
	for (size_t i = replay->first_root; i != NO_SPAN; i = replay_next(replay, i)) {
		const struct span *span = &replay->spans[i];

		put_span(json, span->function, span->depth, span->start, span->end + span->open);
	}
}

static void put_stack(struct json *json, const struct stack *stack, struct functions *functions)
{
	size_t nr = stack_unbroken_frames(stack);

	for (size_t depth = 0; depth < nr; depth++)
		put_span(json, functions_find(functions, &stack->frames[nr - 1 - depth]), depth,
			 0, 1);
}

static void put_thread(struct json *json, const struct thread *thread)
{
	const struct record *record = &thread->record;
	struct replay replay;
	struct functions *functions = &replay.functions;

	replay_record(&replay, record);
	json_begin_object(json, NULL);
	page_text(json, "comm", thread->comm);
	json_int(json, "tid", thread->tid);
	json_uint(json, "branches", record->nr_branches);
	json_bool(json, "unverified", thread->stack.flags & STACK_FLAG_UNVERIFIED);
	json_begin_array(json, "spans");
	if (record->nr_branches)
		put_replay(json, &replay);
	else
		put_stack(json, &thread->stack, functions);
	json_end_array(json);
	json_begin_array(json, "functions");
	for (size_t i = 0; i < functions->count; i++) {
		const struct function *function = functions->all[i];

		json_begin_object(json, NULL);
		page_text(json, "name", function->name);
		page_text(json, "file", function->dso ? dso_path(function->dso) : NULL);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	replay_clear(&replay);
}

static void put_hot_branch(struct json *json, const struct hot_branch *hot)
{
	char *from = place_label(&hot->branch->from), *to = place_label(&hot->branch->to);
	char *label = xasprintf("%s → %s", from, to);

	json_begin_array(json, NULL);
	page_text(json, NULL, label);
	json_uint(json, NULL, hot->count);
	json_end_array(json);
	free(label);
	free(from);
	free(to);
}

static void print_page(struct report *report)
{
	const struct snapshot *history = report->snapshot;
	struct json json = page_begin(report->out, basename(report->input_name), history_body);
	char *crash = history_describe_crash(history);
	struct hot hot;

	page_text(&json, "crash", crash);
	json_begin_array(&json, "threads");
	for (size_t i = 0; i < history->nr_threads; i++)
		put_thread(&json, &history->threads[i]);
	json_end_array(&json);
	hot_count(&hot, history);
	json_begin_array(&json, "hotBranches");
	for (size_t i = 0; i < hot.nr_branches && i < PAGE_HOT_BRANCHES; i++)
		put_hot_branch(&json, &hot.branches[i]);
	json_end_array(&json);
	page_end(&json, (const char *[]){ history_script, NULL });
	hot_clear(&hot);
	free(crash);
}

const struct report_view history_html_view = { "html", CONTENT_HISTORY, .print = print_page };
