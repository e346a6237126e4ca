// SPDX-License-Identifier: GPL-2.0
/*
 * Random call trees: every capture is compared with the task's own stack.
 *
 * Options come from the environment: LBR_TEST_SEED, LBR_TEST_CAPTURES,
 * LBR_TEST_DEPTH, LBR_TEST_THREADS and LBR_TEST_DISTURB.
 */
#include <sys/syscall.h>

#include "lib/disturb.h"
#include "lib/harness.h"
#include "lib/improvise.h"
#include "lib/random.h"
#include "lib/verdict.h"

#define TIMEOUT			3600
/* Then the puppets start afresh, with no step known. */
#define CAPTURES_PER_ROUND	250
#define WHOLE_PERCENT		99

struct player {
	struct actor actor;
	bool contested;		/* perf may have had the hardware during this script */
};

struct trial {
	const char *program;
	int captures;
	int max_depth;
	unsigned int kinds;
	bool arm_late;

	struct disturber disturber;
	struct player players[MAX_PUPPETS];
	int nr_players;
	int seen, sleeps, whole, busy, truncated, partial, on_second;
};

static void release(struct trial *trial, struct player *player)
{
	pid_t tid = puppet_tid(player->actor.puppet);

	improvise(&player->actor);
	/* From inside a child, a script may return to a parent that perf watches. */
	player->contested = disturber_contests(&trial->disturber, tid) ||
			    (player->contested && trial->disturber.rival_steps);
}

static void start_round(struct trial *trial)
{
	const char *mode = trial->arm_late ? NULL : "call-stack";
	struct puppet *first = puppet_start_program(sibling_file(trial->program), mode, NULL);

	for (int i = 0; i < trial->nr_players; i++) {
		struct player *player = &trial->players[i];

		*player = (struct player){
			.actor.puppet = i ? puppet_start_thread(first) : first,
			.actor.max_depth = trial->max_depth,
			.actor.kinds = trial->disturber.kinds,
			.contested = trial->disturber.rival_steps,
		};
		puppet_queue(player->actor.puppet, OP_MIGRATE, test_cpu(i % 2));
		if (trial->arm_late) {
			puppet_go_to(player->actor.puppet, random_between(1, trial->max_depth));
			puppet_run(player->actor.puppet);
		}
	}
	if (trial->arm_late)
		arm_process(puppet_tid(first), "call-stack");
	for (int i = 0; i < trial->nr_players; i++)
		release(trial, &trial->players[i]);
}

static void judge(struct trial *trial, const struct player *player)
{
	struct puppet *puppet = player->actor.puppet;
	const struct capture *capture = puppet_capture(puppet);
	const char *fault = puppet_fault(puppet);

	trial->seen++;
	if (player->contested && !strcmp(capture->status, "busy")) {
		trial->busy++;
		return;
	}
	if (fault) {
		puppet_complain(puppet, fault);
		die("capture %d is wrong", trial->seen);
	}

	trial->truncated += !!(capture->flags & LBR_STACK_FLAG_TRUNCATED);
	trial->partial += !!(capture->flags & LBR_STACK_FLAG_PARTIAL);
	trial->on_second += puppet->on_second;
	/* A preemption has little time for proofs, and a second stack is never whole. */
	if (!puppet->spinning && !puppet->on_second) {
		trial->sleeps++;
		trial->whole += !(capture->flags & FLAGS_INCOMPLETE);
		if (capture->flags & FLAGS_INCOMPLETE && option("LBR_TEST_SHOW_SHORT", 0))
			puppet_complain(puppet, "it is short");
	}
}

/* An exec resets the handler, and a spinning puppet could be caught inside it. */
static void interrupt(const struct actor *actor)
{
	if (!actor->execs && !actor->puppet->spinning)
		syscall(SYS_tkill, puppet_tid(actor->puppet), SIGUSR2);
}

static void disturb(struct trial *trial, const struct player *parked)
{
	struct player *other = &trial->players[random_below(trial->nr_players)];

	disturber_step(&trial->disturber, puppet_tid(parked->actor.puppet));
	for (int i = 0; i < trial->nr_players; i++) {
		struct player *player = &trial->players[i];

		if (disturber_contests(&trial->disturber,
				       player == parked ? puppet_tid(player->actor.puppet) : -1))
			player->contested = true;
	}
	if (trial->disturber.kinds & DISTURB_SIGNALS && one_in(4) && other != parked)
		interrupt(&other->actor);
}

