// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/output.h"
#include "symbols/dso.h"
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
	"      --state LETTERS  only S (sleeping), D (uninterruptible), R (preempted), ...\n"
	"      --comm NAME      only threads with this name; a shell pattern works too\n"
	"      --pid PID,...    only these processes or threads\n"
	"      --grep REGEX     only stacks with a function that matches\n"
	"      --idle show|hide the paths on which threads wait for work; text and html\n"
	"                       hide them by default\n"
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
	regex_t function;
};

static int write_report(const struct report_request *request, struct output *output)
{
	int result, error;
	FILE *out;

	/* Only stdout itself gets colour. main() checks that it was written. */
	if (!strcmp(request->output, "-"))
		return report_run(request->path, request->baseline_path, &request->options, stdout);
	out = fdopen(fcntl(output->fd, F_DUPFD_CLOEXEC, 0), "w");
	if (!out)
		return pr_err("cannot write %s: %s", output->name, strerror(errno));
	result = report_run(request->path, request->baseline_path, &request->options, out);
	error = fflush(out) || ferror(out) ? errno ?: EIO : 0;
	if (fclose(out))
		error = error ?: errno;
	/* EPIPE is no failure: a reader such as head has seen enough. */
	if (!result && error && error != EPIPE)
		return pr_err("cannot write %s: %s", output->name, strerror(error));
	return result ?: output_publish(output);
}

/* The name does not choose the format, because scripts rely on text being the default. */
static void hint_at_format(const char *path)
{
	static const char * const formats[][2] = {
		{ "*.htm", "html" }, { "*.html", "html" }, { "*trace.json", "trace" },
		{ "*.trace", "trace" }, { "*.json", "json" }, { "*.folded", "folded" },
		{ "*.collapsed", "folded" }, { "*.svg", "html" }, { "*.pprof", "pprof" },
		{ "*.pb.gz", "pprof" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!fnmatch(formats[i][0], path, FNM_CASEFOLD)) {
			pr_hint("%s holds text, the default; you may want --format %s", path,
				formats[i][1]);
			return;
		}
	}
}

static int run(struct report_request *request)
{
	bool chose_format = request->options.format;
	struct output output;
	int result;

	request->options.format = request->options.format ?: "text";
	result = output_open(&output, request->output, OUTPUT_REPORT, 0) ?:
		 write_report(request, &output);
	output_close(&output);
	if (result)
		return EXIT_FAILURE;
	if (!chose_format)
		hint_at_format(request->output);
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

static const char *parse_ids(const char *text, void *list)
{
	return pid_list_parse(list, text) ? NULL : "give process or thread ids";
}

static const char *parse_grep(const char *text, void *value)
{
	struct report_request *request = value;
	static char problem[128];
	int error;

	if (request->options.filter.function)
		return "give --grep once, and join its patterns with |";
	error = regcomp(&request->function, text, REG_EXTENDED | REG_NOSUB);
	if (error) {
		regerror(error, &request->function, problem, sizeof(problem));
		return problem;
	}
	request->options.filter.function = &request->function;
	return NULL;
}

static int parse_and_run(struct report_request *request, int argc, char **argv)
{
	bool diff = false;
	const struct cmd_option options[] = {
		{ "format", 'f', &request->options.format, .parse = parse_format },
		{ "output", 'o', &request->output, .parse = option_name },
		{ "diff", 0, .value = &diff },
		{ "state", 0, &request->options.wait_kinds, .parse = option_wait_kinds },
		{ "comm", 0, &request->options.filter.comm, .parse = option_name },
		{ "pid", 0, &request->options.filter.ids, .parse = parse_ids },
		{ "grep", 0, request, .parse = parse_grep },
		{ "idle", 0, &request->options.idle, .parse = option_idle },
		{ "top", 0, &request->options.top, .parse = parse_top },
		{ "kernel", 'k', .value = &request->options.kernel_frames },
		{ "no-lines", 0, .value = &request->options.no_lines },
		{ }
	};
	int status = options_parse(argc, argv, usage, options, false);

	if (status != OPTIONS_PARSED)
		return status;
	if (diff && argc - optind != 2)
		return usage_error("report", "--diff takes two files, the old and the new");
	if (diff)
		request->baseline_path = argv[optind++];
	if (argc - optind > 1)
		return usage_error("report", "give one file, or two with --diff");
	if (optind == argc && access(DEFAULT_RECORDING, F_OK))
		return usage_error("report", "name a file: there is no %s here", DEFAULT_RECORDING);
	request->path = optind < argc ? argv[optind] : DEFAULT_RECORDING;
	return run(request);
}

int cmd_report(int argc, char **argv)
{
	struct report_request request = {
		.options = { .top = DEFAULT_TOP, .wait_kinds = ALL_WAIT_KINDS }, .output = "-",
	};
	int status = parse_and_run(&request, argc, argv);

	if (request.options.filter.function)
		regfree(&request.function);
	free(request.options.filter.ids.pids);
	return status;
}
