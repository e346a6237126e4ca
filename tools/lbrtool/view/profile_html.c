// SPDX-License-Identifier: GPL-2.0
/* The data of the blocked-time page. view/page/blocked-data.js says what each member is. */
#include <string.h>

#include "analysis/timeline.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "view/page.h"
#include "view/view.h"

PAGE_ASSET(blocked_body, "blocked.html");
PAGE_ASSET(blocked_data, "blocked-data.js");
PAGE_ASSET(blocked_view, "blocked-view.js");
PAGE_ASSET(blocked_flame, "flame.js");
PAGE_ASSET(blocked_charts, "time-charts.js");
PAGE_ASSET(blocked_heat, "blocked-heat.js");
PAGE_ASSET(blocked_panel, "blocked-panel.js");
PAGE_ASSET(blocked_script, "blocked.js");

/* Numbers things in the order in which they are first referred to. */
struct numbering {
	struct hashmap numbers;	/* pointer -> its number plus one */
	const void **things;
	size_t count;
};

/* NULL is -1. */
static void put_reference(struct json *json, struct numbering *numbering, const void *thing)
{
	struct hashmap_entry *entry = hashmap_insert(&numbering->numbers, &thing, sizeof(thing));

	if (thing && !entry->value) {
		*array_add(numbering->things, numbering->count) = thing;
		entry->value = (void *)numbering->count;
	}
	json_int(json, NULL, (intptr_t)entry->value - 1);
}

static void numbering_free(struct numbering *numbering)
{
	hashmap_clear(&numbering->numbers, NULL);
	free(numbering->things);
}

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
		if (!site->function && site->kind != SITE_MARK)
			json_bool(json, "unnamed", true);
		if (site->source_file) {
			page_text(json, "source", basename(site->source_file));
			json_uint(json, "line", site->line);
		}
		if (site->frame.gap_follows)
			json_bool(json, "gap", true);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_site_list(struct json *json, const char *key, const struct site_list *list)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < list->depth; i++)
		json_uint(json, NULL, list->sites[i]->id);
	json_end_array(json);
}

static void put_marks(struct json *json, const struct place *place, const struct path *path)
{
	const char *marks[MAX_MARKS];
	size_t nr_marks = place_marks(place, path, marks);

	json_begin_array(json, "marks");
	for (size_t i = 0; i < nr_marks; i++)
		json_string(json, NULL, marks[i]);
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
	json_bool(json, "idle", path->idle);
	put_marks(json, path->place, path);
	put_site_list(json, "kernel", path->kernel);
	put_site_list(json, "user", path->place->user);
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

/* The rest of each span, in the same order. */
static void put_span_details(struct json *json, const struct timeline *timeline,
			     struct numbering *steps)
{
	struct hashmap_entry *entry;

	json_begin_array(json, "spanDetails");
	for (size_t at = 0; timeline && (entry = hashmap_next(&timeline->spans, &at));) {
		const struct timeline_span *span = entry->value;

		if (span->path->hidden)
			continue;
		json_begin_array(json, NULL);
		json_int(json, NULL, span->pid);
		json_uint(json, NULL, span->runqueue_ns);
		put_reference(json, steps, span->last_waker);
		json_end_array(json);
	}
	json_end_array(json);
}

static void put_steps(struct json *json, struct numbering *steps, struct numbering *places)
{
	json_begin_array(json, "steps");
	/* The list grows meanwhile, by the steps that come before those in it. */
	for (size_t i = 0; i < steps->count; i++) {
		const struct waker_step *step = steps->things[i];

		json_begin_array(json, NULL);
		put_reference(json, steps, step->previous);
		put_reference(json, places, step->waited);
		put_reference(json, places, step->place);
		json_end_array(json);
	}
	json_end_array(json);
}

static void put_places(struct json *json, const struct numbering *places)
{
	json_begin_array(json, "places");
	for (size_t i = 0; i < places->count; i++) {
		const struct place *place = places->things[i];

		json_begin_object(json, NULL);
		page_text(json, "comm", place->interrupt ? "an interrupt" : place->comm);
		put_marks(json, place, NULL);
		put_site_list(json, "kernel", place->kernel);
		put_site_list(json, "user", place->user);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_page(struct report *report)
{
	const struct profile *profile = report->profile;
	struct json json = page_begin(report->out, basename(report->input_name), blocked_body);
	struct numbering steps = { }, places = { };

	json_bool(&json, "showIdle", report->idle == IDLE_SHOW);
	json_uint(&json, "leftOutAsIdle", profile->hidden_ns);
	json_uint(&json, "duration", profile->end_ns - profile->start_ns);
	json_uint(&json, "lost", profile->lost);
	json_bool(&json, "truncated", profile->truncated);
	put_sites(&json, &profile->sites);
	json_begin_array(&json, "paths");
	for (size_t i = 0; i < profile->nr_paths; i++)
		put_path(&json, profile->paths[i]);
	json_end_array(&json);
	put_spans(&json, report->view_state, profile->start_ns);
	put_span_details(&json, report->view_state, &steps);
	put_steps(&json, &steps, &places);
	put_places(&json, &places);
	page_end(&json, (const char *[]){
		blocked_data, blocked_view, blocked_flame, blocked_charts, blocked_heat,
		blocked_panel, blocked_script, NULL
	});
	numbering_free(&steps);
	numbering_free(&places);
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
