// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "host/arming.h"
#include "source/ptrace/watcher.h"
#include "util/error.h"
#include "view/view.h"

static const char help[] = "Usage: lbrtool run [--mode MODE] [--ring-size N] [--no-crash-report]\n"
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

static const char *parse_trigger(const char *text, void *trigger)
{
	return trigger_parse(text, trigger);
}

static const char *parse_then(const char *text, void *string)
{
	return strcmp(text, "kill") && strcmp(text, "continue") ? "give kill or continue" :
	       option_text(text, string);
}

static void print_history(const struct snapshot *snapshot)
{
	history_text_view.print(&(struct report){
		.out = stderr, .snapshot = snapshot, .top = HISTORY_BRIEF, .source_lines = true,
		.threads_only = true,
	});
}

int cmd_run(int argc, char **argv)
{
	struct watch_options watch = { .report = print_history };
	struct arming arming = { };
	bool no_crash_report = false;
	const char *then = NULL;
	const struct cmd_option options[] = {
		{ "mode", 'm', &arming.mode, .parse = option_mode },
		{ "ring-size", 0, &arming.ring_size, .parse = option_ring_size },
		{ "stop-after", 0, &watch.trigger, .parse = parse_trigger },
		{ "then", 0, &then, .parse = parse_then },
		{ "no-crash-report", 0, .value = &no_crash_report },
		{ }
	};
	int status = options_parse(argc, argv, help, options, true);

	if (status != OPTIONS_PARSED)
		return status;
	if (!arming.mode && arming.ring_size)
		arming.mode = "bts";
	if (!arming.mode)
		arming.mode = watch.trigger.count ? "branches" : "call-stack";
	if (optind == argc)
		return usage_error("run", "give a command to run");
	if (arming.ring_size && strcmp(arming.mode, "bts") != 0)
		return usage_error("run", "--ring-size needs --mode bts");
	if (then && !watch.trigger.count)
		return usage_error("run", "--then needs --stop-after");
	watch.crash_report = !no_crash_report;
	watch.kill_at_trigger = !then || !strcmp(then, "kill");

	/* Arming comes first, so that a machine that cannot arm says so before anything else. */
	if (arm_task(getpid(), &arming) || watch_start(&watch, argv[optind]))
		return EXIT_FAILURE;
	execvp(argv[optind], argv + optind);
	pr_err("cannot run %s: %s", argv[optind], strerror(errno));
	return EXIT_FAILURE;
}
