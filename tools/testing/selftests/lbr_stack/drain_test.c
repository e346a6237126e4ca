// SPDX-License-Identifier: GPL-2.0
/* A trace that a counter freezes just as an NMI drains the hardware's full buffer. */
#include <sched.h>
#include <sys/ioctl.h>

#include "lib/events.h"
#include "lib/harness.h"
#include "lib/random.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

/* perf's buffer has 64 KiB, and interrupts when a sixteenth of it is left. */
#define BUFFER_ENTRIES	(65536 / 24)
#define THRESHOLD	(BUFFER_ENTRIES - BUFFER_ENTRIES / 16)
#define NEARBY		8
#define FREEZES		200

static int freeze_after(pid_t pid, int branches, bool count_kernel)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_HARDWARE,
						 PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	int fd;

	attr.sample_period = branches;
	attr.exclude_kernel = !count_kernel;
	attr.disabled = 1;
	fd = event_open(&attr, pid, -1, -1);
	if (ioctl(fd, LBR_STACK_IOC_FREEZE_ON_OVERFLOW, 0) || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		die("cannot set a trigger: %m");
	return fd;
}

static void require_bts(void)
{
	require_mode("bts");
	require_cpus(2);
	pin(0, 0);
}

TEST_F(plain, thaw_leaves_no_hidden_hole)
{
	struct walker walker;

	require_bts();
	walker_start(&walker, "bts", NULL);
	pin(walker.pid, 1);
	for (int period = THRESHOLD - NEARBY; period <= THRESHOLD + NEARBY; period++) {
		int fd = freeze_after(walker.pid, period, false);

		walker_run(&walker, THRESHOLD + 100);
		close(fd);
		capture_read(&walker.capture, walker.pid);
		ASSERT_STREQ("stale,frozen", walker.capture.flag_names)
			TH_LOG("frozen after %d branches", period);

		file_set(process_file(walker.pid, "lbr_freeze"), "0");
		walker_run(&walker, 5);
		ASSERT_TRUE(walker_shows_newest(&walker, 5, 100));
	}
}

static pid_t spawn_yielder(void)
{
	pid_t pid = spawn();

	if (!pid) {
		for (;;)
			sched_yield();
	}
	pin(pid, 1);
	arm_process(pid, "bts");
	return pid;
}

/* With kernel branches, both NMIs can come anywhere in a context switch. */
TEST_F(plain, freeze_and_drain_in_the_scheduler)
{
	pid_t pid;

	require_bts();
	require_disruptive("traces the kernel, which has hung machines");
	require_file(LBR_SYSFS "bts_kernel", "CONFIG_LBR_STACK_BTS_KERNEL");
	setting_set(LBR_SYSFS "bts_kernel", "1");
	setting_set(LBR_SYSFS "bts_entries", "16");
	spawn_yielder();
	pid = spawn_yielder();

	for (int i = 0; i < FREEZES; i++) {
		int fd = freeze_after(pid, random_between(THRESHOLD / 2, 2 * THRESHOLD), true);
		uint64_t since = 0;

		while (!file_number(process_file(pid, "lbr_freeze")))
			keep_waiting(&since, "the trace to freeze");
		close(fd);
		capture_read(&self->capture, pid);
		ASSERT_TRUE(self->capture.flags & LBR_STACK_FLAG_FROZEN);
		file_set(process_file(pid, "lbr_freeze"), "0");
	}
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
