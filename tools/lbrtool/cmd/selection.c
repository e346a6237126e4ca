// SPDX-License-Identifier: GPL-2.0
#include "cmd/options.h"
#include "cmd/selection.h"
#include "host/features.h"
#include "host/proc.h"
#include "util/error.h"

int selection_take_arguments(struct selection *selection, int argc, char **argv)
{
	struct pid_list given = { };
	size_t missing = 0;
	int status = options_take_processes(argc, argv, &selection->ids);

	if (status)
		return status;
	for (int i = optind; i < argc; i++)
		pid_list_parse(&given, argv[i]);
	for (size_t i = 0; i < given.count; i++) {
		if (proc_pid_of(given.pids[i]))
			continue;
		pr_err("no such process: %d", given.pids[i]);
		missing++;
	}
	free(given.pids);
	selection->lacks_one = missing;
	return missing && missing == selection->ids.count && !selection->cgroup ? EXIT_FAILURE : 0;
}

int selection_read(const struct selection *selection, struct live_options options,
		   struct snapshot *snapshot, unsigned int *lacks)
{
	struct pid_list ids = { };
	int error = selection->cgroup ? pid_list_add_cgroup(&ids, selection->cgroup) : 0;

	for (size_t i = 0; i < selection->ids.count; i++)
		pid_list_add(&ids, selection->ids.pids[i]);
	if (selection->tree)
		pid_list_add_descendants(&ids);
	options.describe_waits = true;
	options.may_have_ended = true;
	*lacks = 0;
	if (!error && (selection->all || ids.count))
		*lacks = live_snapshot(&options, selection->all ? NULL : ids.pids, ids.count,
				       snapshot);
	if (!error && !selection->all && !snapshot->nr_threads)
		pr_hint("%s", selection->cgroup ? "the cgroup has no process" :
			"the process has ended");
	free(ids.pids);
	return error;
}

int selection_explain(struct selection *selection, unsigned int lacks)
{
	unsigned int fresh = lacks & ~selection->explained;

	selection->explained |= lacks;
	if (fresh & (LIVE_NO_PTRACE | LIVE_HOLDER_DENIED))
		pr_hint("user stacks need ptrace access: %s", machine_ptrace_advice(machine_get()));
	else if (fresh & LIVE_NO_KERNEL_STACK)
		pr_hint("%s", feature_lack(FEATURE_KERNEL_STACKS) ?:
			"kernel stacks need CAP_SYS_ADMIN of the host; show falls back on wchan");
	if (fresh & LIVE_NOT_ARMED)
		pr_hint("source lbr needs 'lbrtool arm' first; without --source, none is needed");
	if (selection->all)
		return EXIT_SUCCESS;
	return selection->lacks_one || (lacks & (LIVE_NO_PTRACE | LIVE_NOT_ARMED)) ? EXIT_FAILURE :
										     EXIT_SUCCESS;
}
