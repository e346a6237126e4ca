// SPDX-License-Identifier: GPL-2.0
/* Joins a source, chosen by the file's content, to a view, chosen by --format. */
#include <string.h>
#include <unistd.h>

#include "analysis/fold.h"
#include "cmd/commands.h"
#include "source/file/source.h"
#include "util/error.h"
#include "view/view.h"

/* One input file, and what was made of it. */
struct reading {
	struct report report;
	const struct report_view *view;
	struct profile *profile;
	struct snapshot history;
};

/* Finds the first source that knows the input and has a view in this format; or says why not. */
static const struct file_source *choose(const struct file_input *input, const char *format,
					const struct report_view **view)
{
	const char *possible = NULL;

	for (const struct file_source * const *source = file_sources; *source; source++) {
		if (!(*source)->recognizes(input))
			continue;
		for (size_t i = 0; report_views[i]; i++) {
			if (report_views[i]->content != (*source)->content)
				continue;
			possible = possible ?: report_views[i]->format;
			if (!strcmp(report_views[i]->format, format)) {
				*view = report_views[i];
				return *source;
			}
		}
	}
	if (possible)
		pr_err("%s holds nothing for --format %s; try --format %s", input->name, format,
		       possible);
	else if (input->perf)
		pr_err("%s has no sched_switch samples and no branches; use 'lbrtool record', or 'perf record -e sched:sched_switch --switch-events --call-graph dwarf'",
		       input->name);
	else
		pr_err("%s is not a recording, a perf.data file or a core dump", input->name);
	return NULL;
}

static void show_block(void *context, const struct block *block, const struct path *path,
		       const struct waker_step *last_waker)
{
	struct reading *reading = context;

	reading->view->block(&reading->report, block, path, last_waker);
}

static void show_branches(void *context, const struct perf_branch_entry *entries, size_t nr)
{
	struct reading *reading = context;

	reading->view->branches(&reading->report, entries, nr);
}

static int load_input(struct reading *reading, struct file_input *input,
		      const struct report_options *options, bool diff)
{
	const struct file_source *source = choose(input, options->format, &reading->view);
	int result;

	if (!source)
		return -1;
	if (diff && !reading->view->print_diff)
		return pr_err("--diff compares blocked time as text, json or folded, not %s as %s",
			      input->name, options->format);
	if (reading->view->binary && isatty(fileno(reading->report.out)))
		return pr_err("--format %s is binary; send it to a file with -o FILE",
			      options->format);
	if (source->content == CONTENT_BRANCH_STACKS && filter_is_set(&options->filter))
		return pr_err("--format %s copies all of %s; leave out --comm, --pid and --grep",
			      options->format, input->name);
	reading->profile = profile_new(&(struct profile_options){
		options->wait_kinds, options->kernel_frames, !options->no_lines,
		reading->view->block ? show_block : NULL, reading, options->filter,
	});
	reading->report.input_name = input->name;
	reading->report.profile = reading->profile;
	reading->report.snapshot = &reading->history;
	result = source->load(input, &(struct file_output){
		&reading->profile->sink, &reading->history, show_branches, reading,
	});
	profile_rank(reading->profile);
	if (!result && !reading->profile->nr_paths && reading->profile->nr_filtered)
		pr_warn("none of the %lu blocks in %s passed the filters",
			reading->profile->nr_filtered, input->name);
	if (result || !reading->history.nr_threads)
		return result;
	filter_snapshot(&options->filter, &reading->history);
	return reading->history.nr_threads ? 0 :
	       pr_err("no thread in %s passed the filters", input->name);
}

static int load(struct reading *reading, const char *path, const struct report_options *options,
		bool diff)
{
	struct file_input input;
	int result = file_input_open(&input, path) ?: load_input(reading, &input, options, diff);

	file_input_close(&input);
	return result;
}

static void reading_clear(struct reading *reading)
{
	if (reading->view && reading->report.view_state)
		reading->view->free_state(reading->report.view_state);
	snapshot_clear(&reading->history);
	profile_free(reading->profile);
}

static void hide_idle(struct profile *profile, struct profile *baseline)
{
	if (baseline) {
		folds_agree_on_idle(profile, baseline);
		profile_hide_idle(baseline);
	}
	profile_hide_idle(profile);
}

int report_run(const char *path, const char *baseline_path, const struct report_options *options,
	       FILE *out)
{
	struct reading old = {
		.report = {
			.out = out, .top = options->top, .source_lines = !options->no_lines,
			.idle = options->idle,
		},
	}, new = old;
	int result = baseline_path ? load(&old, baseline_path, options, true) : 0;

	result = result ?: load(&new, path, options, baseline_path);
	new.report.baseline = old.profile;
	if (!result && new.view &&
	    (options->idle ? options->idle == IDLE_HIDE : new.view->hides_idle))
		hide_idle(new.profile, old.profile);
	if (!result && new.view && (baseline_path || new.view->print))
		(baseline_path ? new.view->print_diff : new.view->print)(&new.report);
	reading_clear(&new);
	reading_clear(&old);
	return result;
}
