/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An opener is a descriptor that some process has for a pipe, a socket or a file. All of
 * it comes from /proc. The file itself is never touched, since its file system may hang.
 */
#ifndef LBRTOOL_HOST_OPENERS_H
#define LBRTOOL_HOST_OPENERS_H

#include <sys/types.h>

#include "util/base.h"

struct opener {
	pid_t pid;
	pid_t tid;		/* to reach its files by */
	int fd;
	char *info;		/* the text of its fdinfo; NULL until it is needed */
};

struct openers {
	struct opener *all;	/* in the order of their pids */
	size_t count;
	struct openers *by_access;	/* private: the readers, and the writers */
};

/* What tells one file from another. */
struct file_id {
	u64 device;		/* 0 if the process does not list the file's mount */
	u64 inode;
};

/* The first call of either reads every descriptor of the machine that this user may see. */
/* @target is as /proc/PID/fd has it: "pipe:[812]", "socket:[813]" or a device's path. */
const struct openers *openers_of(const char *target);
/* For a file that was opened as @path. Only those with the same last name are found. */
const struct openers *openers_of_file(const char *path, struct file_id id);
const struct openers *openers_of_socket(u64 inode);
/* Those that have it open for writing, or else those that have it open for reading. */
const struct openers *openers_that_may(const struct openers *openers, bool write);

const char *opener_info(struct opener *opener);
/* From the text of the thread's fdinfo file. */
struct file_id file_id_of(pid_t tid, const char *info);
bool file_is_on_fuse(pid_t tid, int fd);
/* Frees all that was returned. The next call reads the machine again. */
void openers_forget(void);

#endif /* LBRTOOL_HOST_OPENERS_H */
