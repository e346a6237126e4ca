// SPDX-License-Identifier: GPL-2.0
/* Mode `bts`: the ring holds exactly the last branches, whatever happens to it. */
#include "lib/harness.h"
#include "lib/mounts.h"
#include "lib/random.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define RING		4096
#define LARGEST_RING	"1048576"

static int resize(const struct walker *walker, const char *entries)
{
	return file_write(process_file(walker->pid, "lbr_bts_entries"), entries);
}

static bool holds_exactly(struct walker *walker, int entries)
{
	return walker_shows_newest(walker, entries, entries);
}

/* How far the kernel's count of branches is from the walker's. It must never change. */
static uint64_t count_offset(struct walker *walker)
{
	capture_read(&walker->capture, walker->pid);
	return walker->capture.branches - walker->walk->count;
}

FIXTURE(bts) {
	struct walker walker;
};

FIXTURE_SETUP(bts)
{
	test_begin(_metadata);
	require_mode("bts");
	setting_set(LBR_SYSFS "bts_entries", text("%d", RING));
	if (file_exists(LBR_SYSFS "bts_kernel"))
		setting_set(LBR_SYSFS "bts_kernel", "0");
	walker_start(&self->walker, "bts", NULL);
}

FIXTURE_TEARDOWN(bts)
{
	cleanup_run();
}

TEST_F(bts, holds_the_last_of_10_million)
{
	struct walker *walker = &self->walker, neighbour;
	uint64_t offset = count_offset(walker);
	int moves = 0;

	walker_start(&neighbour, "bts", NULL);
	while (walker->walk->count < 10000000) {
		walker_release(&neighbour, 50000);
		walker_release(walker, random_between(100000, 900000));
		/* While it runs; and never below RING, so that nothing is lost. */
		for (; !baton_returned(&walker->walk->baton); moves++) {
			pin(one_in(2) ? walker->pid : neighbour.pid, random_below(2));
			ASSERT_EQ(0, resize(walker, text("%d", random_between(RING, 3 * RING))));
			usleep(random_below(10000));
		}
		ASSERT_EQ(0, resize(walker, "default"));
		walker_wait(walker);
		walker_wait(&neighbour);
		ASSERT_TRUE(holds_exactly(walker, RING));
		ASSERT_EQ(offset, walker->capture.branches - walker->walk->count);
	}
	note("%d migrations and resizes; page-table isolation: %s", moves,
	     strstr(file_read("/proc/cpuinfo"), " pti") ? "on" : "off");
}

TEST_F(bts, tasks_on_one_cpu_stay_apart)
{
	struct walker *one = &self->walker, other, unarmed;

	pin(one->pid, 0);
	pin(0, 0);
	walker_start(&other, "bts", NULL);
	walker_start(&unarmed, NULL, NULL);
	for (int i = 0; i < 60; i++) {
		walker_release(one, random_below(i < 59 ? 100 : 100000));
		walker_release(&other, random_below(i < 59 ? 100 : 100000));
		walker_run(&unarmed, 50);
		walker_wait(one);
		walker_wait(&other);
		if (i % 20 == 19)
			ASSERT_TRUE(holds_exactly(one, RING) && holds_exactly(&other, RING));
	}
}

TEST_F(bts, resizing_keeps_the_newest)
{
	struct walker *walker = &self->walker;

	ASSERT_EQ(0, resize(walker, "1000"));
	EXPECT_TRUE(holds_exactly(walker, 1000));
	ASSERT_EQ(0, resize(walker, "1777"));
	EXPECT_TRUE(holds_exactly(walker, 1000));
	walker_run(walker, 1000);
	EXPECT_TRUE(holds_exactly(walker, 1777));
	ASSERT_EQ(0, resize(walker, "1"));
	walker_run(walker, 10000);
	EXPECT_TRUE(holds_exactly(walker, 1));
}

TEST_F(bts, system_size_applies_to_rings_that_follow_it)
{
	struct walker own;

	walker_start(&own, "bts", NULL);
	ASSERT_EQ(0, resize(&own, "300"));
	setting_set(LBR_SYSFS "bts_entries", "200");
	EXPECT_TRUE(holds_exactly(&self->walker, 200));
	EXPECT_TRUE(holds_exactly(&own, 300));
}

