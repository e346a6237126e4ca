// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "host/target.h"
#include "source/collect/recorder.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/options.h"

static const char usage[] =
	"Usage: lbrtool record [OPTIONS] { -p PID... | -a | --cgroup PATH } [-- CMD...]\n"
	"       lbrtool record [OPTIONS] -- CMD...\n"
	"\n"
	"Records every time that a thread leaves the CPU: where, and for how long. It ends\n"
	"with the target or CMD, after --duration, or at Ctrl-C.\n"
	"\n"
	"  -p, --pid PID,...     these processes, and the children that they start\n"
	"  -a, --all             every user process\n"
	"      --cgroup PATH     a cgroup and those below it\n"
	"  -o, --output FILE     lbrtool.data by default; - is standard output\n"
	"  -d, --duration TIME   seconds, or a number with ms, s, m or h\n"
	"      --wakers          also record who woke each thread, with the waker's stack\n"
	"      --state LETTERS   only S (sleeping), D (uninterruptible), R (preempted)\n"
	"      --min-time TIME   only blocks that last this long\n"
	"      --source SOURCE   lbr, bpf, or auto (the default): the first that works\n"
	"      --stacks KIND     where source bpf gets stacks: lbr, copy, or auto\n"
	"\n"
	"Examples:\n"
	"  lbrtool record --duration 10 -p $(pidof nginx) && lbrtool report\n"
	"  lbrtool record --wakers -o build.data -- make\n"
	"  lbrtool record -a --state D --min-time 10ms\n";

enum {
	OPTION_CGROUP = 256,
	OPTION_WAKERS,
	OPTION_STATE,
	OPTION_MIN_TIME,
	OPTION_SOURCE,
	OPTION_STACKS,
};

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "all", no_argument, NULL, 'a' },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "output", required_argument, NULL, 'o' },
	{ "duration", required_argument, NULL, 'd' },
	{ "wakers", no_argument, NULL, OPTION_WAKERS },
	{ "state", required_argument, NULL, OPTION_STATE },
	{ "min-time", required_argument, NULL, OPTION_MIN_TIME },
	{ "source", required_argument, NULL, OPTION_SOURCE },
	{ "stacks", required_argument, NULL, OPTION_STACKS },
	{ "help", no_argument, NULL, 'h' },
	{ }
};

struct request {
	struct recorder_options options;
	struct pid_list ids;
	bool all;
	bool help;
};

static bool parse_pids(const char *text, struct pid_list *ids)
{
	char *copy = xstrdup(text), *rest = copy, *word;
	bool valid = true;
	pid_t pid;

	while (valid && (word = strsep(&rest, " ,\n"))) {
		valid = parse_pid(word, &pid);
		if (valid)
			pid_list_add(ids, pid);
	}
	free(copy);
	return valid;
}

static bool parse_stacks(const char *word, enum stack_choice *stacks)
{
	static const char * const words[] = {
		[STACKS_AUTO] = "auto", [STACKS_LBR] = "lbr", [STACKS_COPY] = "copy",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcmp(word, words[i])) {
			*stacks = i;
			return true;
		}
	}
	return false;
}

static int expect(bool valid, const char *what)
{
	return valid ? 0 : usage_error("record", "%s, not '%s'", what, optarg);
}

static int parse_option(struct request *request, int option, int argc, char **argv)
{
	struct recorder_options *options = &request->options;
	struct collector_options *target = &options->target;
	pid_t pid;

	switch (option) {
	case 'p':
		/* As in -p $(pidof nginx). */
		for (; optind < argc && parse_pid(argv[optind], &pid); optind++)
			pid_list_add(&request->ids, pid);
		return expect(parse_pids(optarg, &request->ids), "-p takes process ids");
	case 'a':
		request->all = true;
		return 0;
	case OPTION_CGROUP:
		target->cgroup_path = optarg;
		return 0;
	case 'o':
		options->output = optarg;
		return expect(*optarg, "-o takes a file name");
	case 'd':
		return expect(duration_parse(optarg, &options->duration_ns) && options->duration_ns,
			      "--duration takes a time above zero, such as 10 or 500ms");
	case OPTION_WAKERS:
		target->wakers = true;
		return 0;
	case OPTION_STATE:
		target->wait_kinds = wait_kinds_parse(optarg);
		return expect(target->wait_kinds, "--state takes S, D and R");
	case OPTION_MIN_TIME:
		return expect(duration_parse(optarg, &target->min_ns),
			      "--min-time takes a time, such as 10ms");
	case OPTION_SOURCE:
		options->source = strcmp(optarg, "auto") ? optarg : NULL;
		return expect(!options->source || collector_exists(optarg),
			      "--source takes auto, lbr or bpf");
	case OPTION_STACKS:
		return expect(parse_stacks(optarg, &target->stacks),
			      "--stacks takes auto, lbr or copy");
	case 'h':
		request->help = true;
		return 0;
	default:
		return option_error("record", option, argv);
	}
}

/* Some options are those of one source, and choose it. */
static int require_source(struct recorder_options *options, const char *source, const char *option)
{
	if (options->source && strcmp(options->source, source))
		return usage_error("record", "%s needs source %s, not %s", option, source,
				   options->source);
	options->source = source;
	return 0;
}

static int check_request(struct request *request)
{
	struct recorder_options *options = &request->options;
	int targets = !!request->ids.count + request->all + !!options->target.cgroup_path;

	if (targets > 1)
		return usage_error("record", "give only one of -p, -a and --cgroup");
	if (!targets && !options->command)
		return usage_error("record",
				   "say what to record: -p PID, -a, --cgroup PATH or -- CMD");
	if (options->target.wakers && require_source(options, "lbr", "--wakers"))
		return EXIT_USAGE;
	return options->target.stacks == STACKS_AUTO ? 0 :
	       require_source(options, "bpf", "--stacks");
}

static int run(struct request *request)
{
	struct collector_options *target = &request->options.target;
	struct pid_list processes = {};
	int result = 0;

	for (size_t i = 0; i < request->ids.count && !result; i++) {
		pid_t pid = target_process_of(request->ids.pids[i]);

		result = pid < 0;
		pid_list_add(&processes, pid);
	}
	target->pids = processes.pids;
	target->nr_pids = processes.count;
	if (target->cgroup_path) {
		target->target = TARGET_CGROUP;
		target->cgroup_fd = target_open_cgroup(target->cgroup_path);
		result = target->cgroup_fd < 0;
	} else if (request->all) {
		target->target = TARGET_ALL;
	} else {
		target->target = processes.count ? TARGET_PROCESSES : TARGET_COMMAND;
	}

	result = result ?: recorder_run(&request->options);
	if (target->cgroup_fd >= 0)
		close(target->cgroup_fd);
	free(processes.pids);
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cmd_record(int argc, char **argv)
{
	struct request request = {
		.options = {
			.target = { .cgroup_fd = -1, .wait_kinds = ALL_WAIT_KINDS },
			.output = DEFAULT_RECORDING,
		},
	};
	int option, status = 0;

	while (!status &&
	       (option = getopt_long(argc, argv, "+:p:ao:d:h", long_options, NULL)) != -1)
		status = parse_option(&request, option, argc, argv);
	if (optind < argc)
		request.options.command = argv + optind;
	if (!status && request.help)
		fputs(usage, stdout);
	else if (!status)
		status = check_request(&request) ?: run(&request);
	free(request.ids.pids);
	return status;
}
