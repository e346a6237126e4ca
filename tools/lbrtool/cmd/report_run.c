// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analysis/profile.h"
#include "cmd/report.h"
#include "perfdata/perfdata.h"
#include "util/error.h"

static int read_head(struct report_input *input)
{
	while (input->head_size < sizeof(input->head)) {
		ssize_t got = read(input->fd, input->head + input->head_size,
				   sizeof(input->head) - input->head_size);

		if (got < 0)
			return pr_err("cannot read %s: %s", input->name, strerror(errno));
		if (!got)
			break;
		input->head_size += got;
	}
	if (!input->head_size)
		return pr_err("%s is empty: nothing was recorded in it", input->name);
	return 0;
}

static int load_input(struct report_input *input, struct report *report, bool is_baseline)
{
	const struct report_source *source;

	if (read_head(input))
		return -1;
	if (perfdata_has_magic(input->head, input->head_size)) {
		input->perf = perfdata_open(input->fd, input->name, input->head, input->head_size);
		if (!input->perf)
			return -1;
	}
	source = report_choose(input, report->options->format, &report->view);
	if (!source)
		return -1;
	if ((is_baseline || report->baseline) && !report->view->print_diff)
		return pr_err("--diff compares blocked time as text, json or folded, not %s as %s",
			      input->name, report->options->format);
	if (report->view->binary && isatty(fileno(report->out)))
		return pr_err("--format %s is binary; send it to a file with -o FILE",
			      report->options->format);
	return source->load(input, report);
}

static int load(const char *path, struct report *report, bool is_baseline)
{
	bool is_stdin = !strcmp(path, "-");
	struct report_input input = {
		.name = is_stdin ? "standard input" : path,
		.fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC),
	};
	int result;

	if (input.fd < 0)
		return pr_err("cannot open %s: %s", path, strerror(errno));
	report->input_name = input.name;
	result = load_input(&input, report, is_baseline);
	perfdata_close(input.perf);
	if (!is_stdin)
		close(input.fd);
	return result;
}

static int print(struct report *report)
{
	if (report->baseline)
		return report->view->print_diff(report);
	return report->view->print ? report->view->print(report) : 0;
}

static void report_clear(struct report *report)
{
	if (report->view && report->view_state)
		report->view->free_state(report->view_state);
	history_clear(&report->history);
	profile_free(report->profile);
}

int report_run(const char *path, const char *baseline_path, const struct report_options *options,
	       FILE *out)
{
	struct report baseline = { .options = options, .out = out };
	struct report report = baseline;
	int result = baseline_path ? load(baseline_path, &baseline, true) : 0;

	report.baseline = baseline.profile;
	if (!result)
		result = load(path, &report, false);
	if (!result && report.view)
		result = print(&report);
	report_clear(&report);
	report_clear(&baseline);
	return result;
}
