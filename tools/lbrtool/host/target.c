// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/target.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"
#include "util/hashmap.h"
#include "util/number.h"

#define PID_SEPARATORS	", \t\r\n"
/* The kernel cuts a process's name to this length. */
#define COMM_LENGTH	15
#define DELETED_SUFFIX	" (deleted)"

void pid_list_add(struct pid_list *list, pid_t pid)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->pids[i] == pid)
			return;
	*array_add(list->pids, list->count) = pid;
}

bool pid_list_parse(struct pid_list *list, const char *text)
{
	char *copy = xstrdup(text), *rest, *word = strtok_r(copy, PID_SEPARATORS, &rest);
	size_t count = list->count;
	bool valid = word;
	pid_t pid;

	for (; valid && word; word = strtok_r(NULL, PID_SEPARATORS, &rest)) {
		valid = parse_pid(word, &pid);
		if (valid)
			pid_list_add(list, pid);
	}
	free(copy);
	if (!valid)
		list->count = count;
	return valid;
}

/* The process of @id; or 0 if that process has ended, even if it is not yet reaped. */
static pid_t living_process_of(pid_t id)
{
	char *status = file_read(NULL, "/proc/%d/status", id);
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

static bool runs_program(pid_t pid, const char *name)
{
	char link[32], path[PATH_MAX] = "";
	const char *file;

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	if (readlink(link, path, sizeof(path) - 1) <= 0)
		return false;
	file = strchr(name, '/') ? path : basename(path);
	if (strncmp(file, name, strlen(name)) != 0)
		return false;
	return !file[strlen(name)] || !strcmp(file + strlen(name), DELETED_SUFFIX);
}

/* The command line is left unread, because reading it waits for the process's memory. */
static bool has_name(pid_t pid, const char *name)
{
	char *comm = file_read_line("/proc/%d/comm", pid);
	bool same = comm && (strlen(comm) == COMM_LENGTH ? !strncmp(comm, name, COMM_LENGTH) :
							   !strcmp(comm, name));

	free(comm);
	return same || runs_program(pid, name);
}

size_t pid_list_add_named(struct pid_list *list, const char *name)
{
	pid_t *pids;
	ssize_t count = file_list_ids(&pids, "/proc");
	size_t found = 0;

	for (ssize_t i = 0; i < count; i++) {
		if (pids[i] == getpid() || !has_name(pids[i], name) || !living_process_of(pids[i]))
			continue;
		pid_list_add(list, pids[i]);
		found++;
	}
	free(pids);
	return found;
}

/* Fills @children with a struct pid_list for each pid that is a parent. */
static void find_children(struct hashmap *children)
{
	pid_t *pids;
	ssize_t count = file_list_ids(&pids, "/proc");

	for (ssize_t i = 0; i < count; i++) {
		char *stat = file_read(NULL, "/proc/%d/stat", pids[i]);
		pid_t parent = (pid_t)stat_field(stat, 1);
		struct hashmap_entry *entry = hashmap_insert(children, &parent, sizeof(parent));
		struct pid_list *list = entry->value ?: xcalloc(1, sizeof(*list));

		entry->value = list;
		*array_add(list->pids, list->count) = pids[i];
		free(stat);
	}
	free(pids);
}

static void free_pid_list(void *value)
{
	struct pid_list *list = value;

	free(list->pids);
	free(list);
}

void pid_list_add_descendants(struct pid_list *list)
{
	struct hashmap children = { };

	find_children(&children);
	/* The list grows as it is walked, which brings in each generation in turn. */
	for (size_t i = 0; i < list->count; i++) {
		const struct pid_list *next = hashmap_get(&children, &list->pids[i], sizeof(pid_t));

		for (size_t j = 0; next && j < next->count; j++)
			if (next->pids[j] != getpid() && living_process_of(next->pids[j]))
				pid_list_add(list, next->pids[j]);
	}
	hashmap_clear(&children, free_pid_list);
}

bool target_is_alive(const struct target *target)
{
	if (target->kind != TARGET_PROCESSES)
		return true;
	for (size_t i = 0; i < target->processes.count; i++)
		if (living_process_of(target->processes.pids[i]))
			return true;
	return false;
}

static int open_if_cgroup(const char *prefix, const char *path)
{
	int fd = file_open(O_RDONLY | O_DIRECTORY, "%s%s%s", prefix, *prefix ? "/" : "", path);
	struct statfs filesystem;

	if (fd < 0 || (!fstatfs(fd, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC))
		return fd;
	close(fd);
	return -1;
}

int target_open_cgroup(const char *path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	int fd = open_if_cgroup("", path);

	/* An unset variable in a script must not mean the whole machine. */
	while (fd < 0 && *path && mounts && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			fd = open_if_cgroup(mount->mnt_dir, path);
	if (mounts)
		endmntent(mounts);
	if (fd < 0)
		pr_err("no cgroup '%s': give a directory of the cgroup v2 tree, %s", path,
		       "or the name in /proc/PID/cgroup");
	return fd;
}

static void list_cgroup(struct pid_list *list, int fd)
{
	char *text = file_read(NULL, "/proc/self/fd/%d/cgroup.procs", fd), *at = text;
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

int pid_list_add_cgroup(struct pid_list *list, const char *path)
{
	int fd = target_open_cgroup(path);

	if (fd < 0)
		return -1;
	list_cgroup(list, fd);
	close(fd);
	return 0;
}

static void list_user_processes(struct pid_list *list)
{
	ssize_t count = file_list_ids(&list->pids, "/proc");

	for (ssize_t i = 0; i < count; i++) {
		char *status = file_read(NULL, "/proc/%d/status", list->pids[i]);

		/* Kernel threads have no memory. An exited leader has none, but has siblings. */
		if (*status_field(status, "VmSize") ||
		    strtol(status_field(status, "Threads"), NULL, 10) > 1)
			list->pids[list->count++] = list->pids[i];
		free(status);
	}
}

struct pid_list target_processes(const struct target *target)
{
	struct pid_list list = {};

	if (target->kind == TARGET_ALL)
		list_user_processes(&list);
	else if (target->kind == TARGET_CGROUP)
		list_cgroup(&list, target->cgroup_fd);
	else
		for (size_t i = 0; i < target->processes.count; i++)
			pid_list_add(&list, target->processes.pids[i]);
	return list;
}
