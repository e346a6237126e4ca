// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/stall.h"
#include "util/error.h"
#include "util/number.h"

static const char usage[] =
	"Usage: lbrtool record [OPTIONS] { -p PID... | -a | --cgroup PATH } [-- CMD...]\n"
	"       lbrtool record [OPTIONS] -- CMD...\n"
	"\n"
	"Records every time that a thread leaves the CPU: where, and for how long. It ends\n"
	"with the target or CMD, after --duration, or at Ctrl-C.\n"
	"\n"
	FOLLOW_TARGET_HELP
	"  -o, --output FILE     lbrtool.data by default; - is standard output\n"
	"  -d, --duration TIME   seconds, or a number with ms, s, m or h\n"
	"      --wakers          also record who woke each thread, with the waker's stack\n"
	"      --state LETTERS   only S (sleeping), D (uninterruptible), R (preempted), ...\n"
	"      --min-time TIME   only blocks that last this long\n"
	"      --native          leave out the frames of Python, Java and Node\n"
	"      --source SOURCE   lbr, bpf, or auto (the default): the first that works\n"
	"      --stacks KIND     where source bpf gets stacks: lbr, copy, or auto\n"
	"\n"
	"As a flight recorder, it writes nothing until SIGUSR1 or a stall, and then FILE.DATE:\n"
	"      --keep TIME       keep only the last TIME, in memory\n"
	"      --save-on TIME    save it when a block that is not idle outlasts TIME\n"
	"      --save-gap TIME   at most one such save in TIME (default: that of --keep)\n"
	"      --save-limit SIZE remove the oldest saves beyond SIZE in all (default 1G)\n"
	"\n"
	"Examples:\n"
	"  lbrtool record --duration 10 -p $(pidof nginx) && lbrtool report\n"
	"  lbrtool record --wakers -o build.data -- make\n"
	"  lbrtool record -a --state D --min-time 10ms\n"
	"  lbrtool record --cgroup system.slice/redis.service --keep 30s --save-on 1s\n";

#define DEFAULT_SAVE_LIMIT BIT(30)

static const char *parse_stacks(const char *text, void *choice)
{
	static const char * const words[] = {
		[STACKS_AUTO] = "auto", [STACKS_LBR] = "lbr", [STACKS_COPY] = "copy",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcmp(text, words[i])) {
			*(enum stack_choice *)choice = i;
			return NULL;
		}
	}
	return "give auto, lbr or copy";
}

static const char *parse_size(const char *text, void *bytes)
{
	return parse_byte_count(text, bytes) && *(u64 *)bytes ? NULL :
	       "give a size above zero, such as 500M or 2G";
}

static int check_keeping(struct record_options *options)
{
	struct keep_options *keep = &options->keep;

	if (!keep->length_ns)
		return keep->save_on_ns || keep->gap_ns || keep->limit_bytes ?
		       usage_error("record", "the --save options need --keep TIME") : 0;
	if (keep->save_on_ns >= keep->length_ns || keep->gap_ns > keep->length_ns)
		return usage_error("record",
				   "--keep must be longer than --save-%s, to hold the stall",
				   keep->save_on_ns >= keep->length_ns ? "on" : "gap");
	if (!strcmp(options->output, "-"))
		return usage_error("record", "--keep writes a file for each save; -o names them");
	keep->gap_ns = keep->gap_ns ?: keep->length_ns;
	keep->limit_bytes = keep->limit_bytes ?: DEFAULT_SAVE_LIMIT;
	options->follow.collect.will_peek = true;
	return 0;
}

static int check_options(struct record_options *options)
{
	const struct follow_request *follow = &options->follow;

	if (!follow->ids.count && !follow->all && !follow->cgroup && !follow->command)
		return usage_error("record",
				   "say what to record: -p PID, -a, --cgroup PATH or -- CMD");
	if (follow->collect.stacks != STACKS_AUTO &&
	    !collector_find(follow->source, COLLECT_STACK_CHOICE))
		return usage_error("record", "--stacks needs source %s, not %s",
				   collector_find(NULL, COLLECT_STACK_CHOICE)->name,
				   follow->source);
	return follow_check(follow) ?: check_keeping(options);
}

static int run(struct record_options *options)
{
	drop_stalled_messages();
	if (follow_find_target(&options->follow))
		return EXIT_FAILURE;
	return (options->keep.length_ns ? record_keep(options) : record_run(options)) ?
	       EXIT_FAILURE : EXIT_SUCCESS;
}

int cmd_record(int argc, char **argv)
{
	struct record_options request = { .output = DEFAULT_RECORDING };
	struct follow_request *follow = &request.follow;
	const struct cmd_option options[] = {
		{ "output", 'o', &request.output, .parse = option_name },
		{ "duration", 'd', &request.duration_ns, .parse = option_time_above_zero },
		{ "stacks", 0, &follow->collect.stacks, .parse = parse_stacks },
		{ "keep", 0, &request.keep.length_ns, .parse = option_time_above_zero },
		{ "save-on", 0, &request.keep.save_on_ns, .parse = option_time_above_zero },
		{ "save-gap", 0, &request.keep.gap_ns, .parse = option_time_above_zero },
		{ "save-limit", 0, &request.keep.limit_bytes, .parse = parse_size },
		{ }
	};
	int status = follow_parse(follow, argc, argv, usage, options);

	if (status == OPTIONS_PARSED)
		status = check_options(&request) ?: run(&request);
	follow_release(follow);
	return status;
}
