// SPDX-License-Identifier: GPL-2.0
/* Who may read lbr_stack, and for how long a descriptor is good. */
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/harness.h"
#include "lib/mounts.h"
#include "lib/puppet.h"
#include "lib/random.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define HELD_FD 50

static int open_stack(pid_t pid)
{
	int fd = open(process_file(pid, "lbr_stack"), O_RDONLY);

	if (fd < 0)
		die("cannot open lbr_stack of task %d: %m", pid);
	return fd;
}

static mode_t permissions(pid_t pid, const char *name)
{
	struct stat info;

	return stat(process_file(pid, name), &info) ? 0 : info.st_mode & ALLPERMS;
}

TEST_F(plain, files_are_private)
{
	EXPECT_EQ(0400, permissions(getpid(), "lbr_stack"));
	EXPECT_EQ(0600, permissions(getpid(), "lbr_mode"));
	EXPECT_EQ(0600, permissions(getpid(), "lbr_freeze"));
	EXPECT_EQ(0600, permissions(getpid(), "lbr_bts_entries"));
}

TEST_F(plain, owner_may_read)
{
	const char *mode = require_any_mode();
	pid_t pid;

	setting_set(PERF_PARANOID, "2");
	pid = spawn();
	if (!pid) {
		pid_t child;

		become_nobody();
		child = spawn_sleeper(mode);
		capture_read(&self->capture, child);
		EXPECT_STREQ("ok", self->capture.status);
		_exit(0);
	}
	EXPECT_EQ(0, reap(pid));
}

TEST_F(plain, another_user_may_not)
{
	pid_t target = spawn_sleeper(require_any_mode());
	int fd = open_stack(target);
	pid_t pid = spawn();

	if (!pid) {
		char byte;

		/* With a snapshot already taken, and part of it read. */
		EXPECT_EQ(1, read(fd, &byte, 1));
		become_nobody();
		EXPECT_EQ(-1, read(fd, &byte, 1));
		EXPECT_EQ(EACCES, errno);
		EXPECT_EQ(-EACCES, capture_read_fd(&self->capture, fd));
		EXPECT_EQ(-EACCES,
			  capture_read_path(&self->capture, process_file(target, "lbr_stack")));
		_exit(0);
	}
	EXPECT_EQ(0, reap(pid));
}

TEST_F(plain, descriptor_is_empty_after_exec)
{
	struct puppet *puppet = puppet_start(require_any_mode());
	int fd = open_stack(puppet_tid(puppet));

	EXPECT_EQ(0, capture_read_fd(&self->capture, fd));
	puppet_queue(puppet, OP_EXEC, 0);
	puppet_go_to(puppet, 3);
	EXPECT_STREQ("ok", puppet_capture(puppet)->status);
	EXPECT_EQ(-ENODATA, capture_read_fd(&self->capture, fd));
}

TEST_F(plain, capture_cut_by_exec_is_an_error)
{
	struct puppet *puppet = puppet_start(require_any_mode());
	int begun = open_stack(puppet_tid(puppet)), finished = open_stack(puppet_tid(puppet));
	char byte;

	ASSERT_EQ(1, read(begun, &byte, 1));
	ASSERT_EQ(0, capture_read_fd(&self->capture, finished));
	puppet_queue(puppet, OP_EXEC, 0);
	puppet_go_to(puppet, 3);
	EXPECT_STREQ("ok", puppet_capture(puppet)->status);
	EXPECT_EQ(-1, read(begun, &byte, 1));
	EXPECT_EQ(ESRCH, errno);
	EXPECT_EQ(0, read(finished, &byte, 1));
	EXPECT_EQ(-ENODATA, capture_read_fd(&self->capture, begun));
}

/* What the setuid copy of this program does: read what its caller opened on itself. */
static void __attribute__((constructor)) act_as_setuid_reader(void)
{
	char byte;

	if (getuid() == NOBODY && !geteuid())
		_exit(read(HELD_FD, &byte, 1) ? EXIT_FAILURE : EXIT_SUCCESS);
	if (getuid() == NOBODY && fcntl(HELD_FD, F_GETFD) >= 0)
		_exit(KSFT_SKIP);
}

TEST_F(plain, descriptor_is_empty_after_setuid_exec)
{
	const char *mode = require_any_mode();
	const char *program = install_copy("access_test", "setuid", 04755);
	pid_t pid = spawn();
	int status;

	if (!pid) {
		arm_process(getpid(), mode);
		become_nobody();
		dup2(open_stack(getpid()), HELD_FD);
		execl(program, program, NULL);
		die("cannot run %s: %m", program);
	}
	status = reap(pid);
	require(status != KSFT_SKIP, "setuid programs gain nothing here");
	EXPECT_EQ(0, status);
}

TEST_F(plain, setuid_task_is_closed_to_its_caller)
{
	const char *mode = require_any_mode();
	const char *program = install_copy("puppet64", "setuid", 04755);
	struct puppet *puppet;
	pid_t pid;

	setting_set(PERF_PARANOID, "2");
	puppet = puppet_start_program(program, mode, become_nobody);
	pid = spawn();
	if (!pid) {
		int fd = open_stack(puppet_tid(puppet));

		become_nobody();
		_exit(-capture_read_fd(&self->capture, fd));
	}
	EXPECT_EQ(EACCES, reap(pid));
}

TEST_F(plain, task_exits_between_two_reads)
{
	pid_t pid = spawn_sleeper(require_any_mode());
	int fd = open_stack(pid);
	char start[8];

	ASSERT_EQ(sizeof(start), read(fd, start, sizeof(start)));
	kill(pid, SIGKILL);
	reap(pid);
	EXPECT_EQ(-1, read(fd, start, sizeof(start)));
	EXPECT_EQ(ESRCH, errno);
	EXPECT_EQ(-ESRCH, capture_read_fd(&self->capture, fd));
}

TEST_F(plain, task_exits_or_execs_during_reads)
{
	const char *mode = require_any_mode();
	int reads = 0;

	pin(0, 0);
	for (int round = 0; round < 30; round++) {
		struct puppet *puppet = puppet_start(mode);
		pid_t pid = puppet_tid(puppet);
		char *path = strdupa(process_file(pid, "lbr_stack"));
		uint64_t since = 0;

		pin(pid, 1);
		puppet_go_to(puppet, 10);
		puppet_queue(puppet, OP_NAP, random_below(2000));
		puppet_queue(puppet, round % 2 ? OP_EXEC : OP_YIELD, 0);
		puppet_release(puppet, OP_EXIT);
		/* The parser dies on anything that is not a whole capture. */
		for (;; reads++) {
			int err = capture_read_path(&self->capture, path);

			if (!err && self->capture.state == 'Z')
				break;
			ASSERT_TRUE(!err || err == -EAGAIN || err == -ENODATA) {
				TH_LOG("round %d: %s", round, strerror(-err));
			}
			if (reads % 20 == 19)
				keep_waiting(&since, "the puppet to exit");
		}
		puppet_stop(puppet);
	}
	note("%d reads", reads);
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
