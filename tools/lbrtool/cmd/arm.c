// SPDX-License-Identifier: GPL-2.0
/* lbrtool arm and lbrtool disarm */
#include <stdio.h>
#include <string.h>

#include "cmd/commands.h"
#include "host/arming.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/options.h"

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

enum {
	OPTION_RING_SIZE = 256,
	OPTION_DEFAULT,
};

struct request {
	struct arming arming;
	const char *cgroup;
	bool all;
};

static int carry_out(const char *command, const struct request *request, int nr_ids, char **ids)
{
	int status = EXIT_SUCCESS;
	pid_t pid;

	if (request->all + !!request->cgroup + !!nr_ids != 1)
		return usage_error(command, "give process ids, --all or --cgroup, and only one");
	for (int i = 0; i < nr_ids; i++)
		if (!parse_pid(ids[i], &pid))
			return usage_error(command, "'%s' is not a process id", ids[i]);

	if (request->all && arm_system(&request->arming))
		status = EXIT_FAILURE;
	if (request->cgroup && arm_cgroup(request->cgroup, &request->arming))
		status = EXIT_FAILURE;
	for (int i = 0; i < nr_ids; i++)
		if (parse_pid(ids[i], &pid) && arm_task(pid, &request->arming))
			status = EXIT_FAILURE;
	return status;
}

/* Returns -1 to go on, else the exit status. */
static int parse(int argc, char **argv, const char *letters, const struct option *options,
		 const char *help, struct request *request)
{
	int option;
	u64 number;

	while ((option = getopt_long(argc, argv, letters, options, NULL)) != -1) {
		switch (option) {
		case 'a':
			request->all = true;
			break;
		case 'c':
			request->cgroup = optarg;
			break;
		case 'm':
			if (!is_arming_mode(optarg))
				return usage_error(argv[0], "unknown mode '%s'", optarg);
			request->arming.mode = optarg;
			break;
		case OPTION_RING_SIZE:
			if (!parse_number(optarg, UINT64_MAX, &number))
				return usage_error(argv[0], "'%s' is not a ring size", optarg);
			request->arming.ring_size = optarg;
			break;
		case OPTION_DEFAULT:
			request->arming.mode = "default";
			break;
		case 'h':
			fputs(help, stdout);
			return EXIT_SUCCESS;
		default:
			return option_error(argv[0], option, argv);
		}
	}
	return -1;
}

int cmd_arm(int argc, char **argv)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "cgroup", required_argument, NULL, 'c' },
		{ "mode", required_argument, NULL, 'm' },
		{ "ring-size", required_argument, NULL, OPTION_RING_SIZE },
		{ "help", no_argument, NULL, 'h' },
		{ }
	};
	struct request request = { .arming.mode = "call-stack" };
	int status = parse(argc, argv, ":ac:m:h", options, arm_help, &request);

	if (status >= 0)
		return status;
	if (request.arming.ring_size && (request.cgroup || strcmp(request.arming.mode, "bts") != 0))
		return usage_error("arm", "--ring-size needs --mode bts, and process ids or --all");
	return carry_out("arm", &request, argc - optind, argv + optind);
}

int cmd_disarm(int argc, char **argv)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "cgroup", required_argument, NULL, 'c' },
		{ "default", no_argument, NULL, OPTION_DEFAULT },
		{ "help", no_argument, NULL, 'h' },
		{ }
	};
	struct request request = { .arming.mode = "off" };
	int status = parse(argc, argv, ":ac:h", options, disarm_help, &request);

	if (status >= 0)
		return status;
	/* The system has nothing to follow. */
	if (request.all)
		request.arming.mode = "off";
	return carry_out("disarm", &request, argc - optind, argv + optind);
}
