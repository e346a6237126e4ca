// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "perfdata/output.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/number.h"
#include "view/view.h"

#define DEFAULT_TOP 20

static const char usage[] = "Usage: lbrtool report [OPTIONS] [FILE]\n"
	"       lbrtool report [OPTIONS] --diff OLD NEW\n"
	"\n"
	"Ranks the paths on which threads were blocked, or shows a history of branches.\n"
	"FILE is a recording (by default lbrtool.data), a perf.data file or a core dump;\n"
	"- is standard input.\n"
	"\n"
	"  -f, --format FORMAT  text (the default), json, folded, pprof, trace, html, branches\n"
	"  -o, --output FILE    write to FILE, not to standard output\n"
	"      --diff           compare two recordings, as text, json or folded\n"
	"      --state LETTERS  only S (sleeping), D (uninterruptible), R (preempted)\n"
	"      --top N          list N paths as text (20 by default; 0 for all)\n"
	"  -k, --kernel         add the kernel's frames to each stack\n"
	"      --no-lines       skip source lines and inlined calls, which is faster\n"
	"\n"
	"Examples:\n"
	"  lbrtool report --state D waits.data\n"
	"  lbrtool report --format html -o waits.html waits.data\n"
	"  lbrtool report --diff before.data after.data\n"
	"  perf record -e sched:sched_switch --switch-events --call-graph lbr -o - ./app |\n"
	"      lbrtool report -\n";

struct report_request {
	struct report_options options;
	const char *path;
	const char *baseline_path;
	const char *output;
};

static bool is_same_file(const char *path, const struct stat *file)
{
	struct stat other;

	return path && !stat(path, &other) && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

static int write_report(const struct report_request *request, const char *path, const char *mode)
{
	FILE *out = fopen(path, mode);
	bool failed;
	int result;

	if (!out)
		return pr_err("cannot create %s: %s", request->output, strerror(errno));
	result = report_run(request->path, request->baseline_path, &request->options, out);
	failed = ferror(out);
	if ((fclose(out) || failed) && !result)
		return pr_err("cannot write %s: %s", request->output, strerror(errno));
	return result;
}

/* Writes a draft and renames it, so that an older report stays until the new one is whole. */
static int report_to_file(const struct report_request *request)
{
	struct stat file;
	char *draft;
	int result;

	if (!stat(request->output, &file) &&
	    (is_same_file(request->path, &file) || is_same_file(request->baseline_path, &file)))
		return pr_err("%s is the input; give -o another name", request->output);
	if (!lstat(request->output, &file) && !S_ISREG(file.st_mode))
		return write_report(request, request->output, "we");

	draft = xasprintf("%s.%d.new", request->output, getpid());
	result = write_report(request, draft, "wxe");
	if (!result && rename(draft, request->output))
		result = pr_err("cannot create %s: %s", request->output, strerror(errno));
	if (result)
		unlink(draft);
	free(draft);
	return result;
}

static int run(const struct report_request *request)
{
	int result;

	if (request->output && strcmp(request->output, "-"))
		result = report_to_file(request);
	else
		result = report_run(request->path, request->baseline_path, &request->options,
				    stdout);
	if (result)
		return EXIT_FAILURE;
	fflush(stdout);
	dso_hint_missing_symbols();
	return EXIT_SUCCESS;
}

static const char *parse_format(const char *text, void *string)
{
	for (size_t i = 0; report_views[i]; i++)
		if (!strcmp(report_views[i]->format, text))
			return option_text(text, string);
	return "there is no such format";
}

static const char *parse_top(const char *text, void *top)
{
	u64 number = 0;
	bool valid = parse_number(text, UINT32_MAX, &number);

	*(size_t *)top = number;
	return valid ? NULL : "give a number";
}

int cmd_report(int argc, char **argv)
{
	struct report_request request = {
		.options = { .format = "text", .top = DEFAULT_TOP, .wait_kinds = ALL_WAIT_KINDS },
	};
	bool diff = false;
	const struct cmd_option options[] = {
		{ "format", 'f', &request.options.format, .parse = parse_format },
		{ "output", 'o', &request.output, .parse = option_text },
		{ "diff", 0, .value = &diff },
		{ "state", 0, &request.options.wait_kinds, .parse = option_wait_kinds },
		{ "top", 0, &request.options.top, .parse = parse_top },
		{ "kernel", 'k', .value = &request.options.kernel_frames },
		{ "no-lines", 0, .value = &request.options.no_lines },
		{ }
	};
	int status = options_parse(argc, argv, usage, options, false);

	if (status != OPTIONS_PARSED)
		return status;
	if (diff && argc - optind != 2)
		return usage_error("report", "--diff takes two files, the old and the new");
	if (diff)
		request.baseline_path = argv[optind++];
	if (argc - optind > 1)
		return usage_error("report", "give one file, or two with --diff");
	if (optind == argc && access(DEFAULT_RECORDING, F_OK))
		return usage_error("report", "name a file: there is no %s here", DEFAULT_RECORDING);
	request.path = optind < argc ? argv[optind] : DEFAULT_RECORDING;
	return run(&request);
}