static void run_trial(struct trial *trial)
{
	trial->captures = option("LBR_TEST_CAPTURES", trial->captures);
	trial->max_depth = option("LBR_TEST_DEPTH", trial->max_depth);
	trial->nr_players = option("LBR_TEST_THREADS", 4);
	if (trial->captures < 1 || trial->max_depth < 1 || trial->max_depth > MAX_DEPTH ||
	    trial->nr_players < 1 || trial->nr_players > MAX_PUPPETS)
		die("captures must be at least 1, depth 1 to %d, and threads 1 to %d", MAX_DEPTH,
		    MAX_PUPPETS);
	disturber_start(&trial->disturber, trial->kinds);
	pin(0, 0);

	while (trial->seen < trial->captures) {
		start_round(trial);
		for (int i = 0; i < CAPTURES_PER_ROUND && trial->seen < trial->captures; i++) {
			struct player *player = &trial->players[i % trial->nr_players];

			puppet_wait(player->actor.puppet);
			judge(trial, player);
			disturb(trial, player);
			release(trial, player);
		}
		puppet_stop(trial->players[0].actor.puppet);
	}
	note("seed %ld, depth 1 to %d: %d captures, none wrong", random_seed(), trial->max_depth,
	     trial->seen);
	note("%d of %d sleeps on the first stack are whole", trial->whole, trial->sleeps);
	note("%d truncated, %d partial, %d busy, %d on a second stack", trial->truncated,
	     trial->partial, trial->busy, trial->on_second);
	if (trial->disturber.kinds & (DISTURB_HOTPLUG | DISTURB_PERF))
		note("%d unplugs, %d perf events", trial->disturber.nr_unplugs,
		     trial->disturber.nr_rivals);
}

/* Three times round the largest ring, and within the default limit. */
#define DEPTH	100

static int captures(int usually, int in_a_long_run)
{
	return option("LBR_TEST_LONG", 0) ? in_a_long_run : usually;
}

static bool mostly_whole(const struct trial *trial)
{
	return trial->whole * 100L > trial->sleeps * (long)WHOLE_PERCENT;
}

TEST_F_TIMEOUT(calls, calm, TIMEOUT)
{
	struct trial trial = {
		.program = "puppet64",
		.captures = captures(3000, 10000),
		.max_depth = DEPTH,
		.kinds = DISTURB_SCHEDULING,
	};

	run_trial(&trial);
	EXPECT_TRUE(mostly_whole(&trial));
}

TEST_F_TIMEOUT(calls, disturbed, TIMEOUT)
{
	struct trial trial = {
		.program = "puppet64",
		.captures = captures(2000, 100000),
		.max_depth = DEPTH,
		.kinds = DISTURB_ALL,
	};

	run_trial(&trial);
	EXPECT_TRUE(mostly_whole(&trial));
}

TEST_F_TIMEOUT(calls, past_max_frames, TIMEOUT)
{
	struct trial trial = {
		.program = "puppet64",
		.captures = captures(250, 10000),
		.max_depth = 48,
		.kinds = DISTURB_SCHEDULING | DISTURB_SIGNALS | DISTURB_JUMPS,
	};

	setting_set(LBR_SYSFS "max_frames", "32");
	run_trial(&trial);
	EXPECT_GT(trial.truncated, 0);
}

TEST_F_TIMEOUT(calls, armed_late, TIMEOUT)
{
	struct trial trial = {
		.program = "puppet64",
		.captures = captures(250, 10000),
		.max_depth = DEPTH,
		.kinds = DISTURB_SCHEDULING | DISTURB_SIGNALS | DISTURB_JUMPS,
		.arm_late = true,
	};

	run_trial(&trial);
	EXPECT_TRUE(mostly_whole(&trial));
}

TEST_F_TIMEOUT(calls, compat, TIMEOUT)
{
	struct trial trial = {
		.program = "puppet32",
		.captures = captures(250, 10000),
		.max_depth = DEPTH,
		.kinds = DISTURB_ALL & ~(DISTURB_HOTPLUG | DISTURB_PERF),
	};

	require(puppet32_runs(), "needs CONFIG_IA32_EMULATION");
	run_trial(&trial);
	EXPECT_TRUE(mostly_whole(&trial));
}

TEST_HARNESS_MAIN
