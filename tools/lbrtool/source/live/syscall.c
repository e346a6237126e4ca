// SPDX-License-Identifier: GPL-2.0
/* The system call that a thread is in, and what its arguments say that it waits for. */
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <time.h>

#include "source/live/process.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/file.h"

#define MAX_DESCRIPTORS		1024
#define F_SETLKW_32BIT		14	/* F_SETLKW64, as a 32-bit task passes it */

enum timeout_form {
	TIMEOUT_NONE,
	TIMEOUT_MS,
	TIMEOUT_TIMEVAL,
	TIMEOUT_TIMESPEC,
};

static void add_descriptor(struct live_thread *thread, struct wait *wait, int fd)
{
	wait->resource.kind = RESOURCE_DESCRIPTORS;
	descriptor_set_add(&wait->resource.descriptors, thread->process, fd);
}

static void describe_fd(struct live_thread *thread, struct wait *wait)
{
	add_descriptor(thread, wait, (int)wait->args[0]);
}

static void read_path(struct live_thread *thread, struct wait *wait, u64 address)
{
	char path[PATH_MAX];

	for (size_t i = 0; i < sizeof(path) && thread_read_data(thread, address + i, &path[i], 1);
	     i++) {
		if (!path[i]) {
			wait->resource = (struct resource){ RESOURCE_PATH, .path = xstrdup(path) };
			return;
		}
	}
}

static void describe_path(struct live_thread *thread, struct wait *wait)
{
	read_path(thread, wait, wait->args[0]);
}

static void describe_path_at(struct live_thread *thread, struct wait *wait)
{
	int dir_fd = (int)wait->args[0];

	read_path(thread, wait, wait->args[1]);
	if (wait->resource.path && wait->resource.path[0] != '/' && dir_fd != AT_FDCWD)
		descriptor_set_add(&wait->resource.descriptors, thread->process, dir_fd);
}

static void describe_poll(struct live_thread *thread, struct wait *wait)
{
	struct pollfd entry;

	for (size_t i = 0; i < min_u64((u32)wait->args[1], MAX_DESCRIPTORS); i++)
		if (thread_read_data(thread, wait->args[0] + i * sizeof(entry), &entry,
				     sizeof(entry)) && entry.fd >= 0)
			add_descriptor(thread, wait, entry.fd);
}

static void describe_select(struct live_thread *thread, struct wait *wait)
{
	for (size_t fd = 0; fd < min_u64((u32)wait->args[0], MAX_DESCRIPTORS); fd++) {
		for (size_t set = 1; set <= 3; set++) {
			u8 bits;

			if (wait->args[set] &&
			    thread_read_data(thread, wait->args[set] + fd / 8, &bits, 1) &&
			    (bits & BIT(fd % 8))) {
				add_descriptor(thread, wait, (int)fd);
				break;
			}
		}
	}
}

static void describe_fcntl(struct live_thread *thread, struct wait *wait)
{
	int command = (int)wait->args[1];

	if (command == F_SETLKW || command == F_OFD_SETLKW || command == F_SETLKW_32BIT)
		describe_file_lock(thread, wait);
	else
		describe_fd(thread, wait);
}

/* Reads the children file, because the call's argument is an id of the thread's pid namespace. */
static void describe_children(struct live_thread *thread, struct wait *wait)
{
	char *list = file_read_line("/proc/%d/task/%d/children", thread->process->pid,
				    thread->probe->tid), *rest = NULL;
	pid_t child = list ? (pid_t)strtol(list, &rest, 10) : 0;
	bool names_one = strstr(wait->syscall, "wait4") || strstr(wait->syscall, "waitpid");

	wait->resource.kind = RESOURCE_CHILD;
	if (child && !rest[strspn(rest, " ")] && thread->process->nr_tids == 1)
		*array_add(wait->holders, wait->nr_holders) = (struct holder){
			child, .is_process = true, .comm = file_read_line("/proc/%d/comm", child),
		};
	else if (names_one && (int)wait->args[0] > 0)
		wait->resource.id = (pid_t)wait->args[0];
	free(list);
}

