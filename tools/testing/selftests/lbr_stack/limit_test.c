// SPDX-License-Identifier: GPL-2.0
/* An ordinary user's rings are limited, and nobody else waits while one is allocated. */
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "lib/harness.h"
#include "lib/mounts.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define KB_PER_CPU	64
#define MEMLOCK_KB	1024
#define ENTRY_BYTES	24
#define LARGEST_RING	"1048576"

FIXTURE(limit) { };

FIXTURE_SETUP(limit)
{
	const struct rlimit memlock = { MEMLOCK_KB * 1024L, MEMLOCK_KB * 1024L };

	test_begin(_metadata);
	require_mode("bts");
	require_nothing_armed();
	setting_set(PERF_PARANOID, "2");
	setting_set("/proc/sys/kernel/perf_event_mlock_kb", text("%d", KB_PER_CPU));
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &memlock));
}

FIXTURE_TEARDOWN(limit)
{
	cleanup_run();
}

/* True in a child that is an ordinary user. The caller waits for it, and gets false. */
static bool in_users_child(void)
{
	pid_t pid = spawn();

	if (!pid)
		become_nobody();
	else if (reap(pid))
		die("the user's part of the test has failed");
	return !pid;
}

/* Sets the task's ring to this share of the user's limit. */
static int resize(pid_t pid, int percent)
{
	long bytes = (MEMLOCK_KB + KB_PER_CPU * get_nprocs()) * 1024L * percent / 100;

	return file_write(process_file(pid, "lbr_bts_entries"), text("%ld", bytes / ENTRY_BYTES));
}

static void start_tracing(int percent)
{
	if (resize(getpid(), percent))
		die("cannot set the size of a ring");
	arm_process(getpid(), "bts");
}

/* Reads only the start, so a long ring costs no time. Returns the status, or the error's name. */
static const char *status_in(int fd)
{
	char start[32] = {};

	if (pread(fd, start, sizeof(start) - 1, 0) < 0)
		return strerrorname_np(errno);
	*strchrnul(start, '\n') = '\0';
	return text("%s", start + strlen("status:\t"));
}

static int open_record(pid_t pid)
{
	return open(process_file(pid, "lbr_stack"), O_RDONLY);
}

static const char *status_of(pid_t pid)
{
	int fd = open_record(pid);
	const char *status = status_in(fd);

	close(fd);
	return status;
}

TEST_F(limit, ring_past_the_limit_is_refused)
{
	if (in_users_child()) {
		pid_t pid = spawn_sleeper("bts");

		EXPECT_EQ(-ENOMEM, resize(pid, 101));
		EXPECT_STREQ("default", file_read(process_file(pid, "lbr_bts_entries")));
		EXPECT_STREQ("ok", status_of(pid));
		EXPECT_EQ(0, resize(pid, 99));
		_exit(0);
	}
}

TEST_F(limit, all_tasks_of_a_user_share_it)
{
	if (in_users_child()) {
		pid_t second, third;

		start_tracing(40);
		second = spawn_sleeper(NULL);
		third = spawn_sleeper(NULL);
		EXPECT_STREQ("no-memory", status_of(third));
		EXPECT_EQ(-ENOMEM, file_write(process_file(third, "lbr_mode"), "bts"));

		kill_spawned(second);
		EXPECT_EQ(0, file_write(process_file(third, "lbr_mode"), "bts"));
		_exit(0);
	}
}

TEST_F(limit, size_from_a_user_counts_when_root_arms)
{
	pid_t pid = spawn();

	if (!pid) {
		become_nobody();
		resize(getpid(), 200);
		pause();
	}
	wait_until_blocked(pid, SYS_pause);
	EXPECT_EQ(-ENOMEM, file_write(process_file(pid, "lbr_mode"), "bts"));
	EXPECT_EQ(0, resize(pid, 200));
	EXPECT_STREQ("pending", status_of(pid));
}

TEST_F(limit, mode_from_a_delegated_cgroup_counts)
{
	const char *cgroup = cgroup_create(NULL);
	pid_t pid;

	require(cgroup, "needs cgroup v2");
	cgroup_delegate(cgroup);
	pid = spawn();
	if (!pid) {
		become_nobody();
		pause();
	}
	wait_until_blocked(pid, SYS_pause);
	cgroup_join(cgroup, pid);
	ASSERT_EQ(0, resize(pid, 200));
	if (in_users_child()) {
		EXPECT_EQ(-ENOMEM, file_write(text("%s/perf_event.lbr_mode", cgroup), "bts"));
		_exit(0);
	}
}

