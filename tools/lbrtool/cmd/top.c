// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "cmd/top.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/number.h"

#define DEFAULT_INTERVAL_NS	(2 * NSEC_PER_SEC)
#define DEFAULT_ROWS		20
#define ROWS_UNSET		UINT64_MAX

static const char usage[] =
	"Usage: lbrtool top [OPTIONS] [ -p PID... | -a | --cgroup PATH ] [-- CMD...]\n"
	"\n"
	"Shows where threads wait now, and where they waited in the last interval. By\n"
	"default it watches every user process. The key ? lists the other keys.\n"
	"\n"
	FOLLOW_TARGET_HELP
	"  -i, --interval TIME   between two rounds (default 2s)\n"
	"  -n, --rounds N        stop after so many\n"
	"  -b, --batch           print each round as text; the default without a terminal\n"
	"  -j, --json            print each round as a line of JSON\n"
	"      --top N           rows that a round prints (default 20, in JSON all; 0: all)\n"
	"  -g, --group KIND      path (the default), process, cgroup or object\n"
	"      --sort KEY        time (the default), blocks, waiting or longest\n"
	"      --filter TEXT     only rows with this in a name or a function\n"
	"      --idle show|hide  threads that wait for work (default hide)\n"
	"      --state LETTERS   only S (sleeping), D (uninterruptible), R (preempted), ...\n"
	"      --min-time TIME   only blocks that last this long\n"
	"      --wakers          also find who woke each thread, for the stack's page\n"
	"      --native          leave out the frames of Python, Java and Node\n"
	"      --source SOURCE   lbr, bpf, or auto (the default): the first that works\n"
	"\n"
	"Examples:\n"
	"  lbrtool top\n"
	"  lbrtool top --tree -p postgres --group process\n"
	"  lbrtool top --json -n 1 | jq '.rows[0].frames[].function'\n";

static const char *parse_count(const char *text, void *count)
{
	return parse_number(text, UINT32_MAX, count) ? NULL : "give a number";
}

static const char *parse_rounds(const char *text, void *count)
{
	return parse_count(text, count) ?: *(u64 *)count ? NULL : "give a number above zero";
}

static bool find_word(const char *text, const char * const *words, size_t count, void *index)
{
	for (unsigned int i = 0; i < count; i++) {
		if (!strcmp(text, words[i])) {
			*(unsigned int *)index = i;
			return true;
		}
	}
	return false;
}

static const char *parse_grouping(const char *text, void *grouping)
{
	return find_word(text, grouping_names, NR_GROUPINGS, grouping) ? NULL :
	       "give path, process, cgroup or object";
}

static const char *parse_order(const char *text, void *order)
{
	return find_word(text, row_order_names, NR_ORDERS, order) ? NULL :
	       "give time, blocks, waiting or longest";
}

static int run_batch(struct top *top, bool json, u64 nr_rows)
{
	if (follow_prepare(&top->follow, &top->child, true) || top_start(top))
		return -1;
	while (!top_is_over(top)) {
		int round_is_due = top_collect(top);

		if (round_is_due < 0)
			return -1;
		if (!round_is_due)
			continue;
		top_end_round(top, true);
		if (json)
			view_top_json(stdout, &top->view, nr_rows == ROWS_UNSET ? 0 : nr_rows);
		else
			view_top_text(stdout, &top->view,
				      nr_rows == ROWS_UNSET ? DEFAULT_ROWS : nr_rows);
		/* main() tells a reader that has left from an error. */
		if (fflush(stdout))
			break;
	}
	return 0;
}

int cmd_top(int argc, char **argv)
{
	struct top top = { .interval_ns = DEFAULT_INTERVAL_NS };
	bool batch = !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO), json = false;
	struct follow_request *follow = &top.follow;
	enum idle_choice idle = IDLE_HIDE;
	u64 nr_rows = ROWS_UNSET;
	const struct cmd_option options[] = {
		{ "interval", 'i', &top.interval_ns, .parse = option_time_above_zero },
		{ "rounds", 'n', &top.nr_rounds, .parse = parse_rounds },
		{ "batch", 'b', .value = &batch },
		{ "json", 'j', .value = &json },
		{ "top", 0, &nr_rows, .parse = parse_count },
		{ "group", 'g', &top.view.choice.grouping, .parse = parse_grouping },
		{ "sort", 0, &top.view.choice.order, .parse = parse_order },
		{ "filter", 0, &top.view.choice.filter, .parse = option_name },
		{ "idle", 0, &idle, .parse = option_idle },
		{ }
	};
	int status = follow_parse(follow, argc, argv, usage, options), error;

	top.view.choice.with_idle = idle == IDLE_SHOW;
	/* show and why take a process here, so do not run its name as a command. */
	if (follow->command && strcmp(follow->command[-1], "--") != 0)
		status = usage_error("top", "give -p before a process, or -- before a command");
	if (status == OPTIONS_PARSED)
		status = follow_check(follow) ?: OPTIONS_PARSED;
	if (status == OPTIONS_PARSED) {
		error = follow_find_target(follow) ?:
			batch || json ? run_batch(&top, json, nr_rows) : top_run_interactive(&top);
		status = error ? EXIT_FAILURE : EXIT_SUCCESS;
		top_stop(&top);
	}
	follow_release(follow);
	return status;
}
