// SPDX-License-Identifier: GPL-2.0
/* Call stacks through fork and exec, and through all that upsets the hardware's pairing. */
#include "lib/harness.h"
#include "lib/verdict.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

TEST_F(calls, follows_calls_and_returns)
{
	struct puppet *puppet = puppet_start("call-stack");

	for (int depth = 0; depth <= 10; depth++) {
		puppet_go_to(puppet, depth);
		ASSERT_TRUE(puppet_shows_whole_stack(puppet));
	}
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, fork_keeps_the_open_calls)
{
	struct puppet *puppet = puppet_start_at(5);

	/* Frames that are still only in the registers, too. */
	puppet_go_to(puppet, 8);
	puppet_queue(puppet, OP_FORK, 0);
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, parent_is_untouched_by_fork_and_vfork)
{
	for (enum opcode code = OP_CALL_FORKED; code <= OP_CALL_VFORKED; code++) {
		struct puppet *puppet = puppet_start_at(3);

		puppet_go_to(puppet, 5);
		puppet_queue(puppet, code, 0);
		puppet_go_to(puppet, 8);
		EXPECT_TRUE(puppet_stays_whole(puppet));
	}
}

TEST_F(calls, new_thread_starts_empty)
{
	struct puppet *parent = puppet_start_at(5), *thread = puppet_start_thread(parent);

	EXPECT_TRUE(puppet_shows_whole_stack(thread));
	puppet_go_to(thread, 3);
	EXPECT_TRUE(puppet_shows_whole_stack(thread));
	EXPECT_TRUE(puppet_shows_whole_stack(parent));
}

TEST_F(calls, exec_starts_empty)
{
	struct puppet *puppet = puppet_start_at(5);

	puppet_go_to(puppet, 8);
	puppet_queue(puppet, OP_EXEC, 0);
	puppet_go_to(puppet, 2);
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, exec_by_a_thread_starts_empty)
{
	struct puppet *thread = puppet_start_thread(puppet_start_at(5));

	puppet_go_to(thread, 3);
	puppet_queue(thread, OP_EXEC, 0);
	puppet_go_to(thread, 2);
	EXPECT_TRUE(puppet_stays_whole(thread));
}

TEST_F(calls, armed_late_is_whole_at_its_next_block)
{
	struct puppet *puppet = puppet_start(NULL), *thread = puppet_start_thread(puppet);

	puppet_step_to(puppet, 50, 50);
	puppet_step_to(thread, 50, 50);
	arm_process(puppet_tid(puppet), "call-stack");
	puppet_run(puppet);
	puppet_run(thread);
	EXPECT_TRUE(puppet_stays_whole(puppet));
	EXPECT_TRUE(puppet_stays_whole(thread));
}

/* Its text is not mapped until it runs, so the outer functions are only in the page cache. */
TEST_F(calls, forked_child_that_is_armed_late_is_whole)
{
	struct puppet *puppet = puppet_start(NULL);

	puppet_go_to(puppet, 40);
	puppet_queue(puppet, OP_FORK, 0);
	puppet_run(puppet);
	arm_process(puppet_tid(puppet), "call-stack");
	puppet_run(puppet);
	EXPECT_TRUE(puppet_shows_whole_stack(puppet));
}

TEST_F(calls, jump_leaves_no_dead_frames)
{
	struct puppet *puppet = puppet_start_at(3);

	for (int far = 1; far < 3 * hardware_depth(); far += 7) {
		puppet_go_to(puppet, 3 + far);
		if (far % 2)
			puppet_run(puppet);
		puppet_queue(puppet, OP_JUMP, 3);
		puppet_go_to(puppet, 3 + far % 5);
		ASSERT_TRUE(puppet_shows_whole_stack(puppet));
		puppet_go_to(puppet, 3);
	}
}

