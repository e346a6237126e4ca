// SPDX-License-Identifier: GPL-2.0
/* Tracing gives an unprivileged user no kernel address, and no other user's branches. */
#include <fcntl.h>

#include "lib/harness.h"
#include "trace/sampler.h"
#include "trace/tracefs.h"

/* It is the only mapping of a puppet that has code, and it is smaller than this. */
#define PUPPET_SIZE	0x100000

FIXTURE(nobody) {
	struct puppet *own;
	struct puppet *roots;
};

FIXTURE_VARIANT(nobody) {
	const char *mode;
	uint64_t filter;
};

FIXTURE_VARIANT_ADD(nobody, call_stack) { "call-stack", CALL_GRAPH_LBR };
FIXTURE_VARIANT_ADD(nobody, branches) { "branches", ANY_USER_BRANCH };

FIXTURE_SETUP(nobody)
{
	test_begin(_metadata);
	require_mode(variant->mode);
	require_tracepoint(SCHED_SWITCH);
	setting_set(PERF_PARANOID, "2");
	/* On one CPU they share one ring of registers. */
	pin(0, 0);
	self->own = puppet_start_program(sibling_file("puppet64"), NULL, become_nobody);
	self->roots = puppet_start(variant->mode);
}

FIXTURE_TEARDOWN(nobody)
{
	cleanup_run();
}

/* The saved ID stays root's, for the way back. */
static void act_as(uid_t id)
{
	if (setresuid(-1, 0, -1) || setresgid(id, id, 0) || setresuid(id, id, 0))
		die("cannot act as user %u: %m", id);
}

static int open_as_nobody(struct perf_event_attr *attr, pid_t tid, int cpu)
{
	int fd;

	act_as(NOBODY);
	fd = event_try(attr, tid, cpu, -1);
	act_as(0);
	return fd;
}

static bool is_in(const struct puppet *puppet, uint64_t address)
{
	return address - puppet->stage->ip + PUPPET_SIZE < 2UL * PUPPET_SIZE;
}

/* Runs both by turns, and returns how many entries the unprivileged one was shown. */
static int count_own_entries(struct sampler *sampler, struct puppet *own, struct puppet *roots)
{
	const struct seen *seen = &sampler->seen;
	int entries = 0;

	if (is_in(own, roots->stage->ip))
		die("the puppets cannot be told apart: is address randomization off?");

	for (int round = 0; round < 20; round++) {
		puppet_go_to(roots, 3 + round % 9);
		puppet_run(roots);
		/* Few branches, so that the ring would still hold the other's. */
		puppet_go_to(own, 1 + round % 2);
		puppet_run(own);
	}
	while (sampler_next(sampler)) {
		for (int i = 0; i < seen->nr; i++, entries++) {
			if (!is_in(own, seen->from[i]) || (seen->to[i] && !is_in(own, seen->to[i])))
				die("foreign branch %#lx -> %#lx", seen->from[i], seen->to[i]);
		}
	}
	return entries;
}

/* These fire with user registers, so even the usual perf_event_paranoid allows them. */
TEST_F(nobody, sees_only_own_branches_at_system_calls)
{
	struct perf_event_attr attr;
	struct sampler *sampler;

	require_tracepoint("syscalls/sys_enter_futex");
	attr = tracepoint_attr("syscalls/sys_enter_futex", variant->filter);
	attr.exclude_kernel = 1;
	sampler = sampler_adopt(&attr, open_as_nobody(&attr, puppet_tid(self->own), -1));
	EXPECT_GE(count_own_entries(sampler, self->own, self->roots), 30);
}

TEST_F(nobody, sees_only_own_branches_at_switches)
{
	struct perf_event_attr attr = tracepoint_attr(SCHED_SWITCH, variant->filter);
	struct sampler *sampler;

	EXPECT_EQ(-EACCES, open_as_nobody(&attr, puppet_tid(self->own), -1));
	setting_set(PERF_PARANOID, "1");
	sampler = sampler_adopt(&attr, open_as_nobody(&attr, puppet_tid(self->own), -1));
	EXPECT_GE(count_own_entries(sampler, self->own, self->roots), 30);
}

/* The kernel delivers sched_waking to the events of the task that is woken. */
TEST_F(nobody, gets_no_branches_of_a_waker)
{
	struct perf_event_attr attr = tracepoint_attr("sched/sched_waking", variant->filter);
	struct sampler *sampler;
	int wakings = 0;

	setting_set(PERF_PARANOID, "1");
	arm_process(getpid(), variant->mode);
	sampler = sampler_adopt(&attr, open_as_nobody(&attr, puppet_tid(self->own), test_cpu(0)));
	for (int i = 0; i < 5; i++)
		puppet_run(self->own);

	while (sampler_next(sampler)) {
		if (sampler->seen.tid == puppet_tid(self->own))
			continue;
		wakings++;
		EXPECT_EQ(0, sampler->seen.nr);
	}
	require(wakings, "this kernel gives no samples to a task that is off the CPU");
}

TEST_F(nobody, cannot_watch_others)
{
	struct perf_event_attr attr = tracepoint_attr(SCHED_SWITCH, variant->filter);
	struct puppet *unarmed = puppet_start(NULL);

	setting_set(PERF_PARANOID, "1");
	EXPECT_EQ(-EACCES, open_as_nobody(&attr, puppet_tid(unarmed), -1));
	EXPECT_EQ(-EACCES, open_as_nobody(&attr, -1, test_cpu(0)));
	puppet_run(unarmed);
	EXPECT_STREQ("off", puppet_capture(unarmed)->mode);
}

TEST_F(nobody, cannot_ask_for_kernel_branches)
{
	struct perf_event_attr attr = tracepoint_attr(SCHED_SWITCH,
						      variant->filter | PERF_SAMPLE_BRANCH_KERNEL);

	attr.exclude_kernel = 1;
	EXPECT_EQ(-EACCES, open_as_nobody(&attr, puppet_tid(self->own), -1));
	setting_set(PERF_PARANOID, "1");
	EXPECT_EQ(-EOPNOTSUPP, open_as_nobody(&attr, puppet_tid(self->own), -1));
}

TEST_F(nobody, cannot_read_the_trace_event)
{
	struct perf_event_attr attr = tracepoint_attr("sched/sched_switch_lbr", 0);
	int fd, error;

	attr.sample_type = PERF_SAMPLE_RAW;
	setting_set(PERF_PARANOID, "0");
	EXPECT_EQ(-EPERM, open_as_nobody(&attr, -1, test_cpu(0)));

	act_as(NOBODY);
	fd = open(TRACEFS "trace_pipe", O_RDONLY | O_NONBLOCK);
	error = errno;
	act_as(0);
	EXPECT_EQ(-1, fd);
	EXPECT_EQ(EACCES, error);
}

TEST_HARNESS_MAIN
