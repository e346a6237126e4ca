// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "host/arming.h"
#include "host/features.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"
#include "view/view.h"

static const char help[] = "Usage: lbrtool status [--json]\n"
	"\n"
	"Says what this machine can do, what is armed, and how to get what is missing.\n"
	"\n"
	"  -j, --json   print JSON\n"
	"\n"
	"Example:\n"
	"  lbrtool status --json | jq '.checks[] | select(.ok | not)'\n";

static size_t find_armed(struct armed_process **armed)
{
	pid_t *pids = NULL;
	ssize_t nr_pids = feature_lack(FEATURE_KERNEL) ? 0 : file_list_ids(&pids, "/proc");
	size_t nr = 0;

	for (ssize_t i = 0; i < nr_pids; i++) {
		char *mode = pids[i] == getpid() ? NULL : thread_armed_mode(pids[i], pids[i]);

		if (!mode)
			continue;
		*array_add(*armed, nr) = (struct armed_process){
			pids[i], file_read_line("/proc/%d/comm", pids[i]) ?: xstrdup(""), mode,
		};
	}
	free(pids);
	return nr;
}

int cmd_status(int argc, char **argv)
{
	bool json = false;
	const struct cmd_option options[] = { { "json", 'j', .value = &json }, { } };
	int status = options_parse(argc, argv, help, options, false);
	struct armed_process *armed = NULL;
	size_t nr_armed;

	if (status != OPTIONS_PARSED)
		return status;
	if (optind < argc)
		return usage_error("status", "unexpected argument '%s'", argv[optind]);
	nr_armed = find_armed(&armed);
	(json ? view_status_json : view_status_text)(stdout, armed, nr_armed);
	while (nr_armed--) {
		free(armed[nr_armed].comm);
		free(armed[nr_armed].mode);
	}
	free(armed);
	return EXIT_SUCCESS;
}
