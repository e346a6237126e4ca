// SPDX-License-Identifier: GPL-2.0
/* Freezing a record: on request, and when a counter overflows. */
#include <sys/ioctl.h>

#include "lib/events.h"
#include "lib/harness.h"
#include "lib/verdict.h"

#define PERIOD		20000
/* How many branches late the freeze may be: the interrupt takes time to arrive. */
#define MAX_SKID	256

static int freeze(pid_t pid, const char *value)
{
	return file_write(process_file(pid, "lbr_freeze"), value);
}

static long is_frozen(pid_t pid)
{
	return file_number(process_file(pid, "lbr_freeze"));
}

/* The number of branches at which the record froze, or 0 after saying why not. */
static uint64_t frozen_at(struct walker *walker, uint64_t first)
{
	uint64_t count;

	capture_read(&walker->capture, walker->pid);
	if (!(walker->capture.flags & LBR_STACK_FLAG_FROZEN) || !walker->capture.nr)
		return walker_complain(walker, "it should be frozen, with entries");
	count = walker_find(walker, first);
	return count ?: walker_complain(walker, "the frozen record is nowhere in the log");
}

TEST_F(plain, needs_an_armed_task_and_a_boolean)
{
	const char *mode = require_any_mode();
	pid_t pid = spawn_sleeper(NULL);

	EXPECT_EQ(-ENODATA, freeze(pid, "1"));
	arm_process(pid, mode);
	EXPECT_EQ(0, freeze(pid, "1\n"));
	EXPECT_EQ(-EINVAL, freeze(pid, "2"));
	EXPECT_EQ(-EINVAL, freeze(pid, "maybe"));
	EXPECT_EQ(1, is_frozen(pid));
}

TEST_F(calls, stays_until_thawed)
{
	struct puppet *puppet = puppet_start_at(5), *thread = puppet_start_thread(puppet);
	struct lbr_stack_entry innermost = *puppet_frame(puppet, 0);
	uint64_t seq = puppet_capture(puppet)->seq;

	ASSERT_EQ(0, freeze(puppet_tid(puppet), "1"));
	EXPECT_TRUE(puppet_capture(thread)->flags & LBR_STACK_FLAG_FROZEN);
	puppet_go_to(puppet, 2);
	puppet_queue(puppet, OP_SIGNAL, 0);
	puppet_go_to(puppet, 7);
	EXPECT_TRUE(puppet_capture(puppet)->flags & LBR_STACK_FLAG_FROZEN);
	EXPECT_EQ(seq, puppet->capture.seq);
	ASSERT_EQ(5, puppet->capture.nr);
	EXPECT_EQ(innermost.from, puppet->capture.entries[0].from);

	ASSERT_EQ(0, freeze(puppet_tid(puppet), "0"));
	puppet_go_to(puppet, 9);
	EXPECT_TRUE(puppet_shows_whole_stack(puppet));
}

TEST_F(calls, running_task_freezes_as_it_is)
{
	struct puppet *puppet = puppet_start_at(3);

	require_cpus(2);
	pin(0, 0);
	pin(puppet_tid(puppet), 1);
	puppet_go_to(puppet, 6);
	puppet_release(puppet, OP_SPIN);
	puppet_wait(puppet);
	ASSERT_EQ(0, freeze(puppet_tid(puppet), "1"));
	EXPECT_TRUE(puppet_shows_flagged_stack(puppet, LBR_STACK_FLAG_FROZEN, 6));
}

TEST_F(history, stays_until_thawed)
{
	struct walker *walker = &self->walker;
	uint64_t count = walker->walk->count;

	EXPECT_EQ(0, is_frozen(walker->pid));
	ASSERT_EQ(0, freeze(walker->pid, "1"));
	walker_run(walker, 10000);
	EXPECT_EQ(count, frozen_at(walker, count));

	/* What it missed must not pass for an unbroken history. */
	ASSERT_EQ(0, freeze(walker->pid, "0"));
	walker_run(walker, 5);
	capture_read(&walker->capture, walker->pid);
	EXPECT_FALSE(walker->capture.flags & LBR_STACK_FLAG_FROZEN);
	walker->capture.nr = capture_contiguous(&walker->capture);
	EXPECT_GE(walker->capture.nr, 5);
	EXPECT_TRUE(walker_matches(walker, walker->walk->count) ||
		    walker_complain(walker, "branches from before the freeze follow on"));
}

