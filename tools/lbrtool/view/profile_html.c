// SPDX-License-Identifier: GPL-2.0
/* The data of the blocked-time page. view/page/blocked.js says what each member is. */
#include <string.h>

#include "analysis/timeline.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "view/page.h"
#include "view/view.h"

PAGE_ASSET(blocked_body, "blocked.html");
PAGE_ASSET(blocked_flame, "flame.js");
PAGE_ASSET(blocked_charts, "time-charts.js");
PAGE_ASSET(blocked_script, "blocked.js");

static void keep_block(struct report *report, const struct block *block, const struct path *path,
		       const struct waker_step *last_waker)
{
	if (!report->view_state)
		report->view_state = xcalloc(1, sizeof(struct timeline));
	timeline_add(report->view_state, block, path, last_waker);
}

static void put_sites(struct json *json, const struct site_table *table)
{
	static const char * const kinds[] = {
		[SITE_FUNCTION] = "function", [SITE_INLINED] = "inlined",
		[SITE_TAIL_CALLER] = "tail call", [SITE_KERNEL] = "kernel", [SITE_MARK] = "mark",
		[SITE_RUNTIME] = "function",
	};

	json_begin_array(json, "sites");
	for (size_t i = 0; i < table->nr_sites; i++) {
		const struct site *site = table->sites[i];

		json_begin_object(json, NULL);
		page_text(json, "name", site->label);
		json_string(json, "kind", kinds[site->kind]);
		page_text(json, "file", site->frame.dso ? basename(dso_path(site->frame.dso)) : "");
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_path(struct json *json, const struct path *path)
{
	json_begin_object(json, NULL);
	json_uint(json, "id", path->id);
	page_text(json, "comm", path->place->comm);
	json_uint(json, "kind", path->kind);
	json_uint(json, "time", path->time_ns);
	json_uint(json, "queued", path->runqueue_ns);
	json_bool(json, "estimated", path->block_flags & BLOCK_ESTIMATED);
	if (path->nr_wakers)
		page_text(json, "waker", path->wakers[0]->place->interrupt ?
			  "an interrupt" : path->wakers[0]->place->comm);
	json_begin_array(json, "sites");
	for (size_t i = 0; i < path->outline_depth; i++)
		json_uint(json, NULL, path->outline[i]->id);
	json_end_array(json);
	json_end_object(json);
}

static void put_spans(struct json *json, const struct timeline *timeline, u64 start_ns)
{
	struct hashmap_entry *entry;

	json_begin_array(json, "spans");
	for (size_t at = 0; timeline && (entry = hashmap_next(&timeline->spans, &at));) {
		const struct timeline_span *span = entry->value;
		u64 start = max_u64(span->start_ns, start_ns);

		if (span->path->hidden)
			continue;
		json_begin_array(json, NULL);
		json_int(json, NULL, span->tid);
		json_uint(json, NULL, span->path->id);
		json_uint(json, NULL, start - start_ns);
		json_uint(json, NULL, span->end_ns - start);
		json_uint(json, NULL, span->time_ns);
		json_uint(json, NULL, span->count);
		json_end_array(json);
	}
	json_end_array(json);
}

static void print_page(struct report *report)
{
	const struct profile *profile = report->profile;
	struct json json = page_begin(report->out, basename(report->input_name), blocked_body);

	json_uint(&json, "duration", profile->end_ns - profile->start_ns);
	json_uint(&json, "lost", profile->lost);
	json_bool(&json, "truncated", profile->truncated);
	put_sites(&json, &profile->sites);
	json_begin_array(&json, "paths");
	for (size_t i = 0; i < profile->nr_paths; i++)
		put_path(&json, profile->paths[i]);
	json_end_array(&json);
	put_spans(&json, report->view_state, profile->start_ns);
	page_end(&json, (const char *[]){ blocked_flame, blocked_charts, blocked_script, NULL });
}

static void free_timeline(void *timeline)
{
	timeline_free(timeline);
	free(timeline);
}

const struct report_view profile_html_view = {
	.format = "html",
	.content = CONTENT_BLOCKS,
	.block = keep_block,
	.print = print_page,
	.free_state = free_timeline,
};
