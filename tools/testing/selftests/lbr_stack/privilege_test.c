// SPDX-License-Identifier: GPL-2.0
/* What an ordinary user cannot do to root's tasks, and what root can do to a user's. */
#include "lib/events.h"
#include "lib/harness.h"
#include "lib/mounts.h"
#include "lib/puppet.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define OVERRIDE LBR_SYSFS "override"

/* Returns the error that an ordinary user gets for a tracepoint event with call stacks. */
static int open_as_nobody(long tracepoint, pid_t tid, int cpu)
{
	struct perf_event_attr attr = branch_sampler(PERF_SAMPLE_BRANCH_USER |
						     PERF_SAMPLE_BRANCH_CALL_STACK, 1);
	pid_t pid = spawn();

	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = tracepoint;
	if (!pid) {
		become_nobody();
		_exit(event_try(&attr, tid, cpu, -1) < 0 ? errno : 0);
	}
	return reap(pid);
}

/* Root's event arms all tasks in one mode. The user's would outrank it with another. */
TEST_F(plain, refused_event_changes_nothing)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, 1);
	const char *tracefs = mount_private("tracefs");
	struct capture before = {};
	pid_t pid;

	require(tracefs, "needs CONFIG_EVENT_TRACING");
	require_mode("call-stack");
	setting_set(PERF_PARANOID, "2");
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = file_number(text("%s/events/sched/sched_switch/id", tracefs));
	event_open(&attr, -1, test_cpu(0), -1);
	pid = spawn_sleeper(NULL);
	file_set(process_file(pid, "lbr_freeze"), "1");
	capture_read(&before, pid);
	ASSERT_GT(before.nr, 0);

	EXPECT_EQ(EACCES, open_as_nobody(attr.config, -1, test_cpu(0)));
	EXPECT_EQ(EACCES, open_as_nobody(attr.config, pid, -1));
	capture_read(&self->capture, pid);
	EXPECT_STREQ("branches", self->capture.mode);
	EXPECT_STREQ("frozen", self->capture.flag_names);
	EXPECT_EQ(before.nr, self->capture.nr);
	EXPECT_EQ(before.seq, self->capture.seq);
}

static void become_nobody_with_own_size(void)
{
	become_nobody();
	file_set(process_file(getpid(), "lbr_bts_entries"), "100");
}

/* An ordinary user arms itself with @mode, and then runs a program with these permissions. */
static struct puppet *run_as_nobody(const char *mode, mode_t permissions)
{
	const char *program = install_copy("puppet64", text("%o", permissions), permissions);
	struct puppet *puppet;

	setting_set(PERF_PARANOID, "2");
	setting_set("/proc/sys/fs/suid_dumpable", "0");
	puppet = puppet_start_program(program, mode, become_nobody_with_own_size);
	puppet_go_to(puppet, 2);
	puppet_capture(puppet);
	return puppet;
}

static const char *own_setting(const struct puppet *puppet, const char *name)
{
	return file_read(process_file(puppet_tid(puppet), name));
}

TEST_F(plain, ordinary_exec_keeps_own_settings)
{
	const char *mode = require_any_mode();
	struct puppet *puppet = run_as_nobody(mode, 0755);

	EXPECT_STREQ(mode, puppet->capture.mode);
	EXPECT_STREQ("100", own_setting(puppet, "lbr_bts_entries"));
}

TEST_F(plain, privileged_exec_ends_own_settings)
{
	/* setuid, setgid, and a program that the user may run but not read. */
	static const mode_t permissions[] = { 04755, 02755, 0711 };
	const char *mode = require_any_mode();

	for (size_t i = 0; i < ARRAY_SIZE(permissions); i++) {
		struct puppet *puppet = run_as_nobody(mode, permissions[i]);

		EXPECT_STREQ("off", puppet->capture.status);
		EXPECT_STREQ("default", own_setting(puppet, "lbr_mode"));
		EXPECT_STREQ("default", own_setting(puppet, "lbr_bts_entries"));
	}
}

TEST_F(plain, setuid_exec_follows_the_system)
{
	const char *mode = require_any_mode();
	struct puppet *puppet;

	setting_set(LBR_SYSFS "mode", mode);
	puppet = run_as_nobody("off", 04755);
	EXPECT_STREQ("ok", puppet->capture.status);
	EXPECT_STREQ(mode, puppet->capture.mode);
}

TEST_F(plain, setuid_exec_follows_the_cgroup)
{
	const char *mode = require_any_mode(), *cgroup = cgroup_create(NULL);
	pid_t pid;

	require(cgroup, "needs cgroup v2");
	file_set(text("%s/perf_event.lbr_mode", cgroup), mode);
	/* In a child, so that the teardown finds the cgroup empty. */
	pid = spawn();
	if (!pid) {
		struct puppet *puppet;

		cgroup_join(cgroup, getpid());
		puppet = run_as_nobody("off", 04755);
		EXPECT_STREQ("ok", puppet->capture.status);
		EXPECT_STREQ(mode, puppet->capture.mode);
		puppet_stop(puppet);
		_exit(0);
	}
	EXPECT_EQ(0, reap(pid));
}

TEST_F(plain, override_turns_own_modes_off)
{
	const char *mode = require_any_mode();
	struct puppet *puppet;

	require_nothing_armed();
	puppet = run_as_nobody(mode, 0755);
	setting_set(OVERRIDE, "1");
	EXPECT_STREQ("off", puppet_capture(puppet)->status);
	arm_process(puppet_tid(puppet), mode);
	puppet_queue(puppet, OP_EXEC, 0);
	puppet_go_to(puppet, 3);
	EXPECT_STREQ("off", puppet_capture(puppet)->status);
	wait_for_no_records();

	setting_set(OVERRIDE, "0");
	puppet_go_to(puppet, 4);
	EXPECT_STREQ("ok", puppet_capture(puppet)->status);
	EXPECT_STREQ(mode, puppet->capture.mode);
}

TEST_F(plain, override_arms_a_task_that_said_off)
{
	const char *mode = require_any_mode();
	struct puppet *puppet = run_as_nobody("off", 0755);

	setting_set(LBR_SYSFS "mode", mode);
	EXPECT_STREQ("off", puppet_capture(puppet)->status);
	setting_set(OVERRIDE, "1");
	puppet_go_to(puppet, 4);
	EXPECT_STREQ("ok", puppet_capture(puppet)->status);
	EXPECT_STREQ("off", own_setting(puppet, "lbr_mode"));
}

TEST_F(plain, override_takes_a_boolean)
{
	EXPECT_EQ(-EINVAL, file_write(OVERRIDE, "2"));
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
