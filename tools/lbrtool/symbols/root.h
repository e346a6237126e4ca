/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A root is the file system as a process sees it. It differs from ours after chroot(), and in
 * another mount namespace. A root is held open, so it outlasts the processes that had it.
 */
#ifndef LBRTOOL_SYMBOLS_ROOT_H
#define LBRTOOL_SYMBOLS_ROOT_H

#include <sys/types.h>

#include "util/base.h"

struct root {
	int fd;
	bool foreign_mounts;	/* our own file at one of its paths may be another file */
	char *prefix;		/* what /proc puts before its paths: "", or that of the chroot */
};

/* NULL for our own root, and if the process cannot be asked. Cached until root_forget(). */
const struct root *root_of(pid_t pid);
/* The process may get another root, and its pid another process. */
void root_forget(pid_t pid);
/* Each root that root_of() has returned: for (size_t at = 0; (root = root_next(&at));) */
const struct root *root_next(size_t *cursor);
void root_free_all(void);

/* In both, symbolic links do not lead out of @root. NULL is our own. They return -1 on failure. */
/* An O_PATH descriptor, with @flags added. */
int root_find(const struct root *root, const char *path, int flags);
/* Opens a regular file for reading. */
int root_open_file(const struct root *root, const char *path);

/* What follows the prefix in a path from /proc, or NULL if the path is outside the root. */
const char *root_inner_path(const struct root *root, const char *path);
/* Opens for reading what an O_PATH descriptor stands for, if a regular file. Closes @path_fd. */
int reopen_regular_file(int path_fd);

#endif /* LBRTOOL_SYMBOLS_ROOT_H */
