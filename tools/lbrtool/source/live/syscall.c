// SPDX-License-Identifier: GPL-2.0
/* The system call that a thread is in, and what its arguments say that it waits for. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "host/openers.h"
#include "host/sockets.h"
#include "source/live/process.h"
#include "util/alloc.h"
#include "util/file.h"

#define MAX_DESCRIPTORS		1048576
#define SELECT_WRITE_SET	2	/* which argument it is */
#define F_SETLKW_32BIT		14	/* F_SETLKW64, as a 32-bit task passes it */

static void add_descriptor(struct live_thread *thread, struct wait *wait, int fd, bool for_writing)
{
	wait->resource.kind = RESOURCE_DESCRIPTORS;
	descriptor_set_add(&wait->resource.descriptors, thread->process, fd, for_writing);
}

static void describe_fd(struct live_thread *thread, struct wait *wait)
{
	add_descriptor(thread, wait, (int)wait->args[0], false);
}

static void describe_reading(struct live_thread *thread, struct wait *wait)
{
	describe_fd(thread, wait);
	describe_other_ends(thread, wait);
}

static void describe_writing(struct live_thread *thread, struct wait *wait)
{
	add_descriptor(thread, wait, (int)wait->args[0], true);
	describe_other_ends(thread, wait);
}

static void describe_splice(struct live_thread *thread, struct wait *wait)
{
	bool is_full = thread_is_in_kernel(thread->result, "pipe_wait_writable");
	size_t output = strcmp(wait->syscall, "tee") ? 2 : 1;

	add_descriptor(thread, wait, (int)wait->args[is_full ? output : 0], is_full);
	describe_other_ends(thread, wait);
}

/* A unix socket has no other end until its listener has room for one more connection. */
static void describe_connect(struct live_thread *thread, struct wait *wait)
{
	struct sockaddr_un address = { };
	const struct openers *listeners;

	describe_writing(thread, wait);
	if (!thread_read_data(thread, wait->args[1], &address,
			      min_u64((u32)wait->args[2], sizeof(address) - 1)) ||
	    address.sun_family != AF_UNIX)
		return;
	wait->purpose = AWAITS_UNKNOWN;
	if (!thread->process->options->follow_waits)
		return;
	address.sun_path[0] = address.sun_path[0] ?: '@';
	listeners = openers_of_socket(socket_unix_listener(thread->probe->tid, address.sun_path));
	for (size_t i = 0; i < listeners->count; i++)
		wait_add_process(wait, (struct holder){
			listeners->all[i].pid, .role = HOLDER_LISTENER,
			.via = wait->resource.descriptors.all->descriptor,
		});
}

/* Shells, make and timeout wait for their children by waiting for SIGCHLD. */
static void describe_events(struct live_thread *thread, struct wait *wait)
{
	describe_other_ends(thread, wait);
	if (!wait->nr_holders && wait->purpose != AWAITS_CLIENTS &&
	    wait->purpose != AWAITS_UNKNOWN && wait->purpose != AWAITS_REMOTE)
		guess_children(thread, wait);
}

static void describe_epoll(struct live_thread *thread, struct wait *wait)
{
	describe_fd(thread, wait);
	describe_events(thread, wait);
}

static void describe_idle(struct live_thread *thread __maybe_unused, struct wait *wait)
{
	wait->purpose = AWAITS_WORK;
}

static void describe_sleep(struct live_thread *thread __maybe_unused, struct wait *wait)
{
	wait->purpose = AWAITS_TIME;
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
		descriptor_set_add(&wait->resource.descriptors, thread->process, dir_fd, false);
}

static void describe_poll(struct live_thread *thread, struct wait *wait)
{
	struct pollfd entry;

	for (size_t i = 0; i < min_u64((u32)wait->args[1], MAX_DESCRIPTORS); i++)
		if (thread_read_data(thread, wait->args[0] + i * sizeof(entry), &entry,
				     sizeof(entry)) && entry.fd >= 0)
			add_descriptor(thread, wait, entry.fd, entry.events & POLLOUT);
	describe_events(thread, wait);
}

static void describe_select(struct live_thread *thread, struct wait *wait)
{
	for (size_t fd = 0; fd < min_u64((u32)wait->args[0], MAX_DESCRIPTORS); fd++) {
		for (size_t set = 1; set <= 3; set++) {
			u8 bits;

			if (wait->args[set] &&
			    thread_read_data(thread, wait->args[set] + fd / 8, &bits, 1) &&
			    (bits & BIT(fd % 8))) {
				add_descriptor(thread, wait, (int)fd, set == SELECT_WRITE_SET);
				break;
			}
		}
	}
	describe_events(thread, wait);
}

static void describe_fcntl(struct live_thread *thread, struct wait *wait)
{
	int command = (int)wait->args[1];

	if (command == F_SETLKW || command == F_OFD_SETLKW || command == F_SETLKW_32BIT)
		describe_file_lock(thread, wait);
	else
		describe_fd(thread, wait);
}