TEST_F(limit, user_past_the_limit_fails_no_other_write)
{
	const char *cgroup = cgroup_create(NULL);
	pid_t pid;

	require(cgroup, "needs cgroup v2");
	pid = spawn();
	if (!pid) {
		become_nobody();
		resize(getpid(), 200);
		file_write(process_file(getpid(), "lbr_mode"), "bts");
		pause();
	}
	wait_until_blocked(pid, SYS_pause);
	ASSERT_STREQ("no-memory", status_of(pid));

	EXPECT_EQ(0, setting_try(LBR_SYSFS "mode", "off"));
	EXPECT_EQ(0, setting_try(LBR_SYSFS "bts_entries", "100"));
	EXPECT_EQ(100, file_number(LBR_SYSFS "bts_entries"));
	EXPECT_EQ(0, file_write(text("%s/perf_event.lbr_mode", cgroup), "branches"));
	EXPECT_STREQ("no-memory", status_of(pid));
}

TEST_F(limit, open_files_count)
{
	if (in_users_child()) {
		pid_t pid = spawn_sleeper("bts");
		int fds[5];

		/* The ring and four copies are within twice the limit. */
		ASSERT_EQ(0, resize(pid, 35));
		for (int i = 0; i < 5; i++) {
			fds[i] = open_record(pid);
			EXPECT_STREQ(i < 4 ? "ok" : "ENOMEM", status_in(fds[i]));
		}
		close(fds[0]);
		EXPECT_STREQ("ok", status_in(fds[4]));
		_exit(0);
	}
}

TEST_F(limit, ring_at_the_limit_can_be_read_and_replaced)
{
	if (in_users_child()) {
		start_tracing(95);
		for (int i = 0; i < 5; i++) {
			EXPECT_STREQ("ok", status_of(getpid()));
			EXPECT_EQ(0, resize(getpid(), 90 + i));
			arm_process(getpid(), "off");
			arm_process(getpid(), "bts");
		}
		_exit(0);
	}
}

TEST_F(limit, ring_at_the_limit_survives_exec)
{
	const char *program = install_copy("puppet64", "brief", 0755);
	pid_t pid = spawn();

	if (!pid) {
		become_nobody();
		start_tracing(95);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execl(program, program, NULL);
		die("cannot run %s: %m", program);
	}
	wait_for_state(pid, 't');
	EXPECT_STRNE("no-memory", status_of(pid));
	EXPECT_EQ(1, lbr_stat("records"));
}

TEST_F(limit, none_at_paranoid_level_minus_1)
{
	setting_set(PERF_PARANOID, "-1");
	if (in_users_child()) {
		start_tracing(200);
		EXPECT_STREQ("ok", status_of(getpid()));
		_exit(0);
	}
}

static bool is_allocating(pid_t pid)
{
	return strstr(file_read(process_file(pid, "stack")), "lbr_stack_alloc");
}

/* Above memory.high, a large allocation sleeps for minutes. All else must go on meanwhile. */
static bool others_go_on(bool by_moving)
{
	const char *cgroup = cgroup_create_memory();
	uint64_t since = 0;
	pid_t pid;

	require(cgroup, "needs the memory controller on cgroup v2");
	require_file("/proc/self/stack", "CONFIG_STACKTRACE");
	file_set(text("%s/memory.high", cgroup), "1M");
	file_set(text("%s/perf_event.lbr_mode", cgroup), by_moving ? "bts" : "default");
	pid = spawn();
	if (!pid) {
		file_set(process_file(getpid(), "lbr_bts_entries"), LARGEST_RING);
		cgroup_join(cgroup, getpid());
		arm_process(getpid(), "bts");
		pause();
	}
	while (task_state(pid) != 'D' || !is_allocating(pid))
		keep_waiting(&since, "the allocation to sleep");

	kill_spawned(spawn_sleeper("bts"));
	/* A ring is counted once its allocation has ended. */
	return lbr_stat("record_bytes") < strtol(LARGEST_RING, NULL, 10) * ENTRY_BYTES;
}

TEST_F(limit, slow_arming_delays_nobody_else)
{
	EXPECT_TRUE(others_go_on(false));
}

TEST_F(limit, slow_cgroup_move_delays_nobody_else)
{
	EXPECT_TRUE(others_go_on(true));
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
