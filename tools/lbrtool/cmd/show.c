// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analysis/wait_graph.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "host/features.h"
#include "host/killable.h"
#include "source/live/live.h"
#include "symbols/dso.h"
#include "util/duration.h"
#include "util/error.h"
#include "view/view.h"

#define DEFAULT_OBSERVE_NS	(300 * NSEC_PER_MSEC)
#define DEFAULT_WATCH_NS	(2 * NSEC_PER_SEC)
#define STATE_LETTERS		"RSDTtZXIP"

static const char help[] = "Usage: lbrtool show [OPTIONS] { PID... | --all }\n"
	"\n"
	"Says where each thread is blocked now, and on what. It stops no thread and\n"
	"needs no arming. The id of a thread other than the first means that thread.\n"
	"\n"
	"  -a, --all             every user process\n"
	"  -j, --json            print JSON, with an entry for each thread\n"
	"  -s, --source SOURCE   auto (default), lbr or unwind\n"
	"      --state LETTERS   only threads in these states, as in ps: D, S, R, T\n"
	"  -n, --name PATTERN    only threads whose name matches this shell pattern\n"
	"      --min-wait TIME   only threads that have been blocked this long\n"
	"  -w, --watch[=TIME]    repeat until interrupted (default every 2s)\n"
	"      --observe TIME    how long to watch for polling (default 300ms; 0: never)\n"
	"      --timeout TIME    give up on a process's memory after this (default 1s)\n"
	"      --no-lines        leave out source lines and inlined calls\n"
	"      --native          leave out what Python, Go, Java and Node know\n"
	"\n"
	"TIME is in seconds, or ends in us, ms, s, m or h.\n"
	"\n"
	"Examples:\n"
	"  lbrtool show $(pidof nginx)\n"
	"  lbrtool show --all --state D --min-wait 5s\n"
	"  lbrtool show --json 1234 | jq -r '.threads[].frames[0].function'\n";

struct show_request {
	struct live_options live;
	struct pid_list pids;
	bool all, json, no_lines;
	const char *states;
	const char *name;
	u64 min_wait_ns;
	u64 observe_ns;
	u64 watch_ns;
};

static bool is_wanted(const struct show_request *request, const struct thread *thread)
{
	return (!request->states || strchr(request->states, thread->state)) &&
	       (!request->name || !strcmp(request->name, thread->comm) ||
		!fnmatch(request->name, thread->comm, 0) ||
		(thread->name && !fnmatch(request->name, thread->name, 0))) &&
	       thread->blocked_ns >= request->min_wait_ns;
}

static void filter(const struct show_request *request, struct snapshot *snapshot)
{
	size_t kept = 0, untimed = 0;

	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		struct thread *thread = &snapshot->threads[i];

		untimed += !thread->blocked_ns && strchr("SD", thread->state);
		if (is_wanted(request, thread))
			snapshot->threads[kept++] = *thread;
		else
			thread_clear(thread);
	}
	if (request->min_wait_ns && untimed)
		pr_warn("--min-wait left out %zu threads whose wait has no known length", untimed);
	if (snapshot->nr_threads && !kept && !request->json)
		pr_hint("none of the %zu threads passed the filters", snapshot->nr_threads);
	snapshot->nr_threads = kept;
}

static void explain_lacks(const struct show_request *request, unsigned int lacks)
{
	if (lacks & LIVE_NO_PTRACE)
		pr_hint("user stacks need ptrace access: %s", machine_ptrace_advice(machine_get()));
	else if (lacks & LIVE_NO_KERNEL_STACK)
		pr_hint("%s", feature_lack(FEATURE_KERNEL_STACKS) ?:
			"kernel stacks need CAP_SYS_ADMIN of the host; show falls back on wchan");
	if (lacks & LIVE_NOT_ARMED)
		pr_hint("source lbr needs 'lbrtool arm' first; without --source, none is needed");
	if (!request->json)
		dso_hint_missing_symbols();
}

