// SPDX-License-Identifier: GPL-2.0
/* lbrtool show */
#include <fnmatch.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "host/killable.h"
#include "host/machine.h"
#include "host/proc.h"
#include "source/live/live.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/options.h"
#include "view/threads.h"

#define DEFAULT_OBSERVE_NS	(300 * NSEC_PER_MSEC)
#define DEFAULT_WATCH_NS	(2 * NSEC_PER_SEC)
#define STATE_LETTERS		"RSDTtZXIP"

static const char help[] =
	"Usage: lbrtool show [OPTIONS] { PID... | --all }\n"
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
	"\n"
	"TIME is in seconds, or ends in us, ms, s, m or h.\n"
	"\n"
	"Examples:\n"
	"  lbrtool show $(pidof nginx)\n"
	"  lbrtool show --all --state D --min-wait 5s\n"
	"  lbrtool show --json 1234 | jq -r '.threads[].frames[0].function'\n";

enum {
	OPTION_STATE = 256,
	OPTION_MIN_WAIT,
	OPTION_OBSERVE,
	OPTION_TIMEOUT,
	OPTION_NO_LINES,
};

struct request {
	struct live_options live;
	pid_t *pids;
	size_t nr_pids;
	bool all, json, no_lines;
	const char *states;
	const char *name;
	u64 min_wait_ns;
	u64 watch_ns;
};

static bool is_wanted(const struct request *request, const struct record *record)
{
	return (!request->states || strchr(request->states, record->state)) &&
	       (!request->name || !strcmp(request->name, record->comm) ||
		!fnmatch(request->name, record->comm, 0)) &&
	       record->blocked_ns >= request->min_wait_ns;
}

static void filter(const struct request *request, struct snapshot *snapshot)
{
	size_t kept = 0, untimed = 0;

	for (size_t i = 0; i < snapshot->nr_records; i++) {
		struct record *record = &snapshot->records[i];

		untimed += !record->blocked_ns && strchr("SD", record->state);
		if (is_wanted(request, record))
			snapshot->records[kept++] = *record;
		else
			record_clear(record);
	}
	if (request->min_wait_ns && untimed)
		pr_warn("--min-wait left out %zu threads whose wait has no known length", untimed);
	if (snapshot->nr_records && !kept && !request->json)
		pr_hint("none of the %zu threads passed the filters", snapshot->nr_records);
	snapshot->nr_records = kept;
}

static void explain_lacks(const struct request *request, unsigned int lacks)
{
	struct machine machine;

	if (lacks & LIVE_NO_PTRACE) {
		machine_read(&machine);
		pr_hint("user stacks need ptrace access: %s", machine_ptrace_advice(&machine));
		machine_clear(&machine);
	} else if (lacks & LIVE_NO_KERNEL_STACK) {
		pr_hint("kernel stacks need root (CAP_SYS_ADMIN); only wchan is shown");
	}
	if (lacks & LIVE_NOT_ARMED)
		pr_hint("source lbr needs 'lbrtool arm' first; without --source, none is needed");
	if (!request->json)
		dso_hint_missing_symbols();
}

