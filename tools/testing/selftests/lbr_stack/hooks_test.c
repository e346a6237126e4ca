// SPDX-License-Identifier: GPL-2.0
/* The scheduler's hooks are on whenever a task has a record, and nobody can flip them fast. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/harness.h"
#include "lib/hooks.h"
#include "lib/mounts.h"

#define FLIPS	100

FIXTURE(hooks) {
	struct capture capture;
	const char *mode;
};

FIXTURE_SETUP(hooks)
{
	test_begin(_metadata);
	self->mode = require_any_mode();
	require_file(KPROBE_PMU, "CONFIG_KPROBE_EVENTS");
	require_nothing_armed();
	wait_for_hooks_off();
}

FIXTURE_TEARDOWN(hooks)
{
	cleanup_run();
}

/* From now on, the caller's forks wait halfway until someone reads the descriptor. */
static int stall_forks(void)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_EVENT_FORK };
	struct uffdio_register area = {
		.range = { (uintptr_t)shared_memory(getpagesize()), getpagesize() },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	int fd = syscall(SYS_userfaultfd, O_NONBLOCK);

	require(fd >= 0, "needs CONFIG_USERFAULTFD");
	if (ioctl(fd, UFFDIO_API, &api) || ioctl(fd, UFFDIO_REGISTER, &area))
		die("cannot set up userfaultfd: %m");
	return fd;
}

struct stalled_fork {
	int fd;
	const char *mode_file;
};

static void *disarm_during_fork(void *arg)
{
	const struct stalled_fork *stalled = arg;
	struct uffd_msg event;

	poll(&(struct pollfd){ .fd = stalled->fd, .events = POLLIN }, 1, -1);
	file_set(stalled->mode_file, "default");
	wait_for_hooks_off();
	if (read(stalled->fd, &event, sizeof(event)) != sizeof(event))
		die("cannot let the fork go on: %m");
	return NULL;
}

/* fork copies the parent's settings long before the child can be found and disarmed. */
TEST_F(hooks, child_of_a_task_disarmed_during_fork_is_not_armed)
{
	struct stalled_fork stalled = {
		.fd = stall_forks(),
		.mode_file = strdupa(process_file(getpid(), "lbr_mode")),
	};
	pthread_t thread;
	pid_t child;

	ASSERT_EQ(0, pthread_create(&thread, NULL, disarm_during_fork, &stalled));
	arm_process(getpid(), self->mode);
	child = spawn();
	if (!child)
		_exit(pause());
	pthread_join(thread, NULL);

	/* Such a write gives a task the record that its settings ask for. */
	file_set(process_file(child, "lbr_bts_entries"), "100");
	EXPECT_STREQ("default", file_read(process_file(child, "lbr_mode")));
	capture_read(&self->capture, child);
	EXPECT_STREQ("off", self->capture.status);
	EXPECT_EQ(0, lbr_stat("records"));
}

/* Each flip of the static key interrupts every CPU. */
TEST_F(hooks, go_off_once_a_second_at_most)
{
	uint64_t start = now_ns();
	long times_off;
	pid_t pid;

	setting_set(PERF_PARANOID, "2");
	hooks_watch();
	pid = spawn();
	if (!pid) {
		become_nobody();
		for (int i = 0; i < FLIPS; i++) {
			arm_process(getpid(), self->mode);
			arm_process(getpid(), "default");
			usleep(1000);
		}
		_exit(0);
	}
	ASSERT_EQ(0, reap(pid));
	wait_for_hooks_off();

	times_off = hooks_times_off();
	EXPECT_GE(times_off, 1);
	EXPECT_LE(times_off, 1 + (long)((now_ns() - start) / 1000000000));
}

TEST_F(hooks, go_off_when_an_armed_cgroup_is_removed)
{
	const char *cgroup = cgroup_create(NULL);

	require(cgroup, "needs cgroup v2");
	hooks_watch();
	file_set(text("%s/perf_event.lbr_mode", cgroup), self->mode);
	ASSERT_EQ(0, rmdir(cgroup));
	wait_for_hooks_off();
	EXPECT_EQ(1, hooks_times_off());
}

TEST_HARNESS_MAIN
