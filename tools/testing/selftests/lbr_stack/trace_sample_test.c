// SPDX-License-Identifier: GPL-2.0
/* What the branch stack of a tracepoint's perf sample holds. */
#include "lib/harness.h"
#include "lib/random.h"
#include "trace/sampler.h"
#include "trace/tracefs.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

static struct seen block_at(struct puppet *puppet, int depth, struct sampler *sampler)
{
	/* A full ring would drop the sample. */
	sampler_drain(sampler);
	puppet_go_to(puppet, depth);
	puppet_run(puppet);
	return sampler_last(sampler, puppet_tid(puppet));
}

/* Each sample must be of this very block, not of the one before. */
static bool follows(struct puppet *puppet, struct sampler *sampler)
{
	static const int depths[] = { 5, 10, 7, 12, 8, 3, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		struct seen seen = block_at(puppet, depths[i], sampler);

		if (!seen_is_whole_stack(&seen, puppet))
			return false;
	}
	return true;
}

TEST_F(calls, per_task)
{
	struct puppet *puppet = puppet_start(NULL);

	require_tracepoint(SCHED_SWITCH);
	EXPECT_TRUE(follows(puppet, sampler_open(SCHED_SWITCH, CALL_GRAPH_LBR, puppet_tid(puppet),
						 -1)));
}

TEST_F(calls, system_wide)
{
	struct puppet *before = puppet_start(NULL), *after;
	struct sampler *sampler;

	require_tracepoint(SCHED_SWITCH);
	sampler = sampler_open(SCHED_SWITCH, CALL_GRAPH_LBR, -1, test_cpu(0));
	after = puppet_start(NULL);
	pin(puppet_tid(before), 0);
	pin(puppet_tid(after), 0);
	EXPECT_TRUE(follows(before, sampler));
	EXPECT_TRUE(follows(after, sampler));
}

/* perf report --stitch-lbr overruns an array if a sample is deeper than the hardware. */
TEST_F(calls, hw_index_caps_at_the_hardware_depth)
{
	struct puppet *puppet = puppet_start("call-stack");
	struct sampler *capped, *whole;
	int depth = hardware_depth();
	struct seen seen;

	require_tracepoint(SCHED_SWITCH);
	capped = sampler_open(SCHED_SWITCH, CALL_GRAPH_LBR, puppet_tid(puppet), -1);
	whole = sampler_open(SCHED_SWITCH, CALL_STACK, puppet_tid(puppet), -1);
	puppet_step_to(puppet, 2 * depth, 3);

	seen = sampler_last(capped, puppet_tid(puppet));
	EXPECT_TRUE(seen_is_innermost(&seen, puppet, depth - 1));
	EXPECT_EQ(LBR_STACK_FLAG_TRUNCATED, seen.lacks);
	seen = sampler_last(whole, puppet_tid(puppet));
	EXPECT_TRUE(seen_is_whole_stack(&seen, puppet));
}

TEST_F(calls, says_whether_it_is_whole)
{
	struct puppet *puppet;
	struct sampler *sampler;
	struct seen seen;

	require_tracepoint(SCHED_SWITCH);
	setting_set(LBR_SYSFS "max_frames", "80");
	puppet = puppet_start("call-stack");
	sampler = sampler_open(SCHED_SWITCH, CALL_STACK, puppet_tid(puppet), -1);
	seen = block_at(puppet, 80, sampler);
	EXPECT_TRUE(seen_is_whole_stack(&seen, puppet));
	EXPECT_EQ(80, seen.proven);

	seen = block_at(puppet, 81, sampler);
	EXPECT_TRUE(seen_is_innermost(&seen, puppet, 80));
	EXPECT_EQ(LBR_STACK_FLAG_TRUNCATED, seen.lacks);
}

/* perf reads the first entry even if there is none. */
TEST_F(calls, empty_stack_is_the_user_ip)
{
	struct puppet *puppet = puppet_start(NULL);
	struct seen seen;

	require_tracepoint(SCHED_SWITCH);
	seen = block_at(puppet, 0,
			sampler_open(SCHED_SWITCH, CALL_GRAPH_LBR, puppet_tid(puppet), -1));
	ASSERT_EQ(1, seen.nr);
	EXPECT_EQ(puppet->stage->ip, seen.from[0]);
	EXPECT_EQ(puppet->stage->ip, seen.to[0]);
}

TEST_F(calls, system_call)
{
	struct puppet *puppet = puppet_start(NULL);

	require_tracepoint("raw_syscalls/sys_enter");
	EXPECT_TRUE(follows(puppet, sampler_open("raw_syscalls/sys_enter", CALL_GRAPH_LBR,
						 puppet_tid(puppet), -1)));
	/* Reading the live ring must leave the record as it was. */
	EXPECT_EQ(1, puppet_capture(puppet)->nr);
}

