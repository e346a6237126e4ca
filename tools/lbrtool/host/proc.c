// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "host/proc.h"
#include "util/alloc.h"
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

size_t proc_pid_level(pid_t tid)
{
	char *status = file_read(NULL, "/proc/%d/status", tid);
	size_t level = 0;

	for (const char *at = status_field(status, "NSpid"); *at && *at != '\n'; at++)
		level += *at == '\t';
	free(status);
	return level;
}

pid_t proc_id_at_level(pid_t tid, size_t level)
{
	char *status = file_read(NULL, "/proc/%d/status", tid);
	char *at = (char *)status_field(status, "NSpid");
	pid_t id = 0;

	for (size_t i = 0; i <= level; i++)
		id = *at == '\n' ? 0 : (pid_t)strtol(at, &at, 10);
	free(status);
	return id;
}

pid_t proc_parent(pid_t pid)
{
	return read_last_id(pid, "PPid");
}

pid_t proc_tracer(pid_t tid)
{
	pid_t tracer = read_last_id(tid, "TracerPid");

	return tracer ? proc_pid_of(tracer) : 0;
}

u64 proc_caught_signals(pid_t tid)
{
	char *status = file_read(NULL, "/proc/%d/status", tid);
	u64 mask = strtoull(status_field(status, "SigCgt"), NULL, 16);

	free(status);
	return mask;
}

u64 proc_namespace(pid_t tid, const char *kind)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", tid, kind);
	return stat(path, &status) ? 0 : status.st_ino;
}

/* Each line is "NUMBER:CONTROLLER:PATH". */
char *proc_cgroup(pid_t tid, const char *controller)
{
	char *text = file_read(NULL, "/proc/%d/cgroup", tid), *rest = text, *line, *path = NULL;

	while (!path && (line = strsep(&rest, "\n"))) {
		const char *name;

		strsep(&line, ":");
		name = strsep(&line, ":");
		if (line && !strcmp(name, controller))
			path = xstrdup(line);
	}
	free(text);
	return path;
}

void proc_raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}
