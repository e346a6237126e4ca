// SPDX-License-Identifier: GPL-2.0
/*
 * Readers, arming, resizing, freezing, fork, exec, core dumps, signals, hotplug,
 * perf and failed allocations all at once, for LBR_TEST_SECONDS. A task may then
 * have any status or mode, but whatever it shows as current must be true.
 */
#include "lib/chaos.h"
#include "lib/disturb.h"
#include "lib/harness.h"
#include "lib/improvise.h"
#include "lib/random.h"
#include "lib/verdict.h"

#define NR_WALKERS		2
#define NR_ACTORS		(NR_VICTIMS - NR_WALKERS)
#define TURNS_PER_ROUND		20
#define NO_TIMEOUT		0

struct stress {
	struct chaos *chaos;
	struct disturber disturber;
	struct walker walkers[NR_WALKERS];
	long stacks;
	long histories;
};

static bool is_current(const struct capture *capture)
{
	return capture_ok(capture) &&
	       !(capture->flags & (LBR_STACK_FLAG_STALE | LBR_STACK_FLAG_FROZEN));
}

static void judge_puppet(struct stress *stress, struct puppet *puppet)
{
	const struct capture *capture = puppet_capture(puppet);
	const char *fault;

	if (!is_current(capture) || strcmp(capture->mode, "call-stack"))
		return;
	fault = puppet_fault(puppet);
	if (fault) {
		puppet_complain(puppet, fault);
		die("a wrong stack");
	}
	stress->stacks++;
}

/* With bts_kernel, a trace has them among the task's own. */
static void drop_kernel_branches(struct capture *capture)
{
	int kept = 0;

	for (int i = 0; i < capture->nr; i++)
		if (!is_kernel_address(capture->entries[i].from | capture->entries[i].to))
			capture->entries[kept++] = capture->entries[i];
	capture->nr = kept;
}

static void judge_walker(struct stress *stress, struct walker *walker)
{
	struct capture *capture = &walker->capture;

	capture_read(capture, walker->pid);
	if (!is_current(capture) || !strcmp(capture->mode, "call-stack"))
		return;
	capture->nr = capture_contiguous(capture);
	if (!strcmp(capture->mode, "bts"))
		drop_kernel_branches(capture);
	if (!walker_matches(walker, walker->walk->count)) {
		walker_complain(walker, "these are not the newest branches");
		die("a wrong history");
	}
	stress->histories++;
}

static void set_victim(struct stress *stress, int index, pid_t tid)
{
	__atomic_store_n(&stress->chaos->victims[index], tid, __ATOMIC_RELAXED);
}

/* Or most tasks would soon be off or frozen, and there would be little to judge. */
static void revive(pid_t tid, const char *mode)
{
	file_write(thread_file(tid, "lbr_mode"), mode);
	file_write(thread_file(tid, "lbr_freeze"), "0");
}

static void run_round(struct stress *stress)
{
	struct actor actors[NR_ACTORS];

	for (int i = 0; i < NR_ACTORS; i++) {
		actors[i] = (struct actor){
			.puppet = i ? puppet_start_thread(actors[0].puppet) : puppet_start(NULL),
			.max_depth = random_between(4, 60),
			.kinds = stress->disturber.kinds,
		};
		revive(puppet_tid(actors[i].puppet), "call-stack");
	}
	for (int i = 0; i < NR_ACTORS; i++)
		improvise(&actors[i]);

	for (int turn = 0; turn < TURNS_PER_ROUND * NR_ACTORS; turn++) {
		struct actor *actor = &actors[turn % NR_ACTORS];
		struct walker *walker = &stress->walkers[random_below(NR_WALKERS)];

		puppet_wait(actor->puppet);
		judge_puppet(stress, actor->puppet);
		set_victim(stress, turn % NR_ACTORS, puppet_tid(actor->puppet));
		disturber_step(&stress->disturber, puppet_tid(actor->puppet));
		if (one_in(2))
			revive(puppet_tid(actor->puppet), "call-stack");
		improvise(actor);
		if (!one_in(4))
			continue;
		walker_wait(walker);
		judge_walker(stress, walker);
		if (one_in(2))
			revive(walker->pid, one_in(2) ? "branches" : "bts");
		walker_release(walker, random_below(one_in(2) ? 20 : 10000));
	}
	puppet_stop(actors[0].puppet);
}

TEST_F_TIMEOUT(plain, nothing_false_is_shown, NO_TIMEOUT)
{
	uint64_t end = now_ns() + option("LBR_TEST_SECONDS", 20) * 1000000000ULL, since = 0;
	struct stress stress = {};
	const char *mode = require_any_mode();
	long records = lbr_stat("records");

	require_disruptive("changes the machine's settings at random");
	stress.chaos = chaos_start();
	disturber_start(&stress.disturber, DISTURB_ALL);
	for (int i = 0; i < NR_WALKERS; i++) {
		walker_start(&stress.walkers[i], i && mode_available("bts") ? "bts" : "branches",
			     NULL);
		set_victim(&stress, NR_ACTORS + i, stress.walkers[i].pid);
	}
	pin(0, 0);
	do {
		run_round(&stress);
		ASSERT_TRUE(chaos_goes_on(stress.chaos));
	} while (now_ns() < end);
	chaos_stop(stress.chaos);

	note("seed %ld: %ld stacks and %ld histories, none wrong; %d unplugs, %lu perf events",
	     random_seed(), stress.stacks, stress.histories, stress.disturber.nr_unplugs,
	     stress.disturber.nr_rivals + stress.chaos->rounds[JOB_TRACE]);
	note("%lu reads of every task, %lu changes, %lu forks; failed allocations: %s",
	     stress.chaos->rounds[JOB_READ], stress.chaos->rounds[JOB_ARM],
	     stress.chaos->rounds[JOB_FORK], stress.chaos->inject_faults ? "yes" : "no");
	EXPECT_GT(strcmp(mode, "call-stack") ? stress.histories : stress.stacks, 0);

	for (int i = 0; i < NR_WALKERS; i++)
		kill_spawned(stress.walkers[i].pid);
	setting_set(LBR_SYSFS "mode", "off");
	while (lbr_stat("records") > records)
		keep_waiting(&since, "the records to be freed");
}

TEST_HARNESS_MAIN