TEST_F(calls, page_fault)
{
	struct puppet *puppet = puppet_start(NULL);
	struct sampler *sampler;
	struct seen seen;

	require_tracepoint("exceptions/page_fault_user");
	sampler = sampler_open("exceptions/page_fault_user", CALL_GRAPH_LBR, puppet_tid(puppet),
			       -1);
	/* The stack grows to new pages. The proofs that the first fault needs come after it. */
	for (int round = 1; round <= 2; round++) {
		puppet_go_to(puppet, 0);
		puppet_run(puppet);
		puppet->stage->watched = puppet->stage->sp - (round << 20);
		/* The same calls each time, with no switch since. */
		srand48(random_seed());
		puppet_go_to(puppet, 9);
		puppet_queue(puppet, OP_TOUCH, 0);
		seen = block_at(puppet, 9, sampler);
	}
	EXPECT_TRUE(seen_is_whole_stack(&seen, puppet));
}

static uint64_t grown_by_burning(struct puppet *puppet, struct sampler *sampler, int loops,
				 int counter)
{
	uint64_t before = sampler->counters[counter];
	struct seen seen;

	puppet_queue(puppet, OP_BURN, loops);
	seen = block_at(puppet, puppet->depth + 1, sampler);
	if (!seen_is_whole_stack(&seen, puppet))
		die("the counters of the group spoil the stack");
	return sampler->counters[counter] - before;
}

/* perf record -e '{sched:sched_switch,cycles:u,instructions:u}:S' */
TEST_F(calls, group_counts_each_stretch_on_the_cpu)
{
	static const int members[] = { PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS };
	struct puppet *puppet = puppet_start(NULL);
	struct perf_event_attr attr;
	struct sampler *sampler;

	require_tracepoint(SCHED_SWITCH);
	attr = tracepoint_attr(SCHED_SWITCH, CALL_GRAPH_LBR);
	attr.sample_type |= PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP;
	sampler = sampler_adopt(&attr, event_try(&attr, puppet_tid(puppet), -1, -1));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		attr = user_event(PERF_TYPE_HARDWARE, members[i]);
		event_open(&attr, puppet_tid(puppet), -1, sampler->fd);
	}

	block_at(puppet, 1, sampler);
	EXPECT_GT(grown_by_burning(puppet, sampler, 60000, 1), 0);
	EXPECT_GE(grown_by_burning(puppet, sampler, 60000, 2), 60000);
	EXPECT_LT(grown_by_burning(puppet, sampler, 1, 2), 6000);
}

TEST_F(plain, last_branches)
{
	struct sampler *sampler;
	struct walker walker;
	struct seen seen;

	require_mode("branches");
	require_tracepoint(SCHED_SWITCH);
	walker_start(&walker, NULL, NULL);
	sampler = sampler_open(SCHED_SWITCH, ANY_USER_BRANCH, walker.pid, -1);
	for (int i = 0; i < 10; i++) {
		walker_run(&walker, 100);
		ASSERT_TRUE(walker_shows_newest(&walker, 1, hardware_depth()));
		seen = sampler_last(sampler, walker.pid);
		ASSERT_TRUE(seen_is_capture(&seen, &walker.capture));
	}
}

TEST_F(plain, idle_task_has_no_entries)
{
	struct sampler *sampler;
	uint64_t since = 0;

	require_mode("branches");
	require_tracepoint(SCHED_SWITCH);
	pin(0, 0);
	sampler = sampler_open(SCHED_SWITCH, ANY_USER_BRANCH | PERF_SAMPLE_BRANCH_HW_INDEX, -1,
			       test_cpu(0));
	do {
		while (!sampler_next(sampler))
			keep_waiting(&since, "the CPU to idle");
	} while (sampler->seen.tid);
	EXPECT_EQ(0, sampler->seen.nr);
}

TEST_F(plain, task_in_another_mode_has_no_entries)
{
	struct sampler *sampler;
	struct puppet *puppet;

	require_mode("call-stack");
	require_tracepoint(SCHED_SWITCH);
	puppet = puppet_start("call-stack");
	sampler = sampler_open(SCHED_SWITCH, ANY_USER_BRANCH, puppet_tid(puppet), -1);
	EXPECT_EQ(0, block_at(puppet, 6, sampler).nr);
	EXPECT_STREQ("call-stack", puppet_capture(puppet)->mode);
	EXPECT_EQ(6, puppet->capture.nr);
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
