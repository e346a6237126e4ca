// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "host/file_locks.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/hashmap.h"

#define LOCK_LINE_MAX 160

/* Each maps a struct file_id to its struct file_locks. */
static struct hashmap of_openers, listed;
static bool list_was_read;

/* "1: POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE START END". False for a waiter or a lease. */
static bool parse_lock(const char *text, struct file_lock *lock, struct file_id *id)
{
	static const char * const kinds[] = {
		[FILE_LOCK_FLOCK] = "FLOCK", [FILE_LOCK_OFD] = "OFDLCK",
		[FILE_LOCK_POSIX] = "POSIX",
	};
	char line[LOCK_LINE_MAX], kind[8], mode[8], *at;
	unsigned long major, minor;
	int length = 0;

	snprintf(line, sizeof(line), "%.*s", (int)strcspn(text, "\n"), text);
	if (sscanf(line, "%*s %7s %*s %7s%n", kind, mode, &length) < 2)
		return false;
	*lock = (struct file_lock){ .exclusive = !strcmp(mode, "WRITE"), .fd = -1 };
	lock->pid = (pid_t)strtol(line + length, &at, 10);
	major = strtoul(at, &at, 16);
	minor = strtoul(at + !!*at, &at, 16);
	*id = (struct file_id){ makedev(major, minor), strtoull(at + !!*at, &at, 10) };
	lock->start = strtoull(at, &at, 10);
	lock->end = strstr(at, "EOF") ? UINT64_MAX : strtoull(at, NULL, 10);
	while (lock->kind < ARRAY_SIZE(kinds) && strcmp(kinds[lock->kind], kind) != 0)
		lock->kind++;
	return lock->kind < ARRAY_SIZE(kinds);
}

static void add_locks(struct file_locks *locks, struct opener *opener, bool inherited)
{
	for (const char *at = opener_info(opener); (at = strstr(at, "\nlock:\t"));) {
		struct file_lock lock;
		struct file_id id;

		at += strlen("\nlock:\t");
		if (!parse_lock(at, &lock, &id) ||
		    (inherited ? lock.pid == opener->pid : lock.pid != opener->pid))
			continue;
		lock.pid = opener->pid;
		lock.fd = opener->fd;
		*array_add(locks->all, locks->count) = lock;
	}
}

const struct file_locks *file_locks_of_openers(const char *path, struct file_id id)
{
	struct file_locks *locks = hashmap_get(&of_openers, &id, sizeof(id));
	const struct openers *openers;

	if (locks)
		return locks;
	locks = hashmap_get_or_new(&of_openers, &id, sizeof(id), sizeof(*locks));
	openers = openers_of_file(path, id);
	/* The process that took a lock comes before those that inherited it. */
	for (int inherited = 0; inherited <= 1; inherited++)
		for (size_t i = 0; i < openers->count; i++)
			add_locks(locks, &openers->all[i], inherited);
	return locks;
}

static void read_list(void)
{
	char *text = file_read(NULL, "/proc/locks"), *rest = text, *line;

	while ((line = strsep(&rest, "\n"))) {
		struct file_locks *locks;
		struct file_lock lock;
		struct file_id id;

		if (strstr(line, "->") || !parse_lock(line, &lock, &id))
			continue;
		lock.pid = lock.pid > 0 ? lock.pid : 0;
		locks = hashmap_get_or_new(&listed, &id, sizeof(id), sizeof(*locks));
		*array_add(locks->all, locks->count) = lock;
	}
	free(text);
	list_was_read = true;
}

const struct file_locks *file_locks_listed(struct file_id id)
{
	if (!list_was_read)
		read_list();
	return hashmap_get_or_new(&listed, &id, sizeof(id), sizeof(struct file_locks));
}

bool file_lock_blocks(const struct file_lock *held, const struct file_lock *wanted)
{
	/* A lock does not block the one that has it. */
	if (held->kind == wanted->kind && held->pid == wanted->pid &&
	    (held->kind == FILE_LOCK_POSIX || held->fd == wanted->fd))
		return false;
	return (held->kind == FILE_LOCK_FLOCK) == (wanted->kind == FILE_LOCK_FLOCK) &&
	       (held->exclusive || wanted->exclusive) &&
	       held->start <= wanted->end && wanted->start <= held->end;
}

static void free_locks(void *value)
{
	struct file_locks *locks = value;

	free(locks->all);
	free(locks);
}

void file_locks_forget(void)
{
	hashmap_clear(&of_openers, free_locks);
	hashmap_clear(&listed, free_locks);
	list_was_read = false;
}
