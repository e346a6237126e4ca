// SPDX-License-Identifier: GPL-2.0
/* The user call stack in the kernel's own reports on blocked tasks. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "lib/harness.h"
#include "lib/verdict.h"

#define HEADING		"User call stack (LBR):"
#define HUNG_TASK	"/proc/sys/kernel/hung_task_"
#define DEPTH		6

/* A pipe whose mutex is held for good, by a splice into a socket that is full. */
static int locked_pipe(pid_t *holder)
{
	int pipe_ends[2], sockets[2];
	static char filler[4096];

	if (pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) ||
	    write(pipe_ends[1], filler, sizeof(filler)) < 0)
		die("cannot make a pipe and a socket: %m");
	while (send(sockets[0], filler, sizeof(filler), MSG_DONTWAIT) > 0)
		;
	*holder = spawn();
	if (!*holder) {
		arm_process(getpid(), "call-stack");
		_exit(splice(pipe_ends[0], NULL, sockets[0], NULL, sizeof(filler), 0) < 0);
	}
	wait_until_blocked(*holder, SYS_splice);
	return pipe_ends[0];
}

static void wait_for_line(int log, const char *part)
{
	char line[2048] = "", *wanted = strdup(part);
	uint64_t since = 0;

	while (!strstr(line, wanted)) {
		ssize_t len = read(log, line, sizeof(line) - 1);

		line[len > 0 ? len : 0] = '\0';
		if (len <= 0)
			keep_waiting(&since, text("'%s' in the kernel's log", wanted));
	}
	free(wanted);
}

/* Follows the log until it has given the heading, and then each frame in order. */
static void wait_for_report(int log, const struct puppet *puppet)
{
	wait_for_line(log, HEADING);
	for (int i = 0; i < DEPTH; i++)
		wait_for_line(log, text("%llx", puppet_frame(puppet, i)->from));
}

FIXTURE(report) {
	struct puppet *puppet;
	pid_t holder;
	int log;
};

FIXTURE_SETUP(report)
{
	int fd;

	test_begin(_metadata);
	require_mode("call-stack");
	require_disruptive("writes a report to the kernel's log");
	self->log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	ASSERT_EQ(0, lseek(self->log, 0, SEEK_END));

	fd = locked_pipe(&self->holder);
	self->puppet = puppet_start_at(DEPTH);
	/* The puppet cannot die before the holder has. */
	cleanup_kill_group(self->holder);
	puppet_queue(self->puppet, OP_READ, fd);
	puppet_release(self->puppet, OP_BLOCK);
	wait_until_blocked(puppet_tid(self->puppet), SYS_read);
}

FIXTURE_TEARDOWN(report)
{
	cleanup_run();
}

TEST_F(report, sysrq_w)
{
	require_file("/proc/sysrq-trigger", "CONFIG_MAGIC_SYSRQ");
	EXPECT_EQ('D', puppet_capture(self->puppet)->state);
	file_set("/proc/sysrq-trigger", "w");
	wait_for_report(self->log, self->puppet);
}

static void report_hung_tasks_soon(void)
{
	require_file(HUNG_TASK "timeout_secs", "CONFIG_DETECT_HUNG_TASK");
	setting_set(HUNG_TASK "panic", "0");
	setting_set(HUNG_TASK "warnings", "1000");
	setting_set(HUNG_TASK "timeout_secs", "1");
}

TEST_F(report, hung_task)
{
	report_hung_tasks_soon();
	wait_for_report(self->log, self->puppet);
}

TEST_F(report, hung_task_blocker)
{
	struct capture held = {};
	struct utsname kernel;

	ASSERT_EQ(0, uname(&kernel));
	require(strverscmp(kernel.release, "6.15") > 0, "this kernel names no blockers");
	capture_read(&held, self->holder);
	ASSERT_GT(held.nr, 0);

	report_hung_tasks_soon();
	wait_for_line(self->log, text("likely owned by task report_test:%d", self->holder));
	wait_for_line(self->log, HEADING);
	wait_for_line(self->log, text("%lx", held.entries[0].from));
	capture_free(&held);
}

TEST_HARNESS_MAIN
