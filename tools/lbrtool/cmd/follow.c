// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cmd/follow.h"
#include "host/proc.h"
#include "util/error.h"

atomic_bool follow_must_stop;

static const char *parse_pids(const char *text, void *value)
{
	struct follow_request *request = value;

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

int follow_parse(struct follow_request *request, int argc, char **argv, const char *help,
		 const struct cmd_option *own)
{
	struct cmd_option options[MAX_OPTIONS + 1] = {
		{ "pid", 'p', request, .parse = parse_pids },
		{ "tree", 0, .value = &request->tree },
		{ "all", 'a', .value = &request->all },
		{ "cgroup", 'c', &request->cgroup, .parse = option_text },
		{ "wakers", 0, .value = &request->collect.wakers },
		{ "native", 0, .value = &request->collect.native_only },
		{ "state", 0, &request->collect.wait_kinds, .parse = option_wait_kinds },
		{ "min-time", 0, &request->collect.min_ns, .parse = option_time },
		{ "source", 0, &request->source, .parse = parse_source },
	};
	int status;

	for (size_t i = 0; i < MAX_OPTIONS && own->name; i++)
		if (!options[i].name)
			options[i] = *own++;
	request->argv = argv;
	request->collect.wait_kinds = ALL_WAIT_KINDS;
	status = options_parse(argc, argv, help, options, true);
	if (status == OPTIONS_PARSED && optind < argc)
		request->command = argv + optind;
	return status;
}

int follow_check(const struct follow_request *request)
{
	if (!!request->ids.count + request->all + !!request->cgroup > 1)
		return usage_error(*request->argv, "give only one of -p, -a and --cgroup");
	if (request->tree && !request->ids.count)
		return usage_error(*request->argv, "--tree needs -p PID");
	return 0;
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

static int find_processes(struct follow_request *request)
{
	struct pid_list *processes = &request->collect.target.processes;

	for (size_t i = 0; i < request->ids.count; i++) {
		pid_t id = request->ids.pids[i], pid = target_process_of(id);

		if (pid < 0)
			return -1;
		if (pid != id)
			pr_hint("%d is a thread, so all of process %d is recorded; %s %d' picks it",
				id, pid, "'report --pid", id);
		pid_list_add(processes, pid);
	}
	consider_descendants(processes, request->tree);
	return 0;
}

int follow_find_target(struct follow_request *request)
{
	struct target *target = &request->collect.target;

	if (request->ids.count) {
		target->kind = TARGET_PROCESSES;
		return find_processes(request);
	}
	if (!request->cgroup) {
		target->kind = request->command && !request->all ? TARGET_COMMAND : TARGET_ALL;
		return 0;
	}
	target->kind = TARGET_CGROUP;
	target->cgroup_fd = target_open_cgroup(request->cgroup);
	if (target->cgroup_fd < 0)
		return -1;
	/* Only the root lacks this file. A path that ends in an unset variable leads there. */
	if (faccessat(target->cgroup_fd, "cgroup.type", F_OK, 0))
		pr_warn("'%s' is the root cgroup, so the whole machine is recorded",
			request->cgroup);
	return 0;
}

static void note_signal(int number)
{
	if (number != SIGCHLD)
		follow_must_stop = true;
}

int follow_prepare(struct follow_request *request, struct child *child, bool stdout_to_stderr)
{
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	/* Fork first, so that the command inherits our signals and limits unchanged. */
	if (request->command && child_prepare(child, request->command, stdout_to_stderr))
		return -1;
	if (request->collect.target.kind == TARGET_COMMAND)
		pid_list_add(&request->collect.target.processes, child->pid);

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGCHLD, &action, NULL);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	/* Ignored, so that a closed pipe or a size limit comes as an error of write(). */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	proc_raise_file_limit();
	return 0;
}

void follow_release(struct follow_request *request)
{
	struct target *target = &request->collect.target;

	if (target->kind == TARGET_CGROUP && target->cgroup_fd >= 0)
		close(target->cgroup_fd);
	free(target->processes.pids);
	free(request->ids.pids);
}
