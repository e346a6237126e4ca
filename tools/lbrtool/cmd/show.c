// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analysis/groups.h"
#include "analysis/wait_graph.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/selection.h"
#include "host/features.h"
#include "host/killable.h"
#include "symbols/dso.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/number.h"
#include "view/view.h"

#define DEFAULT_WATCH_NS	(2 * NSEC_PER_SEC)
#define OBSERVE_UNSET		UINT64_MAX
/* Without --observe, --min-wait watches threads for no longer than this. */
#define LONGEST_WATCH_NS	(10 * NSEC_PER_SEC)

static const char help[] =
	"Usage: lbrtool show [OPTIONS] { PID... | NAME... | --cgroup PATH | --all }\n"
	"\n"
	"Says where each thread is blocked now, and on what. It stops no thread and\n"
	"needs no arming. The id of a thread other than the first means that thread.\n"
	"\n"
	"  -a, --all             every user process\n"
	"  -c, --cgroup PATH     the processes of a cgroup, and of those below it\n"
	"      --tree            also the descendants of the processes\n"
	"      --idle show|hide  print the stacks of idle threads, or count them (default)\n"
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
	"  lbrtool show nginx\n"
	"  lbrtool show --all --state D --min-wait 5s\n"
	"  lbrtool show --json 1234 | jq -r '.threads[].frames[0].function'\n";

struct show_request {
	struct live_options live;
	struct selection selection;
	bool json, no_lines;
	enum idle_choice idle;
	const char *states;
	const char *name;
	u64 min_wait_ns;
	u64 observe_ns;
	u64 watch_ns;
	char **argv;
	const char *after_watch;	/* the word after a --watch that has no time */
};