static const struct syscall_kind {
	const char *names;	/* each between spaces */
	void (*describe)(struct live_thread *thread, struct wait *wait);
	enum timeout_form timeout_form;
	unsigned int timeout_arg;
} kinds[] = {
	{ " read write readv writev pread64 pwrite64 preadv pwritev ", .describe = describe_fd },
	{ " preadv2 pwritev2 recvfrom recvmsg sendto sendmsg sendmmsg ", .describe = describe_fd },
	{ " accept accept4 connect ioctl fsync fdatasync syncfs close ", .describe = describe_fd },
	{ " fallocate ftruncate fstat fstatfs getdents64 splice tee ", .describe = describe_fd },
	{ " sendfile copy_file_range sync_file_range io_uring_enter ", .describe = describe_fd },
	{ " open creat stat lstat statfs access truncate chdir mkdir ", .describe = describe_path },
	{ " rmdir unlink rename readlink execve umount2 getxattr ", .describe = describe_path },
	{ " openat openat2 newfstatat statx faccessat faccessat2 ", .describe = describe_path_at },
	{ " mkdirat unlinkat renameat renameat2 readlinkat ", .describe = describe_path_at },
	{ " wait4 waitpid waitid vfork ", .describe = describe_children },
	{ " fcntl fcntl64 ", .describe = describe_fcntl },
	{ " flock ", .describe = describe_file_lock },
	{ " futex futex_time64 ", describe_futex, TIMEOUT_TIMESPEC, 3 },
	{ " epoll_wait epoll_pwait ", describe_fd, TIMEOUT_MS, 3 },
	{ " epoll_pwait2 ", describe_fd, TIMEOUT_TIMESPEC, 3 },
	{ " recvmmsg ", describe_fd, TIMEOUT_TIMESPEC, 4 },
	{ " poll ", describe_poll, TIMEOUT_MS, 2 },
	{ " ppoll ppoll_time64 ", describe_poll, TIMEOUT_TIMESPEC, 2 },
	{ " select _newselect ", describe_select, TIMEOUT_TIMEVAL, 4 },
	{ " pselect6 pselect6_time64 ", describe_select, TIMEOUT_TIMESPEC, 4 },
	{ " nanosleep ", NULL, TIMEOUT_TIMESPEC, 0 },
	{ " clock_nanosleep clock_nanosleep_time64 rt_sigtimedwait ", NULL, TIMEOUT_TIMESPEC, 2 },
	{ " semtimedop ", NULL, TIMEOUT_TIMESPEC, 3 },
	{ " io_getevents ", NULL, TIMEOUT_TIMESPEC, 4 },
};

static const struct syscall_kind *find_kind(const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		for (const char *at = kinds[i].names; (at = strstr(at, name)); at++)
			if (at[-1] == ' ' && at[length] == ' ')
				return &kinds[i];
	return NULL;
}

/* Whether the timeout is a moment on some clock, and not a length. */
static bool is_deadline(const struct wait *wait, clockid_t *clock)
{
	u32 command = wait->args[1] & FUTEX_CMD_MASK;

	if (strstr(wait->syscall, "clock_nanosleep")) {
		*clock = (clockid_t)wait->args[0];
		return wait->args[1] & TIMER_ABSTIME;
	}
	*clock = command == FUTEX_LOCK_PI || (wait->args[1] & FUTEX_CLOCK_REALTIME) ?
		 CLOCK_REALTIME : CLOCK_MONOTONIC;
	return strstr(wait->syscall, "futex") && command != FUTEX_WAIT;
}

static void read_timeout(struct live_thread *thread, struct wait *wait,
			 const struct syscall_kind *kind)
{
	size_t size = strstr(wait->syscall, "time64") ? 8 : probe_arch(thread->probe)->word_size;
	u64 argument = wait->args[kind->timeout_arg], seconds = 0, fraction = 0;
	struct timespec now;
	clockid_t clock;

	if (kind->timeout_form == TIMEOUT_MS) {
		wait->has_timeout = (int)argument >= 0;
		wait->timeout_ns = wait->has_timeout ? (u32)argument * NSEC_PER_MSEC : 0;
		return;
	}
	if (!argument || !thread_read_data(thread, argument, &seconds, size) ||
	    !thread_read_data(thread, argument + size, &fraction, size) ||
	    seconds >= INT64_MAX / NSEC_PER_SEC)
		return;
	wait->has_timeout = true;
	if (kind->timeout_form == TIMEOUT_TIMEVAL)
		fraction *= NSEC_PER_USEC;
	wait->timeout_ns = seconds * NSEC_PER_SEC + (u32)fraction;
	if (is_deadline(wait, &clock) && !clock_gettime(clock, &now)) {
		u64 began = now.tv_sec * NSEC_PER_SEC + now.tv_nsec - thread->result->blocked_ns;

		wait->timeout_ns -= min_u64(wait->timeout_ns, began);
	}
}

static char *syscall_name(const struct probe *probe)
{
	const struct arch *arch = probe_arch(probe);

	if ((size_t)probe->syscall < arch->nr_syscalls && arch->syscall_names[probe->syscall])
		return xstrdup(arch->syscall_names[probe->syscall]);
	return xasprintf("syscall_%ld", probe->syscall);
}

void thread_describe_wait(struct live_thread *thread)
{
	struct wait *wait = xcalloc(1, sizeof(*wait));
	const struct syscall_kind *kind;

	thread->result->wait = wait;
	if (thread->probe->syscall < 0)
		return;
	wait->syscall = syscall_name(thread->probe);
	memcpy(wait->args, thread->probe->args, sizeof(wait->args));
	kind = find_kind(wait->syscall);
	if (kind && kind->describe)
		kind->describe(thread, wait);
	if (kind && kind->timeout_form)
		read_timeout(thread, wait, kind);
}
