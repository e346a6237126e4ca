// SPDX-License-Identifier: GPL-2.0
/* perf always wins the hardware, and neither side corrupts the other. */
#include "lib/events.h"
#include "lib/harness.h"
#include "lib/verdict.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define PERIOD		1009
#define NR_SAMPLES	40
#define RING_PAGES	256
#define NMI_WATCHDOG	"/proc/sys/kernel/nmi_watchdog"

static struct ring ring;

/* Loads a sample's user branches into @capture, so that the usual checks apply. */
static void load_sample(struct capture *capture, const uint64_t *sample)
{
	static struct capture_entry entries[64];
	const struct perf_branch_entry *branch = (const void *)&sample[1];

	*capture = (struct capture){ .entries = entries, .gap_after = -1 };
	for (uint64_t i = 0; i < sample[0]; i++, branch++)
		if (!is_kernel_address(branch->from))
			entries[capture->nr++] = (struct capture_entry){
				.from = branch->from,
				.to = branch->to,
			};
}

struct samples {
	int nr;
	int most_entries;
};

/* Dies unless each sample is a piece of the walker's log. */
static struct samples sample_branches(void)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, PERIOD);
	struct samples samples = {};
	const uint64_t *sample;
	struct walker walker;
	uint64_t count;
	int fd;

	walker_start(&walker, NULL, NULL);
	count = walker.walk->count;
	fd = event_open(&attr, walker.pid, -1, -1);
	ring_map(&ring, fd, RING_PAGES);
	for (int i = 0; i < 4; i++)
		walker_run(&walker, NR_SAMPLES * PERIOD / 4 + PERIOD / 8);
	while ((sample = ring_next_sample(&ring))) {
		load_sample(&walker.capture, sample);
		count = walker_find(&walker, count);
		if (!count) {
			capture_print(&walker.capture);
			die("sample %d is not in the task's log", samples.nr);
		}
		samples.nr++;
		if (walker.capture.nr > samples.most_entries)
			samples.most_entries = walker.capture.nr;
	}
	ring_unmap(&ring);
	close(fd);
	return samples;
}

/* perf knows only the calls made since its event was opened. */
static struct samples sample_call_stacks(void)
{
	struct perf_event_attr attr = branch_sampler(PERF_SAMPLE_BRANCH_USER |
						     PERF_SAMPLE_BRANCH_CALL_STACK, PERIOD);
	struct puppet *puppet = puppet_start(NULL);
	struct samples samples = {};
	struct capture capture;
	const uint64_t *sample;
	int fd;

	puppet_step_to(puppet, 4, 4);
	fd = event_open(&attr, puppet_tid(puppet), -1, -1);
	ring_map(&ring, fd, RING_PAGES);
	puppet_go_to(puppet, 9);
	for (int i = 0; i < 4; i++) {
		puppet_queue(puppet, OP_BURN, NR_SAMPLES * PERIOD / 4);
		puppet_run(puppet);
	}
	while ((sample = ring_next_sample(&ring))) {
		load_sample(&capture, sample);
		for (int i = 0; i < capture.nr; i++)
			if (i == 5 || capture.entries[i].from != puppet_frame(puppet, i)->from) {
				capture_print(&capture);
				die("entry %d of sample %d is wrong", i, samples.nr);
			}
		samples.nr++;
		if (capture.nr > samples.most_entries)
			samples.most_entries = capture.nr;
	}
	ring_unmap(&ring);
	close(fd);
	return samples;
}

FIXTURE(perf_with) {};

FIXTURE_VARIANT(perf_with) {
	const char *mode;
};

FIXTURE_VARIANT_ADD(perf_with, call_stack) { "call-stack" };
FIXTURE_VARIANT_ADD(perf_with, branches) { "branches" };
FIXTURE_VARIANT_ADD(perf_with, bts) { "bts" };

FIXTURE_SETUP(perf_with)
{
	test_begin(_metadata);
	require_mode(variant->mode);
	/* Throttling would drop samples. The rate can be set only while it is on. */
	setting_try("/proc/sys/kernel/perf_event_max_sample_rate", "100000");
	setting_set("/proc/sys/kernel/perf_cpu_time_max_percent", "0");
	pin(0, 0);
}