/* Returns the exit status, or -1 if none of the processes exists. */
static int show_once(const struct show_request *request, unsigned int *explained)
{
	unsigned int failures = LIVE_NO_PROCESS | LIVE_NO_PTRACE | LIVE_NOT_ARMED, lacks;
	struct snapshot snapshot = { };
	struct report report = {
		.out = stdout, .snapshot = &snapshot, .source_lines = !request->no_lines,
	};
	bool found;

	lacks = live_snapshot(&request->live, request->pids.pids, request->pids.count, &snapshot);
	found = snapshot.nr_threads;
	wait_graph_find_deadlocks(&snapshot);
	live_find_polling(&snapshot, request->observe_ns);
	filter(request, &snapshot);
	if (request->json && (found || request->all))
		view_threads_json(&report);
	else if (!request->json)
		view_threads_text(&report);
	explain_lacks(request, lacks & ~*explained);
	*explained |= lacks;
	snapshot_clear(&snapshot);
	/* Forget the files: by the next round, a path may lead to another one. */
	dso_free_all();
	if (request->all)
		return EXIT_SUCCESS;
	if (!found)
		return -1;
	return lacks & failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void begin_round(const struct show_request *request)
{
	time_t now = time(NULL);
	char clock[16] = "";

	if (request->json)
		return;
	strftime(clock, sizeof(clock), "%T", localtime(&now));
	printf("%s--- %s ---\n", isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "", clock);
}

static int show(const struct show_request *request)
{
	unsigned int explained = 0;
	int status;

	if (request->live.source == ORIGIN_LBR && feature_lack(FEATURE_KERNEL)) {
		pr_err("leave out --source lbr, since %s", feature_lack(FEATURE_KERNEL));
		return EXIT_FAILURE;
	}
	for (;;) {
		if (request->watch_ns)
			begin_round(request);
		status = show_once(request, &explained);
		if (!request->watch_ns || status < 0 || fflush(stdout) || ferror(stdout))
			return status ? EXIT_FAILURE : EXIT_SUCCESS;
		sleep_ns(request->watch_ns);
	}
}

static const char *parse_source(const char *text, void *value)
{
	enum origin *source = value;

	if (!strcmp(text, origin_name(ORIGIN_LBR)))
		*source = ORIGIN_LBR;
	else if (!strcmp(text, origin_name(ORIGIN_UNWIND)))
		*source = ORIGIN_UNWIND;
	else
		*source = ORIGIN_NONE;
	return *source || !strcmp(text, "auto") ? NULL :
	       "give auto, lbr or unwind (bpf is for record)";
}

static const char *parse_states(const char *text, void *string)
{
	return *text && !text[strspn(text, STATE_LETTERS ",")] ? option_text(text, string) :
	       "give letters from " STATE_LETTERS;
}

static const char *parse_watch(const char *text, void *ns)
{
	*(u64 *)ns = DEFAULT_WATCH_NS;
	return text ? option_time_above_zero(text, ns) : NULL;
}

int cmd_show(int argc, char **argv)
{
	struct show_request request = { .live.describe_waits = true,
					.observe_ns = DEFAULT_OBSERVE_NS };
	u64 timeout_ns = 0;
	const struct cmd_option options[] = {
		{ "all", 'a', .value = &request.all },
		{ "json", 'j', .value = &request.json },
		{ "source", 's', &request.live.source, .parse = parse_source },
		{ "state", 0, &request.states, .parse = parse_states },
		{ "name", 'n', &request.name, .parse = option_text },
		{ "min-wait", 0, &request.min_wait_ns, .parse = option_time },
		{ "watch", 'w', &request.watch_ns, parse_watch, .text_is_optional = true },
		{ "observe", 0, &request.observe_ns, .parse = option_time },
		{ "timeout", 0, &timeout_ns, .parse = option_time_above_zero },
		{ "no-lines", 0, .value = &request.no_lines },
		{ "native", 0, .value = &request.live.native_only },
		{ }
	};
	int status = options_parse(argc, argv, help, options, false);

	if (status != OPTIONS_PARSED)
		return status;
	if (request.all == !!argv[optind])
		return usage_error("show", "give either process ids or --all");
	request.live.list_tasks = !request.states && !request.name && !request.min_wait_ns;
	if (timeout_ns)
		killable_set_timeout(timeout_ns);
	status = options_take_pids(argc, argv, &request.pids) ?: show(&request);
	free(request.pids.pids);
	return status;
}
