// SPDX-License-Identifier: GPL-2.0
/* The "START SIZE name" lines that a JIT compiler writes to /tmp/perf-PID.map. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "host/killable.h"
#include "host/proc.h"
#include "symbols/internal.h"
#include "util/error.h"
#include "util/file.h"

#define JIT_MAP_MAX_SIZE (1024L << 20)
#define STAT_START_TIME	19
#define CLOCK_SLACK_SECONDS 2

/* Seconds since the start of the process whose stat file is named; that file waits for exec. */
static int process_age_job(void *path)
{
	char *text = file_read(NULL, "%s", (char *)path);
	struct timespec now;
	long age = -1;

	if (text && !clock_gettime(CLOCK_BOOTTIME, &now))
		age = now.tv_sec - (long)stat_field(text, STAT_START_TIME) / sysconf(_SC_CLK_TCK);
	free(text);
	return (int)age;
}

/* Old maps stay in /tmp, and a container reuses the same pid at each start. */
static bool is_from_earlier_process(const struct stat *map, pid_t pid)
{
	int age;

	snprintf(killable_buffer(), PATH_MAX, "/proc/%d/stat", pid);
	age = killable_run(process_age_job);
	if (age < 0 || time(NULL) - map->st_mtime <= age + CLOCK_SLACK_SECONDS)
		return false;
	pr_warn("the JIT map of process %d is older than the process, so it gives no names", pid);
	return true;
}

static char *read_map(const struct dso *dso)
{
	struct stat process, map;
	char path[64], *text = NULL;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d", dso->id.pid);
	if (stat(path, &process)) {
		process.st_uid = geteuid();
		snprintf(path, sizeof(path), "%s", dso->id.path);
	} else {
		/* The process names the file by the pid that it has in its own namespace. */
		snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%d.map", dso->id.pid,
			 proc_inner_tid(proc_pid_of(dso->id.pid)));
	}
	fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	/* Anyone can write to /tmp: believe only the process's own user, and root. */
	if (!fstat(fd, &map) && S_ISREG(map.st_mode) && map.st_size <= JIT_MAP_MAX_SIZE &&
	    (map.st_uid == process.st_uid || !map.st_uid) &&
	    !is_from_earlier_process(&map, proc_pid_of(dso->id.pid)))
		text = file_read(NULL, "/proc/self/fd/%d", fd);
	close(fd);
	return text;
}

void symtab_add_jit(struct dso *dso)
{
	unsigned int rank = UINT_MAX;
	char *rest, *line;

	dso->jit_text = read_map(dso);
	rest = dso->jit_text;
	while ((line = strsep(&rest, "\r\n"))) {
		u64 start = strtoull(line, &line, 16);
		u64 size = strtoull(line, &line, 16);
		const char *name = line + strspn(line, " \t");

		/* Code that was compiled later has replaced what was at its address. */
		if (size && name != line && *name)
			symtab_add(&dso->symtab, name, start, size)->rank = rank--;
	}
}