FIXTURE_TEARDOWN(perf_with)
{
	cleanup_run();
}

static bool same_on_as_off(struct samples (*sample)(void), const char *mode)
{
	struct samples off = sample(), on;

	setting_set(LBR_SYSFS "mode", mode);
	on = sample();
	note("off: %d samples of up to %d entries; on: %d of up to %d", off.nr, off.most_entries,
	     on.nr, on.most_entries);
	/* Hardware counts a few branches more around each interrupt. */
	return off.nr >= NR_SAMPLES / 2 && abs(on.nr - off.nr) <= 1 && off.most_entries &&
	       on.most_entries == off.most_entries;
}

TEST_F(perf_with, gets_the_same_branches)
{
	EXPECT_TRUE(same_on_as_off(sample_branches, variant->mode));
}

TEST_F(perf_with, gets_the_same_call_stacks)
{
	require_mode("call-stack");
	EXPECT_TRUE(same_on_as_off(sample_call_stacks, variant->mode));
}

/* perf gives a branch counter with period 1 to BTS. */
static int open_bts_sampler(pid_t pid)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_HARDWARE,
						 PERF_COUNT_HW_BRANCH_INSTRUCTIONS);

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;
	return event_try(&attr, pid, -1, -1);
}

TEST_F(perf_with, gets_every_bts_record)
{
	const uint64_t *sample;
	struct walker walker;
	uint64_t count;
	int fd;

	require_mode("bts");
	/* With nothing armed. Haswell's driver has a least period, for an erratum. */
	fd = open_bts_sampler(spawn_sleeper(NULL));
	require(fd != -EINVAL, "this CPU has no perf event with a period of 1");
	close(fd);

	setting_set(LBR_SYSFS "mode", variant->mode);
	walker_start(&walker, NULL, NULL);
	count = walker.walk->count;
	fd = open_bts_sampler(walker.pid);
	ASSERT_GE(fd, 0);
	ring_map(&ring, fd, RING_PAGES);
	walker_run(&walker, 10000);
	while ((sample = ring_next_sample(&ring))) {
		if (is_kernel_address(sample[0] | sample[1]))
			continue;
		ASSERT_EQ(walker_branch(&walker, count)->from, sample[0]);
		ASSERT_EQ(walker_branch(&walker, count)->to, sample[1]);
		count++;
	}
	EXPECT_EQ(walker.walk->count, count);

	/* What it shows meanwhile must be true, and afterwards it goes on by itself. */
	capture_read(&walker.capture, walker.pid);
	if (strcmp(variant->mode, "call-stack") && strcmp(walker.capture.status, "busy"))
		EXPECT_TRUE(walker_shows_newest(&walker, 0, INT32_MAX));
	ring_unmap(&ring);
	close(fd);
	walker_run(&walker, 100);
	capture_read(&walker.capture, walker.pid);
	EXPECT_STREQ("ok", walker.capture.status);
	if (strcmp(variant->mode, "call-stack"))
		EXPECT_TRUE(walker_shows_newest(&walker, 1, INT32_MAX));
}

static void check_tracer(struct __test_metadata *_metadata, const char *pmu, const char *mode)
{
	const char *type = text("/sys/bus/event_source/devices/%s/type", pmu);
	struct perf_event_attr attr;
	struct puppet *puppet;
	int fd;

	require(file_exists(type), text("no %s PMU: the CPU lacks it, or page tables are isolated",
					pmu));
	attr = user_event(file_number(type), 0);
	setting_set(LBR_SYSFS "mode", mode);
	puppet = puppet_start(NULL);
	fd = event_try(&attr, puppet_tid(puppet), -1, -1);
	ASSERT_GE(fd, 0);
	puppet_run(puppet);
	close(fd);
	puppet_run(puppet);
	EXPECT_STREQ("ok", puppet_capture(puppet)->status);
}

TEST_F(perf_with, may_open_intel_bts)
{
	check_tracer(_metadata, "intel_bts", variant->mode);
}

