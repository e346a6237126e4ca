/* SPDX-License-Identifier: GPL-2.0 */
/* What a live thread waits for, as data. view/wait.c puts it in words. */
#ifndef LBRTOOL_MODEL_WAIT_H
#define LBRTOOL_MODEL_WAIT_H

#include <sys/types.h>

#include "util/base.h"

#define SYSCALL_NR_ARGS	6
/* A wait lists no more holders than this, so that many waiters cost no more than a few each. */
#define MAX_HOLDERS	64

/* What the kernel says about a socket, beside its addresses. */
struct socket_state {
	enum {
		SOCKET_UNCONNECTED,
		SOCKET_LISTENING,
		SOCKET_CLIENT,		/* this end made the connection */
		SOCKET_ACCEPTED,
		SOCKET_PAIR,		/* from socketpair() */
	} role;
	/* Which end sent data last. Only TCP tells, and only if they were a clock tick apart. */
	enum { SPOKE_UNKNOWN, SPOKE_HERE, SPOKE_THERE } spoke_last;
	bool has_queues;
	u32 receive_queue;	/* in bytes; for a listener, in connections */
	u32 send_queue;
	bool has_totals;
	u64 bytes_received;
	bool connecting;

	/* The other end, if it is on this machine. */
	bool peer_is_local;
	bool unaccepted;	/* so peer_inode is that of the listener */
	u64 peer_inode;
	u32 peer_receive_queue;
};

/* The descriptors of a wait or of an epoll. The set owns the array; the snapshot owns them. */
struct descriptor_set {
	struct watch {
		const struct descriptor *descriptor;
		bool for_writing;
	} *all;
	size_t count;
};

/* What is behind a file descriptor. */
struct descriptor {
	pid_t pid;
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
	u64 inode;
	struct socket_state socket;
	struct descriptor_set watched;	/* an epoll's */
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
	RESOURCE_RWLOCK,	/* the same, for its writer */
	RESOURCE_RUNTIME_LOCK,	/* address; path is what its runtime calls it: "the GIL" */
	RESOURCE_THREAD_EXIT,	/* id */
	RESOURCE_CHILD,		/* id, if it can be only one; else any */
};

struct resource {
	enum resource_kind kind;
	u64 address;
	pid_t id;
	char *path;
	char *variable;		/* the global variable at the address, as "locks+40"; or NULL */
	struct descriptor_set descriptors;
};

/* What a holder is to the thread that waits. */
enum holder_role {
	HOLDER_OWNER,		/* of the resource, which is a lock */
	HOLDER_JOINED,
	HOLDER_CHILD,
	HOLDER_WRITER,		/* of a pipe */
	HOLDER_READER,
	HOLDER_PEER,		/* of a socket */
	HOLDER_LISTENER,	/* it has not accepted the connection */
	HOLDER_TRACER,
	HOLDER_FUSE_SERVER,
	HOLDER_KERNEL_MUTEX,
	HOLDER_KERNEL_RWSEM,
};

/* Whether waiting for a holder means that the thread is stuck. */
enum tie {
	/* Yes, even if the holder is idle: it has a lock, or a request to answer. */
	TIE_OWED,
	/* As TIE_OWED, but as TIE_INPUT if the holder waits on the same connection. */
	TIE_UNWATCHED,
	/* Only if the holder is stuck or busy. An idle one just has nothing to say. */
	TIE_INPUT,
	/* No, it waits for a client. That matters only to those that wait for this thread. */
	TIE_SERVING,
};

/* A thread or a process that can end the wait. All zeroes but the id is a lock's owner. */
struct holder {
	pid_t id;
	bool is_process;	/* so any of its threads could end the wait */
	bool likely;		/* the thread may be waiting for something else */
	enum holder_role role;
	enum tie tie;
	const struct descriptor *via;	/* the waiter's descriptor that leads to it, or NULL */
	char *comm;		/* of a process; NULL if it has exited */
};

/* What a wait is for, apart from its holders. */
enum wait_purpose {
	AWAITS_UNKNOWN,
	AWAITS_WORK,		/* an event, a signal, or a futex that nobody owns */
	AWAITS_CLIENTS,		/* the same, and it listens on a socket */
	AWAITS_TIME,
	AWAITS_TERMINAL,
	AWAITS_INPUT,		/* from a pipe or a pair of sockets */
	AWAITS_REMOTE,		/* another machine */
	AWAITS_THAW,		/* of its cgroup */
	AWAITS_US,		/* lbrtool itself */
};

/* A cycle of threads, each of which waits for the next. */
struct deadlock {
	pid_t *tids;
	size_t length;
};

struct wait {
	char *syscall;		/* NULL outside a system call, as in a page fault */
	u64 args[SYSCALL_NR_ARGS];
	struct resource resource;
	enum wait_purpose purpose;
	const struct descriptor *subject;	/* the one that the purpose is about, or NULL */
	struct holder *holders;
	size_t nr_holders;
	bool has_other_wakers;	/* more than the holders could end the wait */

	bool has_timeout;
	u64 timeout_ns;		/* from the start of the wait, if that is known */
	enum {
		TIMEOUT_LENGTH,
		TIMEOUT_DEADLINE,	/* the call was given a moment */
		TIMEOUT_CPU_TIME,	/* the same, on a CPU clock; timeout_ns is that moment */
	} timeout_kind;
	s64 deadline_in_ns;	/* for TIMEOUT_DEADLINE: from now; negative if it has passed */

	bool is_new;		/* it began while the snapshot was being taken */
	/* With holders: the thread had still not run when all threads had been read. */
	bool lasted;
	const struct deadlock *deadlock;	/* the snapshot owns it; or NULL */
	size_t deadlock_position;
	u64 wakeups_per_second;	/* not 0 if the thread keeps waking */
	u64 same_place_ns;	/* not 0 if it woke only to wait here again: for how long */
};

/* Takes over holder.comm. Past MAX_HOLDERS it adds nothing, and returns false. */
bool wait_add_holder(struct wait *wait, struct holder holder);
void wait_drop_holders(struct wait *wait);
void wait_free(struct wait *wait);
void descriptor_free(void *value);

#endif /* LBRTOOL_MODEL_WAIT_H */
