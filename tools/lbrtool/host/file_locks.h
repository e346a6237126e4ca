/* SPDX-License-Identifier: GPL-2.0 */
/* The locks that processes hold on a file, by flock() or fcntl(). */
#ifndef LBRTOOL_HOST_FILE_LOCKS_H
#define LBRTOOL_HOST_FILE_LOCKS_H

#include "host/openers.h"

struct file_lock {
	enum {
		FILE_LOCK_FLOCK,	/* belongs to the open file, so children inherit it */
		FILE_LOCK_OFD,		/* likewise */
		FILE_LOCK_POSIX,	/* belongs to the process */
	} kind;
	bool exclusive;
	u64 start, end;		/* the first byte and the last */
	pid_t pid;		/* a process that has it; 0 if unknown */
	int fd;			/* by which descriptor; -1 if unknown */
};

struct file_locks {
	struct file_lock *all;	/* a lock is listed once for each descriptor that has it */
	size_t count;
};

/* Each file's locks are read once, until file_locks_forget(). */
/* Those that the descriptors of the machine show, as far as this user may see them. */
const struct file_locks *file_locks_of_openers(const char *path, struct file_id id);
/* Those in /proc/locks, which anyone may read. It names only who took each lock. */
const struct file_locks *file_locks_listed(struct file_id id);
/* Whether @held makes a request for @wanted wait. */
bool file_lock_blocks(const struct file_lock *held, const struct file_lock *wanted);
void file_locks_forget(void);

#endif /* LBRTOOL_HOST_FILE_LOCKS_H */