TEST_F(perf_with, may_open_intel_pt)
{
	check_tracer(_metadata, "intel_pt", variant->mode);
}

TEST_F(calls, is_whole_again_after_perf)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, PERIOD);

	pin(0, 0);
	for (int whole_cpu = 0; whole_cpu <= 1; whole_cpu++) {
		struct puppet *puppet = puppet_start_at(6), *sleeper = puppet_start_at(6);
		int fd = event_open(&attr, whole_cpu ? -1 : puppet_tid(puppet),
				    whole_cpu ? test_cpu(0) : -1, -1);

		puppet_go_to(puppet, 3);
		puppet_go_to(puppet, 7);
		EXPECT_STREQ("busy", puppet_capture(puppet)->status);
		close(fd);
		puppet_go_to(puppet, 10);
		EXPECT_TRUE(puppet_shows_whole_stack(puppet));
		/* It never ran meanwhile, so it has lost nothing. */
		EXPECT_TRUE(puppet_stays_whole(sleeper));
	}
}

TEST_F(calls, event_on_one_task_leaves_the_others_alone)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, PERIOD);
	struct puppet *puppet;
	struct walker watched;

	pin(0, 0);
	puppet = puppet_start_at(2);
	walker_start(&watched, NULL, NULL);
	event_open(&attr, watched.pid, -1, -1);
	for (int i = 0; i < 20; i++) {
		walker_run(&watched, 2 * PERIOD);
		puppet_go_to(puppet, 2 + i % 4);
		ASSERT_TRUE(puppet_shows_whole_stack(puppet));
	}
}

/* The hardware changes hands by an interrupt, with frames still in the registers. */
TEST_F(calls, perf_comes_and_goes_while_the_task_runs)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, 1000003);

	require_cpus(2);
	pin(0, 0);
	for (int whole_cpu = 0; whole_cpu <= 1; whole_cpu++) {
		struct puppet *puppet = puppet_start_at(3);
		int fd;

		pin(puppet_tid(puppet), 1);
		puppet_go_to(puppet, 6);
		puppet_release(puppet, OP_SPIN);
		puppet_wait(puppet);
		fd = event_open(&attr, whole_cpu ? -1 : puppet_tid(puppet),
				whole_cpu ? test_cpu(1) : -1, -1);
		/* If it were preempted all the while, it would lose nothing. */
		puppet_wait_for_spin(puppet);
		close(fd);
		puppet_go_to(puppet, 4);
		puppet_go_to(puppet, 8);
		puppet_run(puppet);
		puppet_go_to(puppet, 10);
		EXPECT_TRUE(puppet_shows_whole_stack(puppet));
	}
}

static bool stays_whole_while_busy(struct puppet *puppet)
{
	for (int i = 0; i < 10; i++) {
		puppet_go_to(puppet, 3 + i % 3);
		puppet_queue(puppet, OP_BURN, 50000);
		puppet_go_to(puppet, 7);
		if (!puppet_shows_whole_stack(puppet))
			return false;
	}
	return true;
}

TEST_F(calls, counter_interrupts_change_nothing)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_HARDWARE,
						 PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	struct puppet *puppet = puppet_start_at(4);

	attr.sample_period = 10007;
	ring_map(&ring, event_open(&attr, puppet_tid(puppet), -1, -1), 1);
	EXPECT_TRUE(stays_whole_while_busy(puppet));
	EXPECT_TRUE(ring_next_sample(&ring));
}

TEST_F(calls, nmi_watchdog_changes_nothing)
{
	struct puppet *puppet = puppet_start_at(4);

	require(!setting_try(NMI_WATCHDOG, "1") && file_number(NMI_WATCHDOG),
		"the NMI watchdog cannot be switched on");
	EXPECT_TRUE(stays_whole_while_busy(puppet));
	setting_set(NMI_WATCHDOG, "0");
	EXPECT_TRUE(stays_whole_while_busy(puppet));
	setting_set(NMI_WATCHDOG, "1");
	EXPECT_TRUE(stays_whole_while_busy(puppet));
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