static bool is_wanted(const struct show_request *request, const struct thread *thread)
{
	return (!request->states || strchr(request->states, thread->state)) &&
	       (!request->name || !strcmp(request->name, thread->comm) ||
		!fnmatch(request->name, thread->comm, 0) ||
		(thread->name && !fnmatch(request->name, thread->name, 0))) &&
	       max_u64(thread->blocked_ns, wait_of(thread)->same_place_ns) >= request->min_wait_ns;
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

static void analyse(const struct show_request *request, struct snapshot *snapshot)
{
	bool by_default = request->observe_ns == OBSERVE_UNSET;
	struct live_watch watch = {
		.observe_ns = by_default ? DEFAULT_OBSERVE_NS : request->observe_ns,
		.skips_housekeeping = by_default && !request->live.native_only,
		.min_wait_ns = !request->states || strchr(request->states, 'S') ?
			       request->min_wait_ns : 0,
		.longest_ns = by_default ? LONGEST_WATCH_NS : request->observe_ns,
	};
	struct wait_graph graph;

	live_find_polling(&request->live, snapshot, &watch);
	wait_graph_build(&graph, snapshot);
	wait_graph_clear(&graph);
	filter(request, snapshot);
	/* Threads that were picked by name are wanted, idle or not. */
	if (request->idle == IDLE_HIDE || (request->idle == IDLE_DEFAULT && !request->name))
		groups_fold_idle(snapshot);
}

/* Returns the exit status. Clears *@go_on if there is nothing more to watch. */
static int show_once(struct show_request *request, bool *go_on)
{
	struct snapshot snapshot = { };
	struct report report = {
		.out = stdout, .snapshot = &snapshot, .source_lines = !request->no_lines,
	};
	unsigned int lacks;
	int status;

	if (selection_read(&request->selection, request->live, &snapshot, &lacks)) {
		*go_on = false;
		return EXIT_FAILURE;
	}
	*go_on &= snapshot.nr_threads || request->selection.cgroup;
	analyse(request, &snapshot);
	if (request->json)
		view_threads_json(&report);
	else
		view_threads_text(&report);
	status = selection_explain(&request->selection, lacks);
	if (!request->json)
		dso_hint_missing_symbols();
	snapshot_clear(&snapshot);
	/* Forget the files: by the next round, a path may lead to another one. */
	dso_free_all();
	return status;
}

static void begin_round(struct show_request *request)
{
	bool clears = !request->json && isatty(STDOUT_FILENO);
	time_t now = time(NULL);
	char clock[16] = "";

	strftime(clock, sizeof(clock), "%T", localtime(&now));
	if (!request->json)
		printf("%s--- %s ---\n", clears ? "\033[H\033[2J" : "", clock);
	fflush(stdout);
	if (request->after_watch)
		pr_hint("%s is taken as a process id; to repeat every %s s, write --watch=%s",
			request->after_watch, request->after_watch, request->after_watch);
	if (!clears)
		request->after_watch = NULL;
}

static int show(struct show_request *request)
{
	bool go_on = request->watch_ns;
	int status;

	if (request->live.source == ORIGIN_LBR && feature_lack(FEATURE_KERNEL)) {
		pr_err("leave out --source lbr, since %s", feature_lack(FEATURE_KERNEL));
		return EXIT_FAILURE;
	}
	for (;;) {
		if (request->watch_ns)
			begin_round(request);
		status = show_once(request, &go_on);
		if (!go_on || fflush(stdout) || ferror(stdout))
			return status;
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

static const char *parse_watch(const char *text, void *value)
{
	struct show_request *request = value;

	request->watch_ns = DEFAULT_WATCH_NS;
	request->after_watch = text ? NULL : request->argv[optind];
	return text ? option_time_above_zero(text, &request->watch_ns) : NULL;
}

/*
 * The time of "--watch TIME" arrives as an argument. It is taken out of them, unless it
 * can be a process id: then it stays one, and after_watch stays set for a hint.
 */
static void take_watch_time(struct show_request *request, int argc, char **argv)
{
	bool has_other_target = request->selection.all || request->selection.cgroup;
	const char *word = request->after_watch;
	pid_t pid;
	u64 ns;

	request->after_watch = NULL;
	if (!word || option_time_above_zero(word, &ns) || (argc - optind < 2 && !has_other_target))
		return;
	if (parse_pid(word, &pid) && !request->selection.all) {
		request->after_watch = word;
		return;
	}
	for (int i = optind; i < argc; i++) {
		if (argv[i] == word) {
			memmove(&argv[optind + 1], &argv[optind], (i - optind) * sizeof(*argv));
			optind++;
			request->watch_ns = ns;
			return;
		}
	}
}

int cmd_show(int argc, char **argv)
{
	struct show_request request = { .observe_ns = OBSERVE_UNSET, .argv = argv };
	struct selection *selection = &request.selection;
	u64 timeout_ns = 0;
	const struct cmd_option options[] = {
		{ "all", 'a', .value = &selection->all },
		{ "cgroup", 'c', &selection->cgroup, .parse = option_text },
		{ "tree", 0, .value = &selection->tree },
		{ "idle", 0, &request.idle, .parse = option_idle },
		{ "json", 'j', .value = &request.json },
		{ "source", 's', &request.live.source, .parse = parse_source },
		{ "state", 0, &request.states, .parse = option_states },
		{ "name", 'n', &request.name, .parse = option_text },
		{ "min-wait", 0, &request.min_wait_ns, .parse = option_time },
		{ "watch", 'w', &request, parse_watch, .text_is_optional = true },
		{ "observe", 0, &request.observe_ns, .parse = option_time },
		{ "timeout", 0, &timeout_ns, .parse = option_time_above_zero },
		{ "no-lines", 0, .value = &request.no_lines },
		{ "native", 0, .value = &request.live.native_only },
		{ }
	};
	int status = options_parse(argc, argv, help, options, false);

	if (status != OPTIONS_PARSED)
		return status;
	take_watch_time(&request, argc, argv);
	if (selection->all == (argv[optind] || selection->cgroup))
		return usage_error("show", "give processes (ids, names or --cgroup), or --all");
	request.live.list_tasks = !request.states && !request.name && !request.min_wait_ns;
	if (timeout_ns)
		killable_set_timeout(timeout_ns);
	status = selection_take_arguments(selection, argc, argv) ?: show(&request);
	free(selection->ids.pids);
	return status;
}
