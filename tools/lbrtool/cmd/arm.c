// SPDX-License-Identifier: GPL-2.0
/* The commands that change what the kernel records. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "host/arming.h"
#include "host/features.h"
#include "host/proc.h"
#include "util/error.h"
#include "util/file.h"

static const char arm_help[] =
	"Usage: lbrtool arm [--mode MODE] { PID... | --all | --cgroup PATH }\n"
	"\n"
	"Has the kernel keep the branch records of these tasks and their children.\n"
	"\n"
	"  -m, --mode MODE     call-stack (default): where a task is\n"
	"                      branches: its last few taken branches\n"
	"                      bts: its last thousands, at a high cost\n"
	"  -a, --all           every user process (needs root)\n"
	"  -c, --cgroup PATH   a cgroup and those below it, with tasks that join later\n"
	"      --ring-size N   how many branches mode bts keeps\n"
	"\n"
	"Examples:\n"
	"  lbrtool arm $(pidof redis-server)\n"
	"  lbrtool arm --cgroup system.slice/nginx.service\n"
	"  lbrtool arm --all\n";

static const char disarm_help[] =
	"Usage: lbrtool disarm [--default] { PID... | --all | --cgroup PATH }\n"
	"\n"
	"Stops the recording, and frees the records.\n"
	"\n"
	"  -a, --all           turn the system-wide mode off; processes and cgroups\n"
	"                      that were armed by name stay armed\n"
	"  -c, --cgroup PATH   a cgroup and those below it\n"
	"      --default       follow the cgroup or the system again, in place of off\n"
	"\n"
	"Examples:\n"
	"  lbrtool disarm 1234\n"
	"  lbrtool disarm --all\n";

static const char freeze_help[] =
	"Usage: lbrtool freeze PID...\n"
	"       lbrtool thaw PID...\n"
	"\n"
	"Freezing keeps the records of a process's threads as they are, for 'lbrtool show'.\n"
	"The process itself runs on. Thawing resumes the recording.\n"
	"The id of a thread other than the first means that thread alone.\n"
	"\n"
	"Example:\n"
	"  lbrtool freeze 1234 && lbrtool show 1234; lbrtool thaw 1234\n";

struct arm_request {
	struct arming arming;
	const char *cgroup;
	bool all;
};

static int carry_out(const struct arm_request *request, int argc, char **argv)
{
	struct pid_list pids = { };
	bool failed = false;
	int status;

	if (request->all + !!request->cgroup + !!argv[optind] != 1)
		return usage_error(argv[0], "give process ids, --all or --cgroup, and only one");
	status = options_take_pids(argc, argv, &pids);
	if (request->all)
		failed = arm_system(&request->arming);
	if (request->cgroup)
		failed = arm_cgroup(request->cgroup, &request->arming);
	for (size_t i = 0; !status && i < pids.count; i++)
		failed |= arm_task(pids.pids[i], &request->arming) != 0;
	free(pids.pids);
	return failed ? EXIT_FAILURE : status;
}

int cmd_arm(int argc, char **argv)
{
	struct arm_request request = { .arming.mode = "call-stack" };
	const struct cmd_option options[] = {
		{ "all", 'a', .value = &request.all },
		{ "cgroup", 'c', &request.cgroup, .parse = option_text },
		{ "mode", 'm', &request.arming.mode, .parse = option_mode },
		{ "ring-size", 0, &request.arming.ring_size, .parse = option_ring_size },
		{ }
	};
	int status = options_parse(argc, argv, arm_help, options, false);

	if (status != OPTIONS_PARSED)
		return status;
	if (request.arming.ring_size && (request.cgroup || strcmp(request.arming.mode, "bts") != 0))
		return usage_error("arm", "--ring-size needs --mode bts, and process ids or --all");
	return carry_out(&request, argc, argv);
}

int cmd_disarm(int argc, char **argv)
{
	struct arm_request request = { };
	bool to_default = false;
	const struct cmd_option options[] = {
		{ "all", 'a', .value = &request.all },
		{ "cgroup", 'c', &request.cgroup, .parse = option_text },
		{ "default", 0, .value = &to_default },
		{ }
	};
	int status = options_parse(argc, argv, disarm_help, options, false);

	/* The system-wide mode has nothing above it to follow. */
	request.arming.mode = to_default && !request.all ? "default" : "off";
	return status == OPTIONS_PARSED ? carry_out(&request, argc, argv) : status;
}

static int explain(const char *verb, pid_t pid, int error)
{
	if (feature_lack(FEATURE_KERNEL))
		return pr_err("cannot %s %d: %s", verb, pid, feature_lack(FEATURE_KERNEL));
	if (error == ENOENT || error == ESRCH)
		return pr_err("cannot %s %d: there is no such process", verb, pid);
	if (error == ENODATA)
		return pr_err("cannot %s %d: it is not armed; run 'lbrtool arm --mode branches %d'",
			      verb, pid, pid);
	if (error == EACCES || error == EPERM)
		return pr_err("cannot %s %d: no ptrace access; %s", verb, pid,
			      machine_ptrace_advice(machine_get()));
	return pr_err("cannot %s %d: %s", verb, pid, strerror(error));
}

static int set_frozen(int argc, char **argv, const char *value)
{
	int status = options_parse(argc, argv, freeze_help, &(struct cmd_option){ }, false);
	struct pid_list pids = { };

	if (status != OPTIONS_PARSED)
		return status;
	if (optind == argc)
		return usage_error(argv[0], "name at least one PID");
	status = options_take_pids(argc, argv, &pids);
	for (size_t i = 0; status != EXIT_USAGE && i < pids.count; i++) {
		pid_t id = pids.pids[i];
		int error = proc_pid_of(id) == id ? file_write(value, "/proc/%d/lbr_freeze", id) :
			    file_write(value, "/proc/%d/task/%d/lbr_freeze", id, id);

		if (error && explain(argv[0], id, -error))
			status = EXIT_FAILURE;
	}
	free(pids.pids);
	return status;
}

int cmd_freeze(int argc, char **argv)
{
	return set_frozen(argc, argv, "1");
}

int cmd_thaw(int argc, char **argv)
{
	return set_frozen(argc, argv, "0");
}
