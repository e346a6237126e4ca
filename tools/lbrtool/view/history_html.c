// SPDX-License-Identifier: GPL-2.0
/* The data of the history page. view/page/history.js says what each member is. */
#include "analysis/hot.h"
#include "stack/replay.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "view/history.h"
#include "view/page.h"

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

/* Open calls get one more step, so that the place where the history ends can be seen. */
static void put_replay(struct json *json, const struct record *record, struct functions *functions)
{
	struct replay replay;

	replay_record(&replay, record, functions);
	for (size_t i = replay.first_root; i != NO_SPAN; i = replay_next(&replay, i)) {
		const struct span *span = &replay.spans[i];

		put_span(json, span->function, span->depth, span->start, span->end + span->open);
	}
	replay_clear(&replay);
}

static void put_stack(struct json *json, const struct record *record, struct functions *functions)
{
	size_t nr = record->flags & LBR_STACK_FLAG_GAP ?
		    min_u64(record->gap_after + 1, record->nr_frames) : record->nr_frames;

	for (size_t depth = 0; depth < nr; depth++)
		put_span(json, functions_find(functions, &record->frames[nr - 1 - depth]), depth,
			 0, 1);
}

static void put_thread(struct json *json, const struct record *record)
{
	struct functions functions = {};

	json_begin_object(json, NULL);
	page_text(json, "comm", record->comm);
	json_int(json, "tid", record->tid);
	json_uint(json, "branches", record->nr_branches);
	json_bool(json, "unverified", record->flags & RECORD_FLAG_UNVERIFIED);
	json_begin_array(json, "spans");
	if (record->nr_branches)
		put_replay(json, record, &functions);
	else
		put_stack(json, record, &functions);
	json_end_array(json);
	json_begin_array(json, "functions");
	for (size_t i = 0; i < functions.count; i++) {
		const struct function *function = functions.all[i];

		json_begin_object(json, NULL);
		page_text(json, "name", function->name);
		page_text(json, "file", function->dso ? dso_path(function->dso) : NULL);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	functions_clear(&functions);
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

void view_history_html(FILE *out, const struct history_view *view, const char *title)
{
	const struct history *history = view->history;
	struct json json = page_begin(out, title, history_body);
	char *crash = history_describe_crash(history);
	struct hot hot;

	page_text(&json, "crash", crash);
	json_begin_array(&json, "threads");
	for (size_t i = 0; i < history->nr_records; i++)
		put_thread(&json, &history->records[i]);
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
