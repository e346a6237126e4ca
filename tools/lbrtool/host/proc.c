// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "host/proc.h"
#include "util/file.h"

const char *status_field(const char *status, const char *key)
{
	size_t length = strlen(key);

	for (const char *line = status; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (!strncmp(line, key, length) && line[length] == ':' && line[length + 1] == '\t')
			return line + length + 2;
	}
	return "";
}

u64 status_switches(const char *status)
{
	return strtoull(status_field(status, "voluntary_ctxt_switches"), NULL, 10) +
	       strtoull(status_field(status, "nonvoluntary_ctxt_switches"), NULL, 10);
}

u64 stat_field(const char *stat, unsigned int index)
{
	/* The state follows the name, which may hold anything. */
	const char *at = stat ? strrchr(stat, ')') : NULL;

	for (unsigned int i = 0; at && i <= index; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

/* The last number on a line of the thread's status file, or 0. */
static pid_t read_last_id(pid_t tid, const char *key)
{
	char *status = file_read(NULL, "/proc/%d/status", tid);
	const char *ids = status_field(status, key);
	const char *tab = memrchr(ids, '\t', strcspn(ids, "\n"));
	pid_t id = (pid_t)strtol(tab ?: ids, NULL, 10);

	free(status);
	return id;
}

pid_t proc_pid_of(pid_t tid)
{
	return read_last_id(tid, "Tgid");
}

pid_t proc_inner_tid(pid_t tid)
{
	return read_last_id(tid, "NSpid") ?: tid;
}

void proc_raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}
