// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/report.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/options.h"

#define DEFAULT_TOP 20

static const char usage[] =
	"Usage: lbrtool report [OPTIONS] [FILE]\n"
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

enum {
	OPTION_DIFF = 256,
	OPTION_STATE,
	OPTION_TOP,
	OPTION_NO_LINES,
};

static const struct option long_options[] = {
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{ "diff", no_argument, NULL, OPTION_DIFF },
	{ "state", required_argument, NULL, OPTION_STATE },
	{ "top", required_argument, NULL, OPTION_TOP },
	{ "kernel", no_argument, NULL, 'k' },
	{ "no-lines", no_argument, NULL, OPTION_NO_LINES },
	{ "help", no_argument, NULL, 'h' },
	{ }
};

struct request {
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

static int write_report(const struct request *request, const char *path, const char *mode)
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

/* An older report stays until the new one is whole. */
static int report_to_file(const struct request *request)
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

static int run(const struct request *request)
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

int cmd_report(int argc, char **argv)
{
	struct request request = {
		.options = {
			.format = "text",
			.top = DEFAULT_TOP,
			.wait_kinds = ALL_WAIT_KINDS,
			.source_lines = true,
		},
	};
	bool diff = false;
	int option;
	u64 top;

	while ((option = getopt_long(argc, argv, ":f:o:kh", long_options, NULL)) != -1) {
		switch (option) {
		case 'f':
			if (!report_format_exists(optarg))
				return usage_error("report", "unknown format '%s'", optarg);
			request.options.format = optarg;
			break;
		case 'o':
			request.output = optarg;
			break;
		case OPTION_DIFF:
			diff = true;
			break;
		case OPTION_STATE:
			request.options.wait_kinds = wait_kinds_parse(optarg);
			if (!request.options.wait_kinds)
				return usage_error("report", "--state takes S, D and R, not '%s'",
						   optarg);
			break;
		case OPTION_TOP:
			if (!parse_number(optarg, UINT32_MAX, &top))
				return usage_error("report", "--top takes a number, not '%s'",
						   optarg);
			request.options.top = top;
			break;
		case 'k':
			request.options.kernel_frames = true;
			break;
		case OPTION_NO_LINES:
			request.options.source_lines = false;
			break;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		default:
			return option_error("report", option, argv);
		}
	}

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
