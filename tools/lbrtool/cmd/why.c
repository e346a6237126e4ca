// SPDX-License-Identifier: GPL-2.0
#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/selection.h"
#include "host/killable.h"
#include "symbols/dso.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/number.h"
#include "view/causes.h"

#define DEFAULT_TOP 5

static const char help[] = "Usage: lbrtool why [OPTIONS] [ PID... | NAME... | --cgroup PATH ]\n"
	"\n"
	"Follows each wait, through locks, children, pipes and sockets, to the thread\n"
	"that is its cause. It stops no thread and needs no arming. With no process,\n"
	"it lists the causes of the whole machine by how many threads they hold up.\n"
	"\n"
	"  -a, --all             the whole machine (the default)\n"
	"  -c, --cgroup PATH     the processes of a cgroup, and of those below it\n"
	"      --tree            also the descendants of the processes\n"
	"  -j, --json            print JSON, with every chain\n"
	"      --top N           print this many causes (default 5; 0: all)\n"
	"      --timeout TIME    give up on a process's memory after this (default 1s)\n"
	"      --no-lines        leave out source lines and inlined calls\n"
	"\n"
	"Examples:\n"
	"  lbrtool why make\n"
	"  lbrtool why\n"
	"  lbrtool why --json 1234 | jq '.chains[].steps[-1].pid'\n";

struct why_request {
	struct selection selection;
	bool json, no_lines;
	u64 top;
};

static int explain(struct why_request *request)
{
	const struct live_options options = { .follow_waits = true };
	const struct live_watch watch = { .observe_ns = DEFAULT_OBSERVE_NS, .locks_only = true };
	struct snapshot snapshot = { };
	struct report report = {
		.out = stdout, .snapshot = &snapshot, .source_lines = !request->no_lines,
		.top = request->top,
	};
	struct causes causes;
	unsigned int lacks;

	if (selection_read(&request->selection, options, &snapshot, &lacks))
		return EXIT_FAILURE;
	live_find_polling(&options, &snapshot, &watch);
	causes_find(&causes, &snapshot, request->selection.all);
	if (request->json)
		view_causes_json(&report, &causes);
	else if (snapshot.nr_threads)
		view_causes_text(&report, &causes);
	if (!request->json && causes.count)
		dso_hint_missing_symbols();
	causes_clear(&causes);
	snapshot_clear(&snapshot);
	dso_free_all();
	return selection_explain(&request->selection, lacks);
}

static const char *parse_top(const char *text, void *count)
{
	return parse_number(text, UINT32_MAX, count) ? NULL : "give a number of causes";
}

int cmd_why(int argc, char **argv)
{
	struct why_request request = { .top = DEFAULT_TOP };
	struct selection *selection = &request.selection;
	u64 timeout_ns = 0;
	const struct cmd_option options[] = {
		{ "all", 'a', .value = &selection->all },
		{ "cgroup", 'c', &selection->cgroup, .parse = option_text },
		{ "tree", 0, .value = &selection->tree },
		{ "json", 'j', .value = &request.json },
		{ "top", 0, &request.top, .parse = parse_top },
		{ "timeout", 0, &timeout_ns, .parse = option_time_above_zero },
		{ "no-lines", 0, .value = &request.no_lines },
		{ }
	};
	int status = options_parse(argc, argv, help, options, false);

	if (status != OPTIONS_PARSED)
		return status;
	if (selection->all && (argv[optind] || selection->cgroup))
		return usage_error("why", "give either processes or --all");
	selection->all = !argv[optind] && !selection->cgroup;
	if (timeout_ns)
		killable_set_timeout(timeout_ns);
	status = selection_take_arguments(selection, argc, argv) ?: explain(&request);
	free(selection->ids.pids);
	return status;
}
