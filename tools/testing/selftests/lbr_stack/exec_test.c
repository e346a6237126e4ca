// SPDX-License-Identifier: GPL-2.0
/* A new program's record never has the registers of the program before it. */
#include <limits.h>
#include <sched.h>
#include <sys/syscall.h>

#include "lib/harness.h"
#include "lib/label.h"
#include "lib/mounts.h"

/* How often the test must catch a task between its new record and its new registers. */
#define CATCHES		5
#define MAX_EXECS	2000

static noinline __noreturn void exec_from_known_place(const char *program)
{
	const char *const arguments[] = { program, NULL };
	long nr = SYS_execve;

	asm volatile("syscall\nafter_execve:" : "+a"(nr) :
		     "D"(program), "S"(arguments), "d"(&arguments[1]) : "rcx", "r11", "memory");
	die("cannot run %s: %s", program, strerror((int)-nr));
}

static bool runs_program(pid_t pid, const char *program)
{
	char path[PATH_MAX] = {};

	return readlink(process_file(pid, "exe"), path, sizeof(path) - 1) > 0 &&
	       !strcmp(path, program);
}

/* The child has the lowest priority on our CPU, so the end of each nap preempts it. */
static bool catch_one_exec(struct capture *capture, const char *program, const char *mode)
{
	bool caught = false;
	pid_t pid = spawn();

	if (!pid) {
		arm_process(getpid(), mode);
		sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
		exec_from_known_place(program);
	}

	while (!waitpid(pid, NULL, WNOHANG)) {
		usleep(200);
		if (!runs_program(pid, program) ||
		    capture_read_path(capture, process_file(pid, "lbr_stack")))
			continue;
		if (capture_ok(capture) && capture->ip == label_address("after_execve"))
			die("the new program's record has the old program's ip");
		caught |= !strcmp(capture->status, "pending");
	}
	kill_spawned(pid);
	return caught;
}

FIXTURE(exec) {
	struct capture capture;
};

FIXTURE_VARIANT(exec) {
	const char *mode;
};

FIXTURE_VARIANT_ADD(exec, calls) { "call-stack" };
FIXTURE_VARIANT_ADD(exec, branches) { "branches" };
FIXTURE_VARIANT_ADD(exec, bts) { "bts" };

FIXTURE_SETUP(exec)
{
	test_begin(_metadata);
	require_mode(variant->mode);
}

FIXTURE_TEARDOWN(exec)
{
	cleanup_run();
}

TEST_F(exec, record_is_pending_until_the_program_runs)
{
	const char *program = install_copy("puppet64", "brief", 0755);
	int catches = 0;

	pin(0, 0);
	for (int i = 0; i < MAX_EXECS && catches < CATCHES; i++)
		catches += catch_one_exec(&self->capture, program, variant->mode);
	require(catches, "no switch came at the end of an exec: needs CONFIG_PREEMPT");
}

TEST_HARNESS_MAIN