TEST_F(calls, stray_return_closes_no_frame)
{
	struct puppet *puppet = puppet_start_at(6);

	for (int i = 0; i < 10; i++) {
		puppet_queue(puppet, OP_STRAY_RETURN, 0);
		ASSERT_TRUE(puppet_shows_whole_stack(puppet));
	}
}

/* A second stack has no first function to land on, so it shows what the hardware saw. */
TEST_F(calls, coroutine_shows_only_its_own_frames)
{
	struct puppet *puppet = puppet_start_at(8);

	puppet_queue(puppet, OP_SWITCH, 0);
	for (int depth = 1; depth <= 4; depth++) {
		puppet_queue(puppet, OP_CALL, 0);
		ASSERT_TRUE(puppet_shows_flagged_stack(puppet, LBR_STACK_FLAG_TRUNCATED,
						       depth > 2));
	}
	puppet_queue(puppet, OP_SWITCH, 0);
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

static int known_targets(const struct capture *capture)
{
	int known = 0;

	for (int i = 0; i < capture->nr; i++)
		known += capture->entries[i].to != 0;
	return known;
}

TEST_F(calls, indirect_calls_and_signals_have_their_targets)
{
	struct puppet *puppet = puppet_start("call-stack");
	int complete = 0;

	for (int round = 0; round < 20; round++) {
		puppet_go_to(puppet, 0);
		for (int i = 0; i < 3; i++)
			puppet_queue(puppet, OP_CALL_INDIRECT,
				     (round * 8 + i) % NR_SITES * NR_SITES);
		puppet_queue(puppet, OP_SIGNAL, 0);
		puppet_run(puppet);
		puppet_queue(puppet, OP_CALL_INDIRECT, 0);
		ASSERT_TRUE(puppet_shows_whole_stack(puppet));
		complete += known_targets(&puppet->capture) == 5;
	}
	/* A preemption in the middle of a proof can lose the hardware's account. */
	EXPECT_GE(complete, 17);
}

TEST_F(calls, survives_a_change_of_switch_path)
{
	struct puppet *puppet = puppet_start_at(6);

	require_switch_path(strcmp(variant->path, "fast") ? "fast" : "full");
	puppet_go_to(puppet, 4);
	puppet_go_to(puppet, 7);
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, handler_sits_on_the_interrupted_frames)
{
	struct puppet *puppet = puppet_start_at(2);

	for (int nesting = 0; nesting < 3; nesting++) {
		puppet_go_to(puppet, puppet->depth + 1);
		puppet_queue(puppet, OP_SIGNAL, 0);
		puppet_go_to(puppet, puppet->depth + nesting);
		ASSERT_TRUE(puppet_shows_whole_stack(puppet));
	}
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, is_whole_after_10000_signals)
{
	struct puppet *puppet = puppet_start_at(10);

	for (int i = 1; i <= 10000; i++) {
		puppet_queue(puppet, OP_SIGNAL, 0);
		puppet_go_to(puppet, 11 + i % 3);
		puppet_go_to(puppet, 10);
		if (i % 1000 == 0)
			ASSERT_TRUE(puppet_shows_whole_stack(puppet));
	}
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, leaves_out_zero_length_calls)
{
	struct puppet *puppet = puppet_start_at(3);

	for (int i = 0; i < 200; i++) {
		puppet_queue(puppet, OP_ZERO_LENGTH_CALL, 0);
		puppet_go_to(puppet, i < 3 ? 4 + i : 6);
		ASSERT_TRUE(puppet_shows_whole_stack(puppet));
	}
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

/* The return pops that entry instead of its own, where no switch can see it. */
TEST_F(calls, survives_an_unseen_zero_length_call)
{
	struct puppet *puppet = puppet_start_at(5);

	for (int i = 0; i < 300; i++) {
		puppet_go_to(puppet, 6);
		puppet_queue(puppet, OP_ZERO_LENGTH_CALL, 0);
		puppet_go_to(puppet, 5);
		ASSERT_TRUE(puppet_shows_whole_stack(puppet));
	}
}

TEST_F(calls, retpoline_is_one_frame)
{
	struct puppet *puppet = puppet_start_at(2);

	for (int i = 0; i < 3; i++)
		puppet_queue(puppet, OP_CALL_RETPOLINE, i * NR_SITES);
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, of_a_32_bit_task)
{
	struct puppet *puppet;

	require(puppet32_runs(), "needs CONFIG_IA32_EMULATION");
	puppet = puppet_start_program(sibling_file("puppet32"), "call-stack", NULL);
	puppet_go_to(puppet, 3);
	puppet_queue(puppet, OP_ZERO_LENGTH_CALL, 0);
	puppet_queue(puppet, OP_SIGNAL, 0);
	puppet_go_to(puppet, 6);
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, grows_to_100_frames)
{
	setting_set(LBR_SYSFS "max_frames", "128");
	EXPECT_TRUE(puppet_stays_whole(puppet_start_at(100)));
}

TEST_F(calls, grows_to_100_frames_by_recursion)
{
	struct puppet *puppet;

	setting_set(LBR_SYSFS "max_frames", "128");
	puppet = puppet_start("call-stack");
	while (puppet->depth < 100) {
		puppet_queue(puppet, OP_CALL, 0);
		if (puppet->depth % safe_stride() == 0)
			puppet_run(puppet);
	}
	EXPECT_TRUE(puppet_shows_whole_stack(puppet));
	puppet_step_to(puppet, 3, safe_stride());
	EXPECT_TRUE(puppet_shows_whole_stack(puppet));
}

TEST_F(calls, grows_to_the_largest_limit)
{
	setting_set(LBR_SYSFS "max_frames", "1024");
	EXPECT_TRUE(puppet_shows_whole_stack(puppet_start_at(1024)));
}

TEST_F(calls, past_the_limit_is_flagged)
{
	struct puppet *puppet;

	setting_set(LBR_SYSFS "max_frames", "40");
	puppet = puppet_start_at(40);
	EXPECT_TRUE(puppet_shows_whole_stack(puppet));
	puppet_step_to(puppet, 60, safe_stride());
	EXPECT_TRUE(puppet_shows_flagged_stack(puppet, LBR_STACK_FLAG_TRUNCATED, 40));
	EXPECT_EQ(40, puppet->capture.nr);
	while (puppet->depth > 41) {
		puppet_queue(puppet, OP_RETURN, 0);
		ASSERT_TRUE(puppet_shows_flagged_stack(puppet, LBR_STACK_FLAG_TRUNCATED, 40));
	}
	puppet_queue(puppet, OP_RETURN, 0);
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, is_whole_after_a_lap)
{
	int ring = hardware_depth();

	for (int calls = ring + 1; calls <= 2 * ring + 1; calls += ring / 2) {
		struct puppet *puppet = puppet_start_at(4);

		puppet_go_to(puppet, 4 + calls);
		EXPECT_TRUE(puppet_shows_whole_stack(puppet));
	}
}

/* TOS comes back to where it was, or to there modulo the size of the ring. */
TEST_F(calls, is_not_fooled_by_whole_laps)
{
	int ring = hardware_depth();

	for (int laps = 1; laps <= 2; laps++) {
		struct puppet *puppet = puppet_start_at(2 * ring + 5);

		puppet_go_to(puppet, puppet->depth - laps * ring);
		EXPECT_TRUE(puppet_shows_whole_stack(puppet));
		puppet_go_to(puppet, puppet->depth + laps * ring);
		puppet_go_to(puppet, puppet->depth - laps * ring);
		EXPECT_TRUE(puppet_shows_whole_stack(puppet));

		puppet = puppet_start_at(2 * ring + 5);
		puppet_go_to(puppet, puppet->depth - laps * ring);
		puppet_go_to(puppet, puppet->depth + laps * ring);
		EXPECT_TRUE(puppet_shows_whole_stack(puppet));
	}
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
