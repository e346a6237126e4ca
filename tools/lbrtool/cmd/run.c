// SPDX-License-Identifier: GPL-2.0
/* lbrtool run */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "host/arming.h"
#include "source/ptrace/watcher.h"
#include "util/error.h"
#include "util/options.h"

static const char help[] =
	"Usage: lbrtool run [--mode MODE] [--ring-size N] [--no-crash-report]\n"
	"                   [--stop-after EVENT=N [--then kill|continue]] -- COMMAND [ARG...]\n"
	"\n"
	"Starts COMMAND armed, so that its stacks are whole from the first call.\n"
	"It keeps the process id of lbrtool, and its exit status is the result.\n"
	"If it crashes, the history of the thread is printed on stderr.\n"
	"\n"
	"  -m, --mode MODE     call-stack (default), branches (default with --stop-after)\n"
	"                      or bts (default with --ring-size)\n"
	"      --ring-size N   how many branches mode bts keeps\n"
	"      --stop-after EVENT=N\n"
	"                      print the history of the first thread to count N branches,\n"
	"                      instructions, cycles, branch-misses, cache-misses,\n"
	"                      page-faults or raw events rHEX, in user space\n"
	"      --then ACTION   after that, kill the command and exit with 0 (default),\n"
	"                      or let it continue\n"
	"      --no-crash-report\n"
	"                      do not trace COMMAND: a debugger or LeakSanitizer needs that\n"
	"\n"
	"Examples:\n"
	"  lbrtool run -- redis-server &\n"
	"  lbrtool show $!\n"
	"  lbrtool run --mode bts -- ./crashes\n"
	"  lbrtool run --stop-after instructions=1000000000 -- ./spins\n";

enum {
	OPTION_RING_SIZE = 256,
	OPTION_STOP_AFTER,
	OPTION_THEN,
	OPTION_NO_CRASH_REPORT,
};

struct request {
	struct arming arming;
	struct watch_options watch;
	bool has_then;
};

/* Returns -1 to go on, else the exit status. */
static int take_option(int option, char **argv, struct request *request)
{
	const char *problem;
	u64 number;

	switch (option) {
	case 'm':
		if (!is_arming_mode(optarg))
			return usage_error("run", "unknown mode '%s'", optarg);
		request->arming.mode = optarg;
		return -1;
	case OPTION_RING_SIZE:
		if (!parse_number(optarg, UINT64_MAX, &number))
			return usage_error("run", "'%s' is not a ring size", optarg);
		request->arming.ring_size = optarg;
		return -1;
	case OPTION_STOP_AFTER:
		problem = trigger_parse(optarg, &request->watch.trigger);
		return problem ? usage_error("run", "--stop-after %s: %s", optarg, problem) : -1;
	case OPTION_THEN:
		request->has_then = true;
		request->watch.kill_at_trigger = !strcmp(optarg, "kill");
		if (!request->watch.kill_at_trigger && strcmp(optarg, "continue") != 0)
			return usage_error("run", "--then is kill or continue, not '%s'", optarg);
		return -1;
	case OPTION_NO_CRASH_REPORT:
		request->watch.crash_report = false;
		return -1;
	case 'h':
		fputs(help, stdout);
		return EXIT_SUCCESS;
	default:
		return option_error("run", option, argv);
	}
}

static const char *default_mode(const struct request *request)
{
	if (request->arming.ring_size)
		return "bts";
	return request->watch.trigger.count ? "branches" : "call-stack";
}

int cmd_run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "mode", required_argument, NULL, 'm' },
		{ "ring-size", required_argument, NULL, OPTION_RING_SIZE },
		{ "stop-after", required_argument, NULL, OPTION_STOP_AFTER },
		{ "then", required_argument, NULL, OPTION_THEN },
		{ "no-crash-report", no_argument, NULL, OPTION_NO_CRASH_REPORT },
		{ "help", no_argument, NULL, 'h' },
		{ }
	};
	struct request request = { .watch = { .crash_report = true, .kill_at_trigger = true } };
	int option;

	while ((option = getopt_long(argc, argv, "+:m:h", options, NULL)) != -1) {
		int status = take_option(option, argv, &request);

		if (status >= 0)
			return status;
	}
	request.arming.mode = request.arming.mode ?: default_mode(&request);
	if (optind == argc)
		return usage_error("run", "give a command to run");
	if (request.arming.ring_size && strcmp(request.arming.mode, "bts") != 0)
		return usage_error("run", "--ring-size needs --mode bts");
	if (request.has_then && !request.watch.trigger.count)
		return usage_error("run", "--then needs --stop-after");

	/* First, so that a machine that cannot arm says so before anything else. */
	if (arm_task(getpid(), &request.arming) || watch_start(&request.watch, argv[optind]))
		return EXIT_FAILURE;
	execvp(argv[optind], argv + optind);
	pr_err("cannot run %s: %s", argv[optind], strerror(errno));
	return EXIT_FAILURE;
}