struct trigger {
	int leader;
	int sibling;
};

static struct trigger set_trigger(pid_t pid, int signal)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_HARDWARE,
						 PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	struct trigger trigger;

	attr.sample_period = PERIOD;
	trigger.leader = event_open(&attr, pid, -1, -1);
	attr.sample_period = 0;
	trigger.sibling = event_open(&attr, pid, -1, trigger.leader);
	if (ioctl(trigger.leader, LBR_STACK_IOC_FREEZE_ON_OVERFLOW, signal))
		die("LBR_STACK_IOC_FREEZE_ON_OVERFLOW: %m");
	return trigger;
}

TEST_F(history, freezes_at_an_overflow_and_the_group_stops)
{
	struct walker *walker = &self->walker;
	struct trigger trigger = set_trigger(walker->pid, 0);
	uint64_t start = walker->walk->count, count;
	long skid;

	walker_run(walker, PERIOD / 2);
	EXPECT_EQ(0, is_frozen(walker->pid));
	walker_run(walker, 2 * PERIOD);
	count = frozen_at(walker, start);
	ASSERT_NE(0, count);
	skid = count - start - PERIOD;
	note("froze %ld branches after the overflow; the group counted %lu and %lu",
	     skid, event_count(trigger.leader), event_count(trigger.sibling));
	EXPECT_LE(labs(skid), MAX_SKID);
	EXPECT_LE(labs((long)event_count(trigger.leader) - PERIOD), MAX_SKID);
	EXPECT_LE(labs((long)event_count(trigger.sibling) - PERIOD), MAX_SKID);

	ASSERT_EQ(0, freeze(walker->pid, "0"));
	walker_run(walker, 2 * PERIOD);
	EXPECT_TRUE(walker_shows_newest(walker, 1, INT32_MAX));
}

TEST_F(history, overflow_sends_the_signal)
{
	struct walker *walker = &self->walker;
	uint64_t start = walker->walk->count;
	int status;

	set_trigger(walker->pid, SIGSTOP);
	walker_release(walker, 2 * PERIOD);
	ASSERT_EQ(walker->pid, waitpid(walker->pid, &status, WUNTRACED));
	EXPECT_TRUE(WIFSTOPPED(status));
	EXPECT_LE(labs((long)(walker->walk->count - start) - PERIOD), MAX_SKID);
	EXPECT_NE(0, frozen_at(walker, start));
}

TEST_F(history, overflow_of_an_inherited_event_freezes_the_child)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_HARDWARE,
						 PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	struct perf_event_attr dummy = user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct walker child;
	int fd;

	/* Far more than this process itself will take. */
	attr.sample_period = 1000000;
	attr.inherit = 1;
	fd = event_open(&attr, 0, -1, -1);
	ASSERT_EQ(0, ioctl(fd, LBR_STACK_IOC_FREEZE_ON_OVERFLOW, 0));
	walker_start(&child, variant->mode, NULL);
	/*
	 * perf swaps equal contexts at a switch between their tasks, and the overflow
	 * could then fall to this one. Another event here makes them differ.
	 */
	event_open(&dummy, 0, -1, -1);
	while (!is_frozen(child.pid) && child.walk->count < 2 * attr.sample_period)
		walker_run(&child, WALK_LOG_SIZE / 2);
	EXPECT_NE(0, frozen_at(&child, child.walk->count - WALK_LOG_SIZE * 3 / 4));
}

TEST_F(plain, trigger_refuses_what_cannot_work)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
	int counting = event_open(&attr, 0, -1, -1), sampling, whole_cpu;

	require_any_mode();
	attr.sample_period = 1000000000;
	sampling = event_open(&attr, 0, -1, -1);
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	whole_cpu = event_open(&attr, -1, test_cpu(0), -1);

	EXPECT_EQ(EINVAL, ioctl(counting, LBR_STACK_IOC_FREEZE_ON_OVERFLOW, 0) ? errno : 0);
	EXPECT_EQ(EINVAL, ioctl(whole_cpu, LBR_STACK_IOC_FREEZE_ON_OVERFLOW, 0) ? errno : 0);
	EXPECT_EQ(EINVAL, ioctl(sampling, LBR_STACK_IOC_FREEZE_ON_OVERFLOW, 1000) ? errno : 0);
}

TEST_HARNESS_MAIN
