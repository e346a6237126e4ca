/* SPDX-License-Identifier: GPL-2.0 */
/* What a live thread waits for, as data. view/wait.c puts it in words. */
#ifndef LBRTOOL_MODEL_WAIT_H
#define LBRTOOL_MODEL_WAIT_H

#include <sys/types.h>

#include "util/base.h"

#define SYSCALL_NR_ARGS 6

/* What is behind a file descriptor. */
struct descriptor {
	int fd;
	enum {
		DESCRIPTOR_UNKNOWN,
		DESCRIPTOR_CLOSED,
		DESCRIPTOR_FILE,	/* or a pipe, or a device */
		DESCRIPTOR_SOCKET,
		DESCRIPTOR_EPOLL,
	} kind;
	char *target;		/* as /proc has it: "/etc/passwd", "pipe:[812]" */
	/* A socket's. With only the kernel's name of the protocol, both addresses are NULL. */
	char *protocol, *local, *remote;
	bool listening;
	/* An epoll's. */
	struct descriptor_set {
		const struct descriptor *first[3];
		size_t count;
	} watched;
};

/* The comment of each kind names the members that identify the resource. */
enum resource_kind {
	RESOURCE_UNKNOWN,
	RESOURCE_DESCRIPTORS,	/* descriptors */
	RESOURCE_PATH,		/* path, with one of descriptors if it is relative to that */
	RESOURCE_FILE_LOCK,	/* one of descriptors */
	RESOURCE_FUTEX,		/* address */
	RESOURCE_CONDITION,	/* address */
	RESOURCE_MUTEX,		/* address; id is its owner, in the owner's pid namespace */
	RESOURCE_RUNTIME_LOCK,	/* address; path is what its runtime calls it: "the GIL" */
	RESOURCE_THREAD_EXIT,	/* the holder */
	RESOURCE_CHILD,		/* the holder; else id, in the waiter's pid namespace; else any */
};

struct resource {
	enum resource_kind kind;
	u64 address;
	pid_t id;
	char *path;
	struct descriptor_set descriptors;	/* the snapshot owns them */
};

/* A thread or a process that must act before the wait can end. */
struct holder {
	pid_t id;
	bool is_process;	/* so any of its threads could end the wait */
	char *comm;		/* of a process; NULL if it has exited */
};

struct wait {
	char *syscall;		/* NULL outside a system call, as in a page fault */
	u64 args[SYSCALL_NR_ARGS];
	struct resource resource;
	struct holder *holders;
	size_t nr_holders;
	bool has_timeout;
	u64 timeout_ns;
	/* With holders: the thread had still not run when all threads had been read. */
	bool lasted;
	pid_t *deadlock;	/* the cycle of holders, from this thread on; or NULL */
	size_t deadlock_length;
	u64 wakeups_per_second;	/* not 0 if the thread keeps waking */
};

void descriptor_free(void *value);

#endif /* LBRTOOL_MODEL_WAIT_H */
