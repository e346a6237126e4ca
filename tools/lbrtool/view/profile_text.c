// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/fold.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/color.h"
#include "util/duration.h"
#include "util/escape.h"
#include "view/paths.h"

#define NAME_COLUMNS	36
#define WAKERS_SHOWN	3
#define WAKER_FRAMES	8
#define CHAIN_LEAST_PART 4

static const char * const kind_words[NR_WAIT_KINDS] = {
	[WAIT_SLEEPING]		= "sleeping",
	[WAIT_UNINTERRUPTIBLE]	= "uninterruptible",
	[WAIT_RUNQUEUE]		= "preempted",
};

static double percent(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

static void print_where(FILE *out, const struct site *site)
{
	const char *build_id;

	if (site->source_file) {
		escape_print(out, basename(site->source_file), ESCAPE_TERMINAL);
		fprintf(out, ":%u", site->line);
	} else if (site->kind == SITE_KERNEL) {
		fputs("[kernel]", out);
	} else if (site->frame.dso && site->function) {
		escape_print(out, basename(dso_path(site->frame.dso)), ESCAPE_TERMINAL);
	} else if (site->frame.dso) {
		build_id = dso_build_id(site->frame.dso);
		fprintf(out, "build id %s", build_id ?: "unknown");
	} else {
		fputs("in no file", out);
	}
	if (site->kind == SITE_INLINED)
		fputs(" (inlined)", out);
	if (site->kind == SITE_TAIL_CALLER)
		fputs(" (tail call)", out);
}

static void print_stack(FILE *out, const struct site_list *stack, int indent, size_t limit)
{
	for (size_t i = 0; i < min_u64(stack->depth, limit); i++) {
		const struct site *site = stack->sites[i];

		fprintf(out, "%*s", indent, "");
		color_print_name(out, site->kind == SITE_KERNEL ? COLOR_DIM : COLOR_RESET,
				 site->label);
		fprintf(out, "%*s%s",
			2 + NAME_COLUMNS - (int)min_u64(strlen(site->label), NAME_COLUMNS), "",
			color(out, COLOR_DIM));
		print_where(out, site);
		fprintf(out, "%s\n", color(out, COLOR_RESET));
		if (site->frame.gap_follows)
			fprintf(out, "%*s... frames may be missing here\n", indent, "");
	}
	if (stack->depth > limit)
		fprintf(out, "%*s(%zu more)\n", indent, "", stack->depth - limit);
}

static void print_title(FILE *out, const struct place *place, const struct path *path)
{
	const char *marks[MAX_MARKS];
	size_t nr_marks = place_marks(place, path, marks);

	color_print_name(out, COLOR_CYAN, place->interrupt ? "an interrupt" : place->comm);
	for (size_t i = 0; i < nr_marks; i++)
		fprintf(out, " %s[%s]%s", color(out, COLOR_YELLOW), marks[i],
			color(out, COLOR_RESET));
	if (path && path->idle)
		fprintf(out, " %s(idle)%s", color(out, COLOR_DIM), color(out, COLOR_RESET));
	fputc('\n', out);
}

static void print_step(FILE *out, const struct place *place, int indent)
{
	print_title(out, place, NULL);
	print_stack(out, place->kernel, indent, WAKER_FRAMES);
	print_stack(out, place->user, indent, WAKER_FRAMES);
}

/* Follows the wakers behind a path's first one, for as long as they explain much of its time. */
static void print_chain(FILE *out, const struct path *path, const struct waker_step *first)
{
	for (const struct waker_step *step = first->heaviest;
	     step && step->time_ns >= first->time_ns / CHAIN_LEAST_PART; step = step->heaviest) {
		fprintf(out, "      which was itself waiting (%.0f%% of the wait): ",
			percent(step->time_ns, path->time_ns));
		print_step(out, step->waited, 12);
		if (step->place) {
			fputs("      until woken by ", out);
			print_step(out, step->place, 12);
		}
	}
}

static void print_wakers(FILE *out, const struct path *path)
{
	for (size_t i = 0; i < min_u64(path->nr_wakers, WAKERS_SHOWN); i++) {
		const struct waker_step *waker = path->wakers[i];

		fprintf(out, "    woken %lu time%s (%.0f%% of the wait) by ", waker->count,
			plural(waker->count), percent(waker->time_ns, path->time_ns));
		print_title(out, waker->place, NULL);
		print_stack(out, waker->place->kernel, 10, WAKER_FRAMES);
		print_stack(out, waker->place->user, 10, SIZE_MAX);
		if (!i)
			print_chain(out, path, waker);
	}
	if (path->nr_wakers > WAKERS_SHOWN)
		fprintf(out, "    and from %zu more place%s\n", path->nr_wakers - WAKERS_SHOWN,
			plural(path->nr_wakers - WAKERS_SHOWN));
}

static void print_figures(FILE *out, const struct path *path)
{
	const struct site *channel = path_wait_channel(path);

	fprintf(out, "    %lu block%s: median %s, p99 %s, max %s", path->count, plural(path->count),
		duration_format(path_percentile(path, 50)).text,
		duration_format(path_percentile(path, 99)).text,
		duration_format(path->max_ns).text);
	if (path->kind != WAIT_RUNQUEUE && path->runqueue_ns)
		fprintf(out, "; %s in the run queue", duration_format(path->runqueue_ns).text);

	fprintf(out, "\n    thread%s", plural(path->nr_tids));
	for (size_t i = 0; i < path->nr_tids; i++)
		fprintf(out, " %d", path->tids[i]);
	if (path->more_tids)
		fputs(" and more", out);
	if (channel && path->kind != WAIT_RUNQUEUE) {
		fputs(", waiting in ", out);
		escape_print(out, channel->label, ESCAPE_TERMINAL);
	}
	fputc('\n', out);
	if (path->count && (path->cycles || path->instructions))
		fprintf(out, "    on the CPU before each block: %lu cycles, %lu instructions\n",
			path->cycles / path->count, path->instructions / path->count);
}

static void print_place(FILE *out, const struct place *place)
{
	print_stack(out, place->kernel, 6, SIZE_MAX);
	print_stack(out, place->user, 6, SIZE_MAX);
}

void view_path_text(FILE *out, const struct path *path)
{
	fprintf(out, "%s  ", kind_words[path->kind]);
	print_title(out, path->place, path);
	print_stack(out, path->kernel, 6, SIZE_MAX);
	print_stack(out, path->place->user, 6, SIZE_MAX);
	print_wakers(out, path);
}

char *path_in_brief(const struct path *path, size_t nr_functions)
{
	const struct site_list *stack = path->place->user->depth ? path->place->user : path->kernel;
	char *text = NULL;
	size_t first = 0;

	while (first < stack->depth && frame_is_in_c_library(&stack->sites[first]->frame))
		first++;
	/* Of libc's frames, only the one that the program called is of interest. */
	first = first && first < stack->depth ? first - 1 : 0;
	for (size_t i = stack->depth; i--;)
		first = stack->sites[i]->kind == SITE_RUNTIME ? i : first;
	for (size_t i = first; i < stack->depth && nr_functions; i++) {
		if (stack->sites[first]->kind == SITE_RUNTIME &&
		    stack->sites[i]->kind != SITE_RUNTIME)
			continue;
		text_append(&text, "%s%s", text ? " < " : "", stack->sites[i]->label);
		nr_functions--;
	}
	return text ?: xstrdup("??");
}

static void print_summary(FILE *out, const struct profile *profile)
{
	fprintf(out, "%s%s%s off the CPU in %lu block%s, over %s\n", color(out, COLOR_BOLD),
		duration_format(profile->total_ns).text, color(out, COLOR_RESET), profile->count,
		plural(profile->count), duration_format(profile->end_ns - profile->start_ns).text);
	fprintf(out, "  sleeping %s, uninterruptible %s, run queue %s\n",
		duration_format(profile->time_ns[WAIT_SLEEPING]).text,
		duration_format(profile->time_ns[WAIT_UNINTERRUPTIBLE]).text,
		duration_format(profile->time_ns[WAIT_RUNQUEUE]).text);
	if (profile->nr_hidden)
		fprintf(out, "  not counted: %s of waiting for work, on %zu idle path%s; %s\n",
			duration_format(profile->hidden_ns).text, profile->nr_hidden,
			plural(profile->nr_hidden), "see --idle show");
	if (profile->lost)
		fprintf(out, "  %lu record%s lost\n", profile->lost, plural(profile->lost));
}

static size_t how_many(const struct report *report, size_t count)
{
	return report->top ? min_u64(report->top, count) : count;
}

static void print_profile(struct report *report)
{
	const struct profile *profile = report->profile;
	size_t shown = how_many(report, profile->nr_paths);
	u64 rest = profile->total_ns;
	FILE *out = report->out;

	print_summary(out, profile);
	for (size_t i = 0; i < shown; i++) {
		const struct path *path = profile->paths[i];

		fprintf(out, "\n%s#%-2zu %s  %.1f%%%s  %s%s%s  ", color(out, COLOR_BOLD), i + 1,
			duration_format(path->time_ns).text,
			percent(path->time_ns, profile->total_ns), color(out, COLOR_RESET),
			color(out, path->kind == WAIT_UNINTERRUPTIBLE ? COLOR_RED : COLOR_GREEN),
			kind_words[path->kind], color(out, COLOR_RESET));
		print_title(out, path->place, path);
		print_figures(out, path);
		print_place(out, path->place);
		print_wakers(out, path);
		rest -= path->time_ns;
	}
	if (shown < profile->nr_paths)
		fprintf(out, "\n%zu more path%s, with %s (%.1f%%); --top 0 lists all\n",
			profile->nr_paths - shown, plural(profile->nr_paths - shown),
			duration_format(rest).text, percent(rest, profile->total_ns));
}

static void print_change(FILE *out, const struct fold *fold)
{
	bool worse = fold->time_ns > fold->old_time_ns;

	fprintf(out, "\n%s%c%s%s  ", color(out, worse ? COLOR_RED : COLOR_GREEN), worse ? '+' : '-',
		duration_format(distance_u64(fold->time_ns, fold->old_time_ns)).text,
		color(out, COLOR_RESET));
	if (!fold->old_count || !fold->count)
		fputs(fold->count ? "new" : "gone", out);
	else
		fprintf(out, "%+.0f%%", percent(fold->time_ns, fold->old_time_ns) - 100);
	fprintf(out, "  %s  ", kind_words[fold->path->kind]);
	print_title(out, fold->path->place, NULL);
	fprintf(out, "    from %s in %lu block%s to %s in %lu\n",
		duration_format(fold->old_time_ns).text, fold->old_count, plural(fold->old_count),
		duration_format(fold->time_ns).text, fold->count);
	print_place(out, fold->path->place);
}

static void print_diff(struct report *report)
{
	struct folds folds = folds_make(report->profile, report->baseline);
	size_t changed = 0, shown;
	FILE *out = report->out;

	fputs("old: ", out);
	print_summary(out, report->baseline);
	fputs("new: ", out);
	print_summary(out, report->profile);
	while (changed < folds.count &&
	       folds.folds[changed].time_ns != folds.folds[changed].old_time_ns)
		changed++;
	shown = how_many(report, changed);
	for (size_t i = 0; i < shown; i++)
		print_change(out, &folds.folds[i]);
	if (!changed)
		fputs("\nno path has changed\n", out);
	if (shown < changed)
		fprintf(out, "\n%zu smaller change%s; --top 0 lists all\n", changed - shown,
			plural(changed - shown));
	folds_free(&folds);
}

const struct report_view profile_text_view = {
	"text", CONTENT_BLOCKS, .hides_idle = true, .print = print_profile,
	.print_diff = print_diff,
};
