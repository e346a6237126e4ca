// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/killable.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"
#include "util/hashmap.h"

#define CHILD_SOCKET	3
/* A child that is runnable is only short of CPU time, and gets this many timeouts. */
#define RUNNABLE_GRACE	10
#define MAX_MEMORY_READ	(1024UL * 1024)

/* Shared with the child. The caller writes it before a job; the child, until it answers. */
static struct shared {
	int (*job)(void *buffer);
	int (*call)(void *data);
	u64 progress_ns;	/* read by the caller meanwhile */
	int fd_to_close;
	pid_t read_tid;
	size_t read_size;
	u64 read_address;
	char buffer[KILLABLE_BUFFER_SIZE];
} *shared;

static u64 timeout_ns = NSEC_PER_SEC;
static pid_t child;
static int child_socket;

void *killable_buffer(void)
{
	if (!shared)
		shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (shared == MAP_FAILED)
		die("out of memory");
	return shared->buffer;
}

void killable_set_timeout(u64 ns)
{
	timeout_ns = ns;
}

void killable_progress(void)
{
	__atomic_store_n(&shared->progress_ns, monotonic_ns(), __ATOMIC_RELAXED);
}

static __noreturn void serve(int socket)
{
	int word;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Close our output: a child that is stuck for good would keep its reader waiting. */
	dup2(socket, CHILD_SOCKET);
	for (int fd = 0; fd < CHILD_SOCKET; fd++)
		close(fd);
	closefrom(CHILD_SOCKET + 1);

	while (read(CHILD_SOCKET, &word, sizeof(word)) == sizeof(word)) {
		word = shared->job(shared->buffer);
		send(CHILD_SOCKET, &word, sizeof(word), MSG_NOSIGNAL);
	}
	_exit(0);
}

static int start_child(void)
{
	int sockets[2], error;

	killable_buffer();
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return -errno;
	child = fork();
	error = -errno;
	if (!child)
		serve(sockets[1]);
	close(sockets[1]);
	child_socket = sockets[0];
	if (child > 0)
		return 0;
	close(child_socket);
	child = 0;
	return error;
}

/* Kills the child without waiting. Once SIGKILL is pending, it runs no more of its job. */
static int abandon_child(int error)
{
	static pid_t previous;

	if (previous)
		waitpid(previous, NULL, WNOHANG);
	kill(child, SIGKILL);
	close(child_socket);
	previous = child;
	child = 0;
	return error;
}

void killable_disown(void)
{
	if (child)
		close(child_socket);
	if (shared)
		munmap(shared, sizeof(*shared));
	child = 0;
	shared = NULL;
}

pid_t killable_pid(void)
{
	return child;
}

static bool child_is_runnable(void)
{
	bool runnable = false;
	pid_t *tids;
	ssize_t nr = file_list_ids(&tids, "/proc/%d/task", child);

	for (ssize_t i = 0; i < nr && !runnable; i++) {
		char *status = file_read(NULL, "/proc/%d/status", tids[i]);

		runnable = status && strstr(status, "\nState:\tR");
		free(status);
	}
	free(tids);
	return runnable;
}

static bool child_is_stuck(void)
{
	u64 progress_ns = __atomic_load_n(&shared->progress_ns, __ATOMIC_RELAXED);
	u64 silence_ns = monotonic_ns() - progress_ns;

	return silence_ns >= timeout_ns &&
	       (silence_ns / RUNNABLE_GRACE > timeout_ns || !child_is_runnable());
}

int killable_run(int (*job)(void *buffer))
{
	int word = child ? 0 : start_child();
	struct pollfd answer = { .fd = child_socket, .events = POLLIN };

	if (word)
		return word;
	shared->job = job;
	killable_progress();
	if (send(child_socket, &word, sizeof(word), MSG_NOSIGNAL) < 0)
		return abandon_child(-ECHILD);

	while (poll(&answer, 1, (int)min_u64(timeout_ns / NSEC_PER_MSEC / 8 + 1, 1000)) <= 0)
		if (child_is_stuck() && poll(&answer, 1, 0) <= 0)
			return abandon_child(-ETIMEDOUT);
	if (read(child_socket, &word, sizeof(word)) != sizeof(word))
		return abandon_child(-ECHILD);
	return word;
}

static int close_job(void *buffer __maybe_unused)
{
	return close(shared->fd_to_close);
}

int killable_take_fd(int job_fd)
{
	struct stat status;
	char path[64];
	int fd = -1;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", child, job_fd);
	/* Check the type first, since merely opening a device has effects. */
	if (!stat(path, &status) && S_ISREG(status.st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	shared->fd_to_close = job_fd;
	killable_run(close_job);
	return fd;
}

ssize_t memory_pread(int *mem_fd, pid_t tid, void *data, size_t size, u64 address)
{
	ssize_t count;

	/* Use the mem file: process_vm_readv() waits for mmap_lock in a way that no kill ends. */
	if (*mem_fd < 0)
		*mem_fd = file_open(O_RDONLY, "/proc/%d/mem", tid);
	if (*mem_fd < 0)
		return -errno;
	count = pread(*mem_fd, data, size, (off_t)address);
	return count < 0 ? -errno : count;
}

static char *memory_area(void)
{
	return (char *)killable_buffer() + KILLABLE_BUFFER_SIZE - MAX_MEMORY_READ;
}

static int read_memory_job(void *buffer __maybe_unused)
{
	int fd = -1;
	ssize_t count = memory_pread(&fd, shared->read_tid, memory_area(), shared->read_size,
				     shared->read_address);

	if (fd >= 0)
		close(fd);
	return (int)count;
}

ssize_t killable_read_memory(pid_t tid, void *data, size_t size, u64 address)
{
	const char *area = memory_area();
	int count;

	shared->read_tid = tid;
	shared->read_size = min_u64(size, MAX_MEMORY_READ);
	shared->read_address = address;
	count = killable_run(read_memory_job);
	if (count > 0)
		memcpy(data, area, count);
	return count;
}

static int call_job(void *buffer __maybe_unused)
{
	return shared->call(memory_area());
}

int killable_call(int (*job)(void *data), void *data, size_t size)
{
	static struct hashmap failed;
	int result;

	if (hashmap_get(&failed, &job, sizeof(job)))
		return -ECANCELED;
	memcpy(memory_area(), data, size);
	shared->call = job;
	result = killable_run(call_job);
	if (result < 0)
		hashmap_insert(&failed, &job, sizeof(job))->value = &failed;
	else
		memcpy(data, memory_area(), size);
	return result;
}
