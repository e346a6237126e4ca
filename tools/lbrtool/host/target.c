// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/target.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"

void pid_list_add(struct pid_list *list, pid_t pid)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->pids[i] == pid)
			return;
	list->pids = array_grow(list->pids, list->count, sizeof(*list->pids));
	list->pids[list->count++] = pid;
}

/* 0 if it has ended, even if it is not yet reaped. */
static pid_t living_process_of(pid_t id)
{
	size_t size;
	char *status = file_read(&size, "/proc/%d/status", id);
	pid_t pid = 0;

	if (status && (*status_field(status, "State") != 'Z' ||
		       strtol(status_field(status, "Threads"), NULL, 10) > 1))
		pid = (pid_t)strtol(status_field(status, "Tgid"), NULL, 10);
	free(status);
	return pid;
}

pid_t target_process_of(pid_t id)
{
	return living_process_of(id) ?: pr_err("there is no process %d", id);
}

bool target_is_alive(const struct collector_options *target)
{
	if (target->target != TARGET_PROCESSES)
		return true;
	for (size_t i = 0; i < target->nr_pids; i++)
		if (living_process_of(target->pids[i]))
			return true;
	return false;
}

static int open_if_cgroup(const char *prefix, const char *path)
{
	char *whole = xasprintf("%s%s", prefix, path);
	int fd = open(whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;

	free(whole);
	if (fd < 0 || (!fstatfs(fd, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC))
		return fd;
	close(fd);
	return -1;
}

int target_open_cgroup(const char *path)
{
	int fd = open_if_cgroup("", path);

	if (fd < 0)
		fd = open_if_cgroup("/sys/fs/cgroup/", path);
	if (fd < 0)
		pr_err("%s is not a cgroup v2 directory; /proc/PID/cgroup names that of a process",
		       path);
	return fd;
}

static void list_cgroup(struct pid_list *list, int fd)
{
	size_t size;
	char *text = file_read(&size, "/proc/self/fd/%d/cgroup.procs", fd), *at = text;
	DIR *directory = fdopendir(openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	const struct dirent *entry;

	while (at && *at) {
		pid_t pid = (pid_t)strtol(at, &at, 10);

		if (pid > 0)
			pid_list_add(list, pid);
		at += *at != '\0';
	}
	free(text);

	while (directory && (entry = readdir(directory))) {
		int child;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		child = openat(fd, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (child >= 0) {
			list_cgroup(list, child);
			close(child);
		}
	}
	if (directory)
		closedir(directory);
}

static void list_user_processes(struct pid_list *list)
{
	ssize_t count = file_list_ids(&list->pids, "/proc");

	for (ssize_t i = 0; i < count; i++) {
		size_t size;
		char *status = file_read(&size, "/proc/%d/status", list->pids[i]);

		/* The kernel's threads have no memory. Nor has a first thread that has exited. */
		if (*status_field(status, "VmSize") ||
		    strtol(status_field(status, "Threads"), NULL, 10) > 1)
			list->pids[list->count++] = list->pids[i];
		free(status);
	}
}

struct pid_list target_processes(const struct collector_options *target)
{
	struct pid_list list = {};

	if (target->target == TARGET_ALL)
		list_user_processes(&list);
	else if (target->target == TARGET_CGROUP)
		list_cgroup(&list, target->cgroup_fd);
	else
		for (size_t i = 0; i < target->nr_pids; i++)
			pid_list_add(&list, target->pids[i]);
	return list;
}
