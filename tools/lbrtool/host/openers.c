// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "host/openers.h"
#include "host/proc.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/hashmap.h"

/* The openers of one target, or of all files with one last name. */
struct namesakes {
	struct openers openers;
	struct hashmap by_file;		/* struct file_id -> struct openers; filled when needed */
};

static const struct openers nobody;
static struct hashmap by_name;
static struct hashmap mounts;		/* mount id -> struct mount */
static struct hashmap mounts_read;	/* by tid */
static bool scanned;

/* A path depends on the mount namespace, but its last name does not. */
static const char *name_of(const char *target)
{
	return *target == '/' ? strrchr(target, '/') : target;
}

/* Returns whether the thread has any descriptor. */
static bool scan_thread(pid_t pid, pid_t tid)
{
	int directory = file_open(O_RDONLY | O_DIRECTORY, "/proc/%d/fd", tid);
	bool is_us = pid == getpid();
	int *fds;
	ssize_t nr = fd_list_ids(directory < 0 ? -1 : dup(directory), &fds);

	for (ssize_t i = 0; i < nr; i++) {
		char link[16], target[PATH_MAX];
		struct namesakes *namesakes;
		ssize_t length;

		/* What else this process has, it merely inherited. */
		if (is_us && fds[i] != STDOUT_FILENO && fds[i] != STDERR_FILENO)
			continue;
		snprintf(link, sizeof(link), "%d", fds[i]);
		length = readlinkat(directory, link, target, sizeof(target) - 1);
		if (length <= 0)
			continue;
		target[length] = '\0';
		namesakes = hashmap_get_or_new(&by_name, name_of(target), strlen(name_of(target)),
					       sizeof(*namesakes));
		*array_add(namesakes->openers.all, namesakes->openers.count) =
			(struct opener){ .pid = pid, .tid = tid, .fd = fds[i] };
	}
	free(fds);
	if (directory >= 0)
		close(directory);
	return nr > 0;
}

static void scan_process(pid_t pid)
{
	pid_t *tids;

	if (scan_thread(pid, pid))
		return;
	/* The first thread may have exited, and left the descriptors to the others. */
	if (file_list_ids(&tids, "/proc/%d/task", pid) > 1)
		scan_thread(pid, tids[tids[0] == pid]);
	free(tids);
}

static struct namesakes *find_namesakes(const char *target)
{
	if (!scanned) {
		pid_t *pids;
		ssize_t nr = file_list_ids(&pids, "/proc");

		for (ssize_t i = 0; i < nr; i++)
			scan_process(pids[i]);
		free(pids);
		scanned = true;
	}
	return hashmap_get(&by_name, name_of(target), strlen(name_of(target)));
}

const struct openers *openers_of(const char *target)
{
	const struct namesakes *namesakes = find_namesakes(target);

	return namesakes ? &namesakes->openers : &nobody;
}

const struct openers *openers_of_socket(u64 inode)
{
	char target[32];

	snprintf(target, sizeof(target), "socket:[%" PRIu64 "]", inode);
	return inode ? openers_of(target) : &nobody;
}

const char *opener_info(struct opener *opener)
{
	if (!opener->info)
		opener->info = file_read(NULL, "/proc/%d/fdinfo/%d", opener->tid, opener->fd) ?:
			       xstrdup("");
	return opener->info;
}

static bool opener_may(struct opener *opener, bool write)
{
	const char *text = status_field(opener_info(opener), "flags");
	unsigned long flags = strtoul(text, NULL, 8);

	return *text && !(flags & O_PATH) && (flags & O_ACCMODE) != (write ? O_RDONLY : O_WRONLY);
}