static const struct syscall_kind {
	const char *names;	/* each between spaces */
	void (*describe)(struct live_thread *thread, struct wait *wait);
	enum timeout_form timeout_form;
	unsigned int timeout_arg;
} kinds[] = {
	{ " read readv pread64 preadv preadv2 recvfrom recvmsg ", .describe = describe_reading },
	{ " accept accept4 ioctl io_uring_enter ", .describe = describe_reading },
	{ " write writev pwrite64 pwritev pwritev2 sendto sendmsg ", .describe = describe_writing },
	{ " sendmmsg sendfile sendfile64 ", .describe = describe_writing },
	{ " splice tee ", .describe = describe_splice },
	{ " connect ", .describe = describe_connect },
	{ " fsync fdatasync syncfs close fallocate ftruncate fstat ", .describe = describe_fd },
	{ " fstatfs getdents64 copy_file_range sync_file_range ", .describe = describe_fd },
	{ " open creat stat lstat statfs access truncate chdir mkdir ", .describe = describe_path },
	{ " rmdir unlink rename readlink execve umount2 getxattr ", .describe = describe_path },
	{ " openat openat2 newfstatat statx faccessat faccessat2 ", .describe = describe_path_at },
	{ " mkdirat unlinkat renameat renameat2 readlinkat ", .describe = describe_path_at },
	{ " wait4 waitpid waitid ", .describe = describe_children },
	{ " vfork clone clone3 ", .describe = describe_vfork },
	{ " pause rt_sigsuspend sigsuspend ", .describe = describe_events },
	{ " msgrcv semop ", .describe = describe_idle },
	{ " fcntl fcntl64 ", .describe = describe_fcntl },
	{ " flock ", .describe = describe_file_lock },
	{ " futex futex_time64 ", describe_futex, TIMEOUT_TIMESPEC, 3 },
	{ " epoll_wait epoll_pwait ", describe_epoll, TIMEOUT_MS, 3 },
	{ " epoll_pwait2 ", describe_epoll, TIMEOUT_TIMESPEC, 3 },
	{ " recvmmsg recvmmsg_time64 ", describe_reading, TIMEOUT_TIMESPEC, 4 },
	{ " poll ", describe_poll, TIMEOUT_MS, 2 },
	{ " ppoll ppoll_time64 ", describe_poll, TIMEOUT_TIMESPEC, 2 },
	{ " select _newselect ", describe_select, TIMEOUT_TIMEVAL, 4 },
	{ " pselect6 pselect6_time64 ", describe_select, TIMEOUT_TIMESPEC, 4 },
	{ " nanosleep ", describe_sleep, TIMEOUT_TIMESPEC, 0 },
	{ " clock_nanosleep clock_nanosleep_time64 ", describe_sleep, TIMEOUT_TIMESPEC, 2 },
	{ " rt_sigtimedwait rt_sigtimedwait_time64 ", describe_events, TIMEOUT_TIMESPEC, 2 },
	{ " semtimedop semtimedop_time64 ", describe_idle, TIMEOUT_TIMESPEC, 3 },
	{ " futex_waitv ", describe_idle, TIMEOUT_TIMESPEC, 3 },
	{ " futex_wait io_getevents io_pgetevents ", describe_idle, TIMEOUT_TIMESPEC, 4 },
	{ " mq_timedreceive mq_timedreceive_time64 ", describe_idle, TIMEOUT_TIMESPEC, 4 },
	{ " mq_timedsend mq_timedsend_time64 ", NULL, TIMEOUT_TIMESPEC, 4 },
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

/* A call that was stopped goes on as restart_syscall(), with its arguments still in place. */
static const char *original_call(const struct live_thread *thread, const struct wait *wait)
{
	if (strcmp(wait->syscall, "restart_syscall") != 0)
		return wait->syscall;
	if (thread_is_in_kernel(thread->result, "futex"))
		return "futex";
	if (thread_is_in_kernel(thread->result, "poll"))
		return "poll";
	if (!thread_is_in_kernel(thread->result, "nanosleep"))
		return wait->syscall;
	return wait->args[0] <= CLOCK_TAI ? "clock_nanosleep" : "nanosleep";
}

static char *syscall_name(const struct probe *probe)
{
	const struct arch *arch = probe_arch(probe);

	if ((size_t)probe->syscall < arch->nr_syscalls && arch->syscall_names[probe->syscall])
		return xstrdup(arch->syscall_names[probe->syscall]);
	return xasprintf("syscall_%ld", probe->syscall);
}

static void describe_syscall(struct live_thread *thread, struct wait *wait)
{
	const struct syscall_kind *kind;
	const char *call;

	wait->syscall = syscall_name(thread->probe);
	memcpy(wait->args, thread->probe->args, sizeof(wait->args));
	call = original_call(thread, wait);
	kind = find_kind(call);
	if (!kind)
		return;
	if (kind->timeout_form)
		describe_timeout(thread, wait, call, kind->timeout_form,
				 wait->args[kind->timeout_arg]);
	if (kind->describe)
		kind->describe(thread, wait);
	/* A poll of nothing is a way to sleep. */
	if ((kind->describe == describe_poll || kind->describe == describe_select) &&
	    wait->has_timeout && !wait->resource.descriptors.count)
		wait->purpose = AWAITS_TIME;
}

bool wait_add_process(struct wait *wait, struct holder holder)
{
	for (size_t i = 0; i < wait->nr_holders; i++) {
		struct holder *known = &wait->holders[i];

		if (known->id != holder.id)
			continue;
		if (holder.tie < known->tie) {
			holder.comm = known->comm;
			holder.is_process = true;
			*known = holder;
		}
		return true;
	}
	holder.is_process = true;
	if (wait->nr_holders < MAX_HOLDERS)
		holder.comm = file_read_line("/proc/%d/comm", holder.id);
	return wait_add_holder(wait, holder);
}

void thread_describe_wait(struct live_thread *thread)
{
	struct wait *wait = xcalloc(1, sizeof(*wait));

	thread->result->wait = wait;
	if (thread->probe->syscall >= 0)
		describe_syscall(thread, wait);
	describe_held_up(thread, wait);
	/* The shell that started us waits for us, and so does whatever reads our output. */
	for (size_t i = 0; i < wait->nr_holders; i++) {
		if (wait->holders[i].id == getpid()) {
			wait_drop_holders(wait);
			wait->purpose = AWAITS_US;
		}
	}
}
