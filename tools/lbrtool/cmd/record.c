// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/stall.h"
#include "util/error.h"

static const char usage[] =
	"Usage: lbrtool record [OPTIONS] { -p PID... | -a | --cgroup PATH } [-- CMD...]\n"
	"       lbrtool record [OPTIONS] -- CMD...\n"
	"\n"
	"Records every time that a thread leaves the CPU: where, and for how long. It ends\n"
	"with the target or CMD, after --duration, or at Ctrl-C.\n"
	"\n"
	"  -p, --pid PID,...     these processes, and the children that they start; a name\n"
	"                        means each process that has it\n"
	"      --tree            with -p: also the descendants that they have already\n"
	"  -a, --all             every user process\n"
	"  -c, --cgroup PATH     a cgroup and those below it\n"
	"  -o, --output FILE     lbrtool.data by default; - is standard output\n"
	"  -d, --duration TIME   seconds, or a number with ms, s, m or h\n"
	"      --wakers          also record who woke each thread, with the waker's stack\n"
	"      --state LETTERS   only S (sleeping), D (uninterruptible), R (preempted), ...\n"
	"      --min-time TIME   only blocks that last this long\n"
	"      --native          leave out the frames of Python, Java and Node\n"
	"      --source SOURCE   lbr, bpf, or auto (the default): the first that works\n"
	"      --stacks KIND     where source bpf gets stacks: lbr, copy, or auto\n"
	"\n"
	"Examples:\n"
	"  lbrtool record --duration 10 -p $(pidof nginx) && lbrtool report\n"
	"  lbrtool record --wakers -o build.data -- make\n"
	"  lbrtool record -a --state D --min-time 10ms\n";

struct record_request {
	struct record_options options;
	struct pid_list ids;
	const char *cgroup;
	bool all, tree;
	char **argv;
};

static const char *parse_pids(const char *text, void *value)
{
	struct record_request *request = value;

	if (!pid_list_parse(&request->ids, text))
		return *text && pid_list_add_named(&request->ids, text) ? NULL :
		       "give process ids, or the name of a running process";
	/* More may follow as arguments, as in -p $(pidof nginx). */
	while (request->argv[optind] && pid_list_parse(&request->ids, request->argv[optind]))
		optind++;
	return NULL;
}

static const char *parse_source(const char *text, void *string)
{
	if (!strcmp(text, "auto"))
		return option_text(NULL, string);
	return collector_find(text, 0) ? option_text(text, string) : "there is no such source";
}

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

/* Adds what @option needs to @abilities. Fails unless one source has them all. */
static int require(const char *source, unsigned int *abilities, unsigned int ability,
		   const char *option)
{
	const struct collector_ops *before = collector_find(source, *abilities);

	*abilities |= ability;
	if (collector_find(source, *abilities))
		return 0;
	return usage_error("record", "%s needs source %s, not %s", option,
			   collector_find(NULL, ability)->name, before->name);
}

static int check_request(const struct record_request *request)
{
	const struct record_options *options = &request->options;
	int targets = !!request->ids.count + request->all + !!request->cgroup;
	unsigned int abilities = 0;

	if (targets > 1)
		return usage_error("record", "give only one of -p, -a and --cgroup");
	if (!targets && !options->command)
		return usage_error("record",
				   "say what to record: -p PID, -a, --cgroup PATH or -- CMD");
	if (request->tree && !request->ids.count)
		return usage_error("record", "--tree needs -p PID");
	if (options->collect.wakers &&
	    require(options->source, &abilities, COLLECT_WAKERS, "--wakers"))
		return EXIT_USAGE;
	return options->collect.stacks == STACKS_AUTO ? 0 :
	       require(options->source, &abilities, COLLECT_STACK_CHOICE, "--stacks");
}

/* A server's master does little, and its workers are older than the recording. */
static void consider_descendants(struct pid_list *processes, bool wanted)
{
	size_t named = processes->count;

	pid_list_add_descendants(processes);
	if (wanted || processes->count == named)
		return;
	pr_hint("%zu descendant%s left out, having started before the recording; --tree adds %s",
		processes->count - named, processes->count - named == 1 ? " is" : "s are",
		processes->count - named == 1 ? "it" : "them");
	processes->count = named;
}

static int run(struct record_request *request)
{
	struct target *target = &request->options.collect.target;
	int result = 0;

	drop_stalled_messages();
	for (size_t i = 0; i < request->ids.count && !result; i++) {
		pid_t id = request->ids.pids[i], pid = target_process_of(id);

		result = pid < 0;
		if (!result && pid != id)
			pr_hint("%d is a thread, so all of process %d is recorded; %s %d' picks it",
				id, pid, "'report --pid", id);
		pid_list_add(&target->processes, pid);
	}
	if (request->ids.count && !result)
		consider_descendants(&target->processes, request->tree);
	if (request->cgroup) {
		target->kind = TARGET_CGROUP;
		target->cgroup_fd = target_open_cgroup(request->cgroup);
		result = target->cgroup_fd < 0;
		/* Only the root lacks this file. A path that ends in an unset variable leads there. */
		if (!result && faccessat(target->cgroup_fd, "cgroup.type", F_OK, 0))
			pr_warn("'%s' is the root cgroup, so the whole machine is recorded",
				request->cgroup);
	} else if (request->all) {
		target->kind = TARGET_ALL;
	} else {
		target->kind = request->ids.count ? TARGET_PROCESSES : TARGET_COMMAND;
	}
	result = result ?: record_run(&request->options);
	if (request->cgroup && target->cgroup_fd >= 0)
		close(target->cgroup_fd);
	free(target->processes.pids);
	return result ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cmd_record(int argc, char **argv)
{
	struct record_request request = {
		.options = { .collect.wait_kinds = ALL_WAIT_KINDS, .output = DEFAULT_RECORDING },
		.argv = argv,
	};
	struct collector_options *collect = &request.options.collect;
	const struct cmd_option options[] = {
		{ "pid", 'p', &request, .parse = parse_pids },
		{ "tree", 0, .value = &request.tree },
		{ "all", 'a', .value = &request.all },
		{ "cgroup", 'c', &request.cgroup, .parse = option_text },
		{ "output", 'o', &request.options.output, .parse = option_name },
		{ "duration", 'd', &request.options.duration_ns, .parse = option_time_above_zero },
		{ "wakers", 0, .value = &collect->wakers },
		{ "native", 0, .value = &collect->native_only },
		{ "state", 0, &collect->wait_kinds, .parse = option_wait_kinds },
		{ "min-time", 0, &collect->min_ns, .parse = option_time },
		{ "source", 0, &request.options.source, .parse = parse_source },
		{ "stacks", 0, &collect->stacks, .parse = parse_stacks },
		{ }
	};
	int status = options_parse(argc, argv, usage, options, true);

	if (optind < argc)
		request.options.command = argv + optind;
	if (status == OPTIONS_PARSED)
		status = check_request(&request) ?: run(&request);
	free(request.ids.pids);
	return status;
}
