// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/commands.h"
#include "host/proc.h"
#include "util/error.h"
#include "util/file.h"
#include "util/options.h"

static const char usage[] =
	"Usage: lbrtool freeze PID...\n"
	"       lbrtool thaw PID...\n"
	"\n"
	"Freezing keeps the records of a process's threads as they are, for 'lbrtool show'.\n"
	"The process itself runs on. Thawing resumes the recording.\n"
	"\n"
	"Example:\n"
	"  lbrtool freeze 1234 && lbrtool show 1234; lbrtool thaw 1234\n";

static int explain(const char *verb, pid_t pid, int error)
{
	if (!proc_has_lbr_stack())
		return pr_err("cannot %s %d: this kernel lacks CONFIG_LBR_STACK; %s", verb, pid,
			      "see 'lbrtool status'");
	if (error == ENOENT || error == ESRCH)
		return pr_err("cannot %s %d: there is no such process", verb, pid);
	if (error == ENODATA)
		return pr_err("cannot %s %d: it is not armed; run 'lbrtool arm --mode branches %d'",
			      verb, pid, pid);
	if (error == EACCES || error == EPERM)
		return pr_err("cannot %s %d: that needs the right to ptrace it; run as root", verb,
			      pid);
	return pr_err("cannot %s %d: %s", verb, pid, strerror(error));
}

static int set_frozen(int argc, char **argv, const char *value)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { } };
	int option = getopt_long(argc, argv, ":h", options, NULL), status = EXIT_SUCCESS;
	pid_t pid;

	if (option == 'h') {
		fputs(usage, stdout);
		return EXIT_SUCCESS;
	}
	if (option != -1)
		return option_error(argv[0], option, argv);
	if (optind == argc)
		return usage_error(argv[0], "name at least one PID");
	for (int i = optind; i < argc; i++)
		if (!parse_pid(argv[i], &pid))
			return usage_error(argv[0], "'%s' is not a PID", argv[i]);

	for (int i = optind; i < argc && parse_pid(argv[i], &pid); i++) {
		int error = file_write(value, "/proc/%d/lbr_freeze", pid);

		if (error && explain(argv[0], pid, -error))
			status = EXIT_FAILURE;
	}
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
