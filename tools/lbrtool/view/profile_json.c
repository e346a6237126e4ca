// SPDX-License-Identifier: GPL-2.0
#include "analysis/fold.h"
#include "symbols/dso.h"
#include "view/paths.h"

#define REPORT_JSON_VERSION 1

static void put_site(struct json *json, const struct site *site)
{
	const struct frame *frame = &site->frame;

	json_begin_object(json, NULL);
	json_string(json, "function", site->function);
	json_hex(json, "address", frame->address);
	if (site->kind != SITE_KERNEL)
		json_string(json, "file", frame->dso ? dso_path(frame->dso) : NULL);
	if (frame->dso) {
		json_hex(json, "offset", frame->offset);
		json_string(json, "build_id", dso_build_id(frame->dso));
	}
	if (site->source_file) {
		json_string(json, "source_file", site->source_file);
		json_uint(json, "line", site->line);
	}
	if (site->kind == SITE_RUNTIME)
		json_string(json, "runtime", frame_name_of(frame->name)->runtime);
	if (frame->gap_follows)
		json_bool(json, "gap_follows", true);
	if (site->kind == SITE_INLINED)
		json_bool(json, "inlined", true);
	if (site->kind == SITE_TAIL_CALLER)
		json_bool(json, "tail_call", true);
	json_end_object(json);
}

static void put_stack(struct json *json, const char *key, const struct site_list *stack)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < stack->depth; i++)
		put_site(json, stack->sites[i]);
	json_end_array(json);
}

static void put_place(struct json *json, const struct place *place, const struct path *path)
{
	const char *marks[MAX_MARKS];
	size_t nr_marks = place_marks(place, path, marks);

	json_string(json, "comm", place->interrupt ? NULL : place->comm);
	json_begin_array(json, "flags");
	for (size_t i = 0; i < nr_marks; i++)
		json_string(json, NULL, marks[i]);
	json_end_array(json);
	put_stack(json, "frames", place->user);
	put_stack(json, "kernel_frames", path ? path->kernel : place->kernel);
}

void view_path_json(struct json *json, const struct path *path)
{
	json_string(json, "state", wait_kind_name(path->kind));
	json_bool(json, "idle", path->idle);
	put_place(json, path->place, path);
}

static void put_step(struct json *json, const struct waker_step *step)
{
	json_begin_object(json, NULL);
	json_uint(json, "total_ns", step->time_ns);
	json_uint(json, "count", step->count);
	json_begin_object(json, "waited");
	put_place(json, step->waited, NULL);
	json_end_object(json);
	if (step->place) {
		json_begin_object(json, "woken_by");
		json_bool(json, "interrupt", step->place->interrupt);
		put_place(json, step->place, NULL);
		json_end_object(json);
	}
	json_end_object(json);
}

static void put_wakers(struct json *json, const struct path *path)
{
	json_begin_array(json, "wakers");
	for (size_t i = 0; i < path->nr_wakers; i++) {
		json_begin_object(json, NULL);
		json_uint(json, "total_ns", path->wakers[i]->time_ns);
		json_uint(json, "count", path->wakers[i]->count);
		json_bool(json, "interrupt", path->wakers[i]->place->interrupt);
		put_place(json, path->wakers[i]->place, NULL);
		json_begin_array(json, "chain");
		for (const struct waker_step *step = path->wakers[i]; (step = step->heaviest);)
			put_step(json, step);
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_times(struct json *json, u64 count, const u64 time_ns[NR_WAIT_KINDS])
{
	json_uint(json, "total_ns", time_ns[WAIT_SLEEPING] + time_ns[WAIT_UNINTERRUPTIBLE] +
		  time_ns[WAIT_RUNQUEUE]);
	json_uint(json, "sleeping_ns", time_ns[WAIT_SLEEPING]);
	json_uint(json, "uninterruptible_ns", time_ns[WAIT_UNINTERRUPTIBLE]);
	json_uint(json, "runqueue_ns", time_ns[WAIT_RUNQUEUE]);
	json_uint(json, "count", count);
}

static void put_path(struct json *json, const struct path *path)
{
	u64 time_ns[NR_WAIT_KINDS];

	for (int kind = 0; kind < NR_WAIT_KINDS; kind++)
		time_ns[kind] = path_time_ns(path, kind);
	json_begin_object(json, NULL);
	json_string(json, "state", wait_kind_name(path->kind));
	json_bool(json, "idle", path->idle);
	put_times(json, path->count, time_ns);
	json_uint(json, "median_ns", path_percentile(path, 50));
	json_uint(json, "p99_ns", path_percentile(path, 99));
	json_uint(json, "max_ns", path->max_ns);
	if (path->cycles || path->instructions) {
		json_uint(json, "cycles", path->cycles);
		json_uint(json, "instructions", path->instructions);
	}
	json_begin_array(json, "tids");
	for (size_t i = 0; i < path->nr_tids; i++)
		json_int(json, NULL, path->tids[i]);
	json_end_array(json);
	json_bool(json, "more_tids", path->more_tids);
	json_begin_array(json, "sources");
	for (int origin = ORIGIN_LBR; origin <= ORIGIN_UNWIND; origin++)
		if (path->sources & BIT(origin))
			json_string(json, NULL, origin_name(origin));
	json_end_array(json);
	put_place(json, path->place, path);
	put_wakers(json, path);
	json_end_object(json);
}

static void put_summary(struct json *json, const struct profile *profile)
{
	json_uint(json, "duration_ns", profile->end_ns - profile->start_ns);
	put_times(json, profile->count, profile->time_ns);
	json_uint(json, "hidden_idle_ns", profile->hidden_ns);
	json_uint(json, "lost", profile->lost);
	json_bool(json, "truncated", profile->truncated);
}

static void print_profile(struct report *report)
{
	const struct profile *profile = report->profile;
	struct json json = { .out = report->out };

	json_begin_object(&json, NULL);
	json_uint(&json, "version", REPORT_JSON_VERSION);
	put_summary(&json, profile);
	json_begin_array(&json, "paths");
	for (size_t i = 0; i < profile->nr_paths; i++)
		put_path(&json, profile->paths[i]);
	json_end_array(&json);
	json_end_object(&json);
}

static void put_change(struct json *json, const struct fold *fold)
{
	json_begin_object(json, NULL);
	json_int(json, "change_ns", (s64)(fold->time_ns - fold->old_time_ns));
	json_uint(json, "old_ns", fold->old_time_ns);
	json_uint(json, "new_ns", fold->time_ns);
	json_uint(json, "old_count", fold->old_count);
	json_uint(json, "new_count", fold->count);
	json_string(json, "state", wait_kind_name(fold->path->kind));
	put_place(json, fold->path->place, fold->path);
	json_end_object(json);
}

static void print_diff(struct report *report)
{
	struct folds folds = folds_make(report->profile, report->baseline);
	struct json json = { .out = report->out };

	json_begin_object(&json, NULL);
	json_uint(&json, "version", REPORT_JSON_VERSION);
	json_begin_object(&json, "old");
	put_summary(&json, report->baseline);
	json_end_object(&json);
	json_begin_object(&json, "new");
	put_summary(&json, report->profile);
	json_end_object(&json);
	json_begin_array(&json, "changes");
	for (size_t i = 0; i < folds.count; i++)
		put_change(&json, &folds.folds[i]);
	json_end_array(&json);
	json_end_object(&json);
	folds_free(&folds);
}

const struct report_view profile_json_view = {
	"json", CONTENT_BLOCKS, .print = print_profile, .print_diff = print_diff,
};