TEST_F(bts, size_is_inherited)
{
	struct walker child;

	file_set(process_file(getpid(), "lbr_bts_entries"), "123");
	walker_start(&child, "bts", NULL);
	EXPECT_STREQ("123", file_read(process_file(child.pid, "lbr_bts_entries")));
	EXPECT_TRUE(holds_exactly(&child, 123));
}

TEST_F(bts, size_zero_only_counts)
{
	struct walker *walker = &self->walker;
	uint64_t offset = count_offset(walker);

	ASSERT_EQ(0, resize(walker, "0"));
	walker_run(walker, 100000);
	EXPECT_TRUE(holds_exactly(walker, 0));
	EXPECT_EQ(offset, count_offset(walker));
	ASSERT_EQ(0, resize(walker, "100"));
	walker_run(walker, 1000);
	EXPECT_TRUE(holds_exactly(walker, 100));
}

static bool kept_its_ring(struct walker *walker)
{
	if (strcmp(file_read(process_file(walker->pid, "lbr_bts_entries")), "default"))
		return walker_complain(walker, "the setting changed");
	if (!holds_exactly(walker, RING))
		return false;
	walker_run(walker, 100);
	return holds_exactly(walker, RING);
}

TEST_F(bts, size_past_the_limit_keeps_the_ring)
{
	EXPECT_EQ(-ERANGE, resize(&self->walker, "1048577"));
	EXPECT_EQ(-ERANGE, file_write(LBR_SYSFS "bts_entries", "1048577"));
	EXPECT_TRUE(kept_its_ring(&self->walker));
}

TEST_F(bts, failed_allocation_keeps_the_ring)
{
	require(slab_faults_prepare(), "needs CONFIG_FAILSLAB and its debugfs files");
	EXPECT_EQ(-ENOMEM, write_without_memory(process_file(self->walker.pid, "lbr_bts_entries"),
						"100"));
	EXPECT_TRUE(kept_its_ring(&self->walker));
}

static const char *join_memory_cgroup(const struct walker *walker)
{
	const char *cgroup = cgroup_create_memory();

	require(cgroup, "needs the memory controller on cgroup v2");
	cgroup_join(cgroup, walker->pid);
	/* The cgroup is newer than the walker, and can be removed only once that is gone. */
	cleanup_kill_group(walker->pid);
	return cgroup;
}

TEST_F(bts, ring_is_charged_to_its_task)
{
	const char *cgroup = join_memory_cgroup(&self->walker);
	char *current = strdupa(text("%s/memory.current", cgroup));
	long size = strtol(LARGEST_RING, NULL, 10) * sizeof(struct branch);
	uint64_t since = 0;

	ASSERT_LT(file_number(current), size / 4);
	ASSERT_EQ(0, resize(&self->walker, LARGEST_RING));
	EXPECT_GE(file_number(current), size);
	arm_process(self->walker.pid, "off");
	while (file_number(current) > size / 4)
		keep_waiting(&since, "the ring to be uncharged");
}

TEST_F(bts, memory_limit_keeps_the_ring_and_the_task)
{
	file_set(text("%s/memory.max", join_memory_cgroup(&self->walker)), "4M");
	EXPECT_EQ(-ENOMEM, resize(&self->walker, LARGEST_RING));
	EXPECT_TRUE(kept_its_ring(&self->walker));
}

static int kernel_entries(const struct capture *capture)
{
	int count = 0;

	for (int i = 0; i < capture->nr; i++)
		count += is_kernel_address(capture->entries[i].from | capture->entries[i].to);
	return count;
}

TEST_F(bts, kernel_branches_are_for_root)
{
	struct walker *walker = &self->walker, users;
	pid_t pid;

	require_file(LBR_SYSFS "bts_kernel", "CONFIG_LBR_STACK_BTS_KERNEL");
	setting_set(PERF_PARANOID, "2");
	setting_set(LBR_SYSFS "bts_kernel", "1");
	walker_run(walker, 100);
	capture_read(&walker->capture, walker->pid);
	EXPECT_GT(kernel_entries(&walker->capture), 10);

	walker_start(&users, "bts", become_nobody);
	pid = spawn();
	if (!pid) {
		become_nobody();
		capture_read(&users.capture, users.pid);
		_exit(!capture_ok(&users.capture) || kernel_entries(&users.capture));
	}
	EXPECT_EQ(0, reap(pid));

	setting_set(LBR_SYSFS "bts_kernel", "0");
	walker_run(walker, 2 * RING);
	EXPECT_TRUE(holds_exactly(walker, RING));
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