/* Returns the exit status, or -1 if none of the processes exists. */
static int show_once(const struct request *request, unsigned int *explained)
{
	unsigned int failures = LIVE_NO_PROCESS | LIVE_NO_PTRACE | LIVE_NOT_ARMED, lacks;
	struct snapshot snapshot = { };
	struct threads_view view;
	bool found;

	live_snapshot(&request->live, request->pids, request->nr_pids, &snapshot);
	found = snapshot.nr_records;
	lacks = snapshot.lacks;
	filter(request, &snapshot);
	view = (struct threads_view){ snapshot.records, snapshot.nr_records, !request->no_lines };
	if (request->json && (found || request->all))
		view_threads_json(stdout, &view);
	else if (!request->json)
		view_threads_text(stdout, &view);
	explain_lacks(request, lacks & ~*explained);
	*explained |= lacks;
	snapshot_clear(&snapshot);
	/* By the next round, a path may lead to another file. */
	dso_free_all();
	if (request->all)
		return EXIT_SUCCESS;
	if (!found)
		return -1;
	return lacks & failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void begin_round(const struct request *request)
{
	time_t now = time(NULL);
	char clock[16] = "";

	if (request->json)
		return;
	strftime(clock, sizeof(clock), "%T", localtime(&now));
	printf("%s--- %s ---\n", isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "", clock);
}

static int show(const struct request *request)
{
	unsigned int explained = 0;
	int status;

	if (request->live.source == ORIGIN_LBR && !proc_has_lbr_stack()) {
		pr_err("source lbr needs a kernel with CONFIG_LBR_STACK; leave out --source");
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

static bool parse_source(const char *word, enum origin *source)
{
	if (!strcmp(word, origin_name(ORIGIN_LBR)))
		*source = ORIGIN_LBR;
	else if (!strcmp(word, origin_name(ORIGIN_UNWIND)))
		*source = ORIGIN_UNWIND;
	else
		*source = ORIGIN_NONE;
	return *source || !strcmp(word, "auto");
}

static bool parse_value(int option, const char *value, struct request *request)
{
	u64 timeout_ns;

	switch (option) {
	case 's':
		return parse_source(value, &request->live.source);
	case 'w':
		request->watch_ns = DEFAULT_WATCH_NS;
		return !value || (duration_parse(value, &request->watch_ns) && request->watch_ns);
	case OPTION_STATE:
		request->states = value;
		return *value && !value[strspn(value, STATE_LETTERS ",")];
	case OPTION_MIN_WAIT:
		return duration_parse(value, &request->min_wait_ns);
	case OPTION_OBSERVE:
		return duration_parse(value, &request->live.observe_ns);
	default:
		if (!duration_parse(value, &timeout_ns) || !timeout_ns)
			return false;
		killable_set_timeout(timeout_ns);
		return true;
	}
}

static const struct option options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "json", no_argument, NULL, 'j' },
	{ "source", required_argument, NULL, 's' },
	{ "state", required_argument, NULL, OPTION_STATE },
	{ "name", required_argument, NULL, 'n' },
	{ "min-wait", required_argument, NULL, OPTION_MIN_WAIT },
	{ "watch", optional_argument, NULL, 'w' },
	{ "observe", required_argument, NULL, OPTION_OBSERVE },
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT },
	{ "no-lines", no_argument, NULL, OPTION_NO_LINES },
	{ "help", no_argument, NULL, 'h' },
	{ }
};

static int bad_value(int option, const char *value)
{
	const struct option *known = options;

	if (option == 's')
		return usage_error("show", "--source is auto, lbr or unwind (bpf is for record)");
	if (option == OPTION_STATE)
		return usage_error("show", "--state takes letters from " STATE_LETTERS ", not '%s'",
				   value);
	while (known->val != option)
		known++;
	return usage_error("show", "--%s takes a time such as 1.5 or 200ms, not '%s'", known->name,
			   value);
}

static int parse_pids(int nr, char **words, struct request *request)
{
	if (request->all == !!nr)
		return usage_error("show", "give either process ids or --all");
	for (int i = 0; i < nr; i++) {
		size_t known = 0;
		pid_t pid;

		if (!parse_pid(words[i], &pid))
			return usage_error("show", "'%s' is not a process id", words[i]);
		while (known < request->nr_pids && request->pids[known] != pid)
			known++;
		if (known < request->nr_pids)
			continue;
		request->pids = array_grow(request->pids, request->nr_pids, sizeof(pid));
		request->pids[request->nr_pids++] = pid;
	}
	return 0;
}

int cmd_show(int argc, char **argv)
{
	struct request request = {
		.live = { .describe_waits = true, .observe_ns = DEFAULT_OBSERVE_NS },
	};
	int option, status;

	while ((option = getopt_long(argc, argv, ":ajs:n:w::h", options, NULL)) != -1) {
		switch (option) {
		case 'a':
			request.all = true;
			break;
		case 'j':
			request.json = true;
			break;
		case 'n':
			request.name = optarg;
			break;
		case OPTION_NO_LINES:
			request.no_lines = true;
			break;
		case 'h':
			fputs(help, stdout);
			return EXIT_SUCCESS;
		case ':':
		case '?':
			return option_error("show", option, argv);
		default:
			if (!parse_value(option, optarg, &request))
				return bad_value(option, optarg);
		}
	}
	status = parse_pids(argc - optind, argv + optind, &request) ?: show(&request);
	free(request.pids);
	return status;
}