const struct openers *openers_that_may(const struct openers *openers, bool write)
{
	struct openers *sorted = openers->by_access;

	if (!openers->count)
		return &nobody;
	if (sorted)
		return &sorted[write];
	sorted = xcalloc(2, sizeof(*sorted));
	for (size_t i = 0; i < openers->count; i++) {
		struct opener *opener = &openers->all[i];
		struct opener copy = { opener->pid, opener->tid, opener->fd, NULL };

		for (int writes = 0; writes <= 1; writes++)
			if (opener_may(opener, writes))
				*array_add(sorted[writes].all, sorted[writes].count) = copy;
	}
	((struct openers *)openers)->by_access = sorted;
	return &sorted[write];
}

struct mount {
	u64 device;
	bool is_fuse;
};

/* A line is "ID PARENT MAJOR:MINOR ... - TYPE ...". No two mounts of the machine share an id. */
static void read_mounts(pid_t tid)
{
	struct hashmap_entry *entry = hashmap_insert(&mounts_read, &tid, sizeof(tid));
	char *text = entry->value ? NULL : file_read(NULL, "/proc/%d/mountinfo", tid);
	char *rest = text, *line;

	entry->value = entry;
	while ((line = strsep(&rest, "\n")) && *line) {
		u64 id = strtoull(line, &line, 10), major;
		struct mount *mount = hashmap_get_or_new(&mounts, &id, sizeof(id), sizeof(*mount));

		major = strtoull(strchrnul(line + !!*line, ' '), &line, 10);
		mount->device = makedev(major, strtoull(line + !!*line, NULL, 10));
		mount->is_fuse = strstr(line, " - fuse");
	}
	free(text);
}

static struct mount mount_of(pid_t tid, const char *info)
{
	u64 id = strtoull(status_field(info, "mnt_id"), NULL, 10);
	const struct mount *mount;

	if (!hashmap_get(&mounts, &id, sizeof(id)))
		read_mounts(tid);
	mount = hashmap_get(&mounts, &id, sizeof(id));
	return mount ? *mount : (struct mount){ };
}

struct file_id file_id_of(pid_t tid, const char *info)
{
	return (struct file_id){
		mount_of(tid, info).device, strtoull(status_field(info, "ino"), NULL, 10),
	};
}

bool file_is_on_fuse(pid_t tid, int fd)
{
	struct opener opener = { .tid = tid, .fd = fd };
	bool is_fuse = mount_of(tid, opener_info(&opener)).is_fuse;

	free(opener.info);
	return is_fuse;
}

static void sort_by_file(struct namesakes *namesakes)
{
	for (size_t i = 0; i < namesakes->openers.count; i++) {
		struct opener opener = namesakes->openers.all[i];
		struct file_id id = file_id_of(opener.tid, opener_info(&namesakes->openers.all[i]));
		struct openers *same = hashmap_get_or_new(&namesakes->by_file, &id, sizeof(id),
							  sizeof(*same));

		opener.info = xstrdup(namesakes->openers.all[i].info);
		*array_add(same->all, same->count) = opener;
	}
}

const struct openers *openers_of_file(const char *path, struct file_id id)
{
	struct namesakes *namesakes = find_namesakes(path);

	if (!namesakes)
		return &nobody;
	if (!namesakes->by_file.count)
		sort_by_file(namesakes);
	return hashmap_get(&namesakes->by_file, &id, sizeof(id)) ?: &nobody;
}

static void clear_openers(struct openers *openers)
{
	for (size_t i = 0; i < openers->count; i++)
		free(openers->all[i].info);
	for (int writes = 0; openers->by_access && writes <= 1; writes++)
		clear_openers(&openers->by_access[writes]);
	free(openers->by_access);
	free(openers->all);
}

static void free_openers(void *openers)
{
	clear_openers(openers);
	free(openers);
}

static void free_namesakes(void *value)
{
	struct namesakes *namesakes = value;

	hashmap_clear(&namesakes->by_file, free_openers);
	clear_openers(&namesakes->openers);
	free(namesakes);
}

void openers_forget(void)
{
	hashmap_clear(&by_name, free_namesakes);
	hashmap_clear(&mounts, free);
	hashmap_clear(&mounts_read, NULL);
	scanned = false;
}
