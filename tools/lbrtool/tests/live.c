// SPDX-License-Identifier: GPL-2.0
/* Snapshots of children that block in chosen ways. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "model/wait.h"
#include "source/live/live.h"
#include "tests/unit.h"
#include "util/duration.h"
#include "util/file.h"

#define LOW_PAGE_SIZE 4096

static struct snapshot snapshot;
static int lock_file;

/* The child dies with the test. */
static pid_t start(void (*block)(long argument), long argument)
{
	pid_t pid = fork();

	if (pid) {
		ck_assert_int_gt(pid, 0);
		return pid;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	block(argument);
	for (;;)
		pause();
}

static void take_snapshot(const pid_t *ids, size_t nr)
{
	struct live_options options = { .source = ORIGIN_UNWIND, .describe_waits = true };

	snapshot_clear(&snapshot);
	live_snapshot(&options, ids, nr, &snapshot);
}

/* Until the first thread is blocked in that call. Returns NULL if it never is. */
static const struct wait *wait_in(pid_t pid, const char *syscall)
{
	for (int attempt = 0; attempt < 1000; attempt++) {
		const struct wait *wait;

		take_snapshot(&pid, 1);
		wait = snapshot.nr_threads ? snapshot.threads[0].wait : NULL;
		if (wait && wait->syscall && !strcmp(wait->syscall, syscall))
			return wait;
		sleep_ns(10 * NSEC_PER_MSEC);
	}
	return NULL;
}

/* As a coroutine of a static program does. */
static void pause_below_4_gib(long unused __maybe_unused)
{
	/* mov %rdi, %rsp; mov $34, %eax; syscall */
	static const u8 code[] = { 0x48, 0x89, 0xfc, 0xb8, 34, 0, 0, 0, 0x0f, 0x05 };
	char *page = mmap(NULL, LOW_PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	memcpy(page, code, sizeof(code));
	((void (*)(char *))page)(page + LOW_PAGE_SIZE / 2);
}

TEST(low_addresses_do_not_make_a_task_32bit)
{
	ck_assert_ptr_nonnull(wait_in(start(pause_below_4_gib, 0), "pause"));
}

static void lock_byte(int fd, int command, long byte)
{
	fcntl(fd, command, &(struct flock){ .l_type = F_WRLCK, .l_start = byte, .l_len = 1 });
}

static void hold_byte(long byte)
{
	lock_byte(lock_file, F_SETLK, byte);
}

/* /proc/locks gives no pid for this kind of waiter. */
static void await_byte(long byte)
{
	lock_byte(lock_file, F_OFD_SETLKW, byte);
}

static pid_t lock_holder(pid_t waiter)
{
	const struct wait *wait = wait_in(waiter, "fcntl");

	ck_assert_int_eq(wait->resource.kind, RESOURCE_FILE_LOCK);
	return wait->nr_holders ? wait->holders->id : 0;
}

TEST(a_lock_has_its_own_holder_or_none)
{
	pid_t holders[2], waiters[2];

	lock_file = memfd_create("locks", 0);
	for (long byte = 0; byte < 2; byte++) {
		holders[byte] = start(hold_byte, byte);
		ck_assert_ptr_nonnull(wait_in(holders[byte], "pause"));
	}
	waiters[0] = start(await_byte, 0);
	ck_assert_int_eq(lock_holder(waiters[0]), holders[0]);

	waiters[1] = start(await_byte, 1);
	ck_assert_int_ne(lock_holder(waiters[1]), holders[0]);
	ck_assert_int_ne(lock_holder(waiters[0]), holders[1]);
}

static void *pause_thread(void *unused)
{
	pause();
	return unused;
}

static void add_thread(long unused __maybe_unused)
{
	pthread_create(&(pthread_t){ 0 }, NULL, pause_thread, NULL);
}

TEST(a_thread_named_beside_its_process_appears_once)
{
	pid_t pid = start(add_thread, 0), *ids;

	ck_assert_ptr_nonnull(wait_in(pid, "pause"));
	ck_assert_int_eq(file_list_ids(&ids, "/proc/%d/task", pid), 2);
	take_snapshot(ids, 2);
	ck_assert_uint_eq(snapshot.nr_threads, 2);
	free(ids);
}
