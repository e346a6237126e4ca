// SPDX-License-Identifier: GPL-2.0
#include "util/alloc.h"
#include "util/duration.h"
#include "util/escape.h"
#include "view/paths.h"
#include "view/top.h"

/* Names come last, since only the terminal knows how wide they are. */
#define FIGURE_COLUMNS		"%8s %7s %4s %8s %s "
#define FUNCTIONS_IN_ROW	6
#define PATHS_IN_DETAILS	5
#define THREADS_IN_DETAILS	16

static const char state_letters[NR_WAIT_KINDS][2] = { "S", "D", "R" };

char *top_summary_line(const struct top_view *view)
{
	const struct rows *rows = &view->rows;
	char *line;

	if (!view->activity)
		return xasprintf("Collecting from source %s", view->source);
	line = xasprintf("Last %s: %s off the CPU, %lu waiting now",
			 duration_format(view->activity->end_ns - view->activity->start_ns).text,
			 duration_format(rows->total.time_ns).text, rows->total.nr_waiting);
	if (rows->idle.count)
		text_append(&line, "; %lu idle not shown", rows->idle.nr_waiting);
	if (view->activity->profile->lost)
		text_append(&line, "; records lost");
	text_append(&line, "; from %s", view->source);
	return line;
}

char *top_heading_line(const struct top_view *view)
{
	static const char * const subjects[NR_GROUPINGS] = {
		"THREAD NAME: WHERE", "PROCESS: MOSTLY WHERE", "CGROUP: MOSTLY WHERE",
		"AWAITED OBJECT: MOSTLY WHERE",
	};

	return xasprintf(FIGURE_COLUMNS "%s", "TIME", "BLOCKS", "NOW", "LONGEST", "S",
			 subjects[view->choice.grouping]);
}

static const char *row_name(const struct top_view *view, const struct row *row)
{
	if (view->choice.grouping == BY_PATH)
		return row->stays[0]->path->place->comm;
	return row->label ?: view->choice.grouping == BY_OBJECT ? "(none known)" : "(ended)";
}

char *top_row_line(const struct top_view *view, const struct row *row)
{
	const struct path *path = row->stays[0]->path;
	char *where = path_in_brief(path, FUNCTIONS_IN_ROW), *line, *safe;
	const char *flaws[MAX_FLAG_NAMES];
	size_t nr_flaws = flag_names(path->place->user->flags, flaws);
	char count[24], waiting[24];

	snprintf(count, sizeof(count), "%lu", row->figures.count);
	snprintf(waiting, sizeof(waiting), "%lu", row->figures.nr_waiting);
	line = xasprintf(FIGURE_COLUMNS "%s", duration_format(row->figures.time_ns).text, count,
			 waiting, duration_format(row->figures.longest_ns).text,
			 state_letters[path->kind], row_name(view, row));
	for (size_t i = 0; i < nr_flaws; i++)
		text_append(&line, " [%s]", flaws[i]);
	text_append(&line, "%s: %s", path->idle ? " (idle)" : "", where);
	safe = escape_dup(line, ESCAPE_TERMINAL);
	free(line);
	free(where);
	return safe;
}

/* The threads of the row's stays from @first on that are on the same path as that one. */
static void print_threads(FILE *out, const struct row *row, size_t first)
{
	size_t count = 0;

	for (size_t i = first; i < row->nr_stays; i++) {
		const struct stay *stay = row->stays[i];

		if (stay->path != row->stays[first]->path || count++ >= THREADS_IN_DETAILS)
			continue;
		fprintf(out, "    thread %d of process %d: %s in %lu block%s%s\n", stay->tid,
			stay->pid, duration_format(stay->figures.time_ns).text, stay->figures.count,
			stay->figures.count == 1 ? "" : "s",
			stay->figures.nr_waiting ? ", and there now" : "");
	}
	if (count > THREADS_IN_DETAILS)
		fprintf(out, "    and %zu more\n", count - THREADS_IN_DETAILS);
}

void view_top_details(FILE *out, const struct row *row)
{
	struct hashmap shown = { };

	for (size_t i = 0; i < row->nr_stays && shown.count < PATHS_IN_DETAILS; i++) {
		const struct path *path = row->stays[i]->path;
		size_t before = shown.count;

		hashmap_insert(&shown, &path->id, sizeof(path->id));
		if (shown.count == before)
			continue;
		view_path_text(out, path);
		print_threads(out, row, i);
		fputc('\n', out);
	}
	hashmap_clear(&shown, NULL);
}

static void print_line(FILE *out, char *line)
{
	fprintf(out, "%s\n", line);
	free(line);
}

static size_t how_many(const struct top_view *view, size_t limit)
{
	return limit ? min_u64(limit, view->rows.count) : view->rows.count;
}

void view_top_text(FILE *out, const struct top_view *view, size_t limit)
{
	size_t shown = how_many(view, limit);

	print_line(out, top_summary_line(view));
	print_line(out, top_heading_line(view));
	for (size_t i = 0; i < shown; i++)
		print_line(out, top_row_line(view, &view->rows.all[i]));
	if (shown < view->rows.count)
		fprintf(out, "and %zu more; --top 0 lists all\n", view->rows.count - shown);
	fputc('\n', out);
}

static void put_figures(struct json *json, const struct wait_figures *figures)
{
	json_uint(json, "total_ns", figures->time_ns);
	json_uint(json, "count", figures->count);
	json_uint(json, "waiting", figures->nr_waiting);
	json_uint(json, "max_ns", figures->longest_ns);
}

static void put_row(struct json *json, const struct top_view *view, const struct row *row)
{
	json_begin_object(json, NULL);
	if (view->choice.grouping != BY_PATH)
		json_string(json, grouping_names[view->choice.grouping], row->label);
	put_figures(json, &row->figures);
	view_path_json(json, row->stays[0]->path);
	json_begin_array(json, "threads");
	for (size_t i = 0; i < row->nr_stays; i++) {
		json_begin_object(json, NULL);
		json_int(json, "pid", row->stays[i]->pid);
		json_int(json, "tid", row->stays[i]->tid);
		put_figures(json, &row->stays[i]->figures);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void view_top_json(FILE *out, const struct top_view *view, size_t limit)
{
	struct json json = { .out = out };

	json_begin_object(&json, NULL);
	json_uint(&json, "version", 1);
	json_string(&json, "source", view->source);
	json_string(&json, "group", grouping_names[view->choice.grouping]);
	json_uint(&json, "duration_ns", view->activity->end_ns - view->activity->start_ns);
	put_figures(&json, &view->rows.total);
	json_uint(&json, "hidden_idle_ns", view->rows.idle.time_ns);
	json_uint(&json, "lost", view->activity->profile->lost);
	json_begin_array(&json, "rows");
	for (size_t i = 0; i < how_many(view, limit); i++)
		put_row(&json, view, &view->rows.all[i]);
	json_end_array(&json);
	json_end_object(&json);
}
