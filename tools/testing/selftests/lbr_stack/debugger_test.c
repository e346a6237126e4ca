// SPDX-License-Identifier: GPL-2.0
/* A debug exception switches recording off, and uprobes call and return on the task's behalf. */
#include <linux/hw_breakpoint.h>
#include <sys/ptrace.h>

#include "lib/events.h"
#include "lib/harness.h"
#include "lib/verdict.h"

#define UPROBE_RETURN	1
#define PROBED_SITE	9

static void seize(pid_t pid)
{
	if (ptrace(PTRACE_SEIZE, pid, 0, 0) || ptrace(PTRACE_INTERRUPT, pid, 0, 0) ||
	    waitpid(pid, NULL, 0) != pid)
		die("cannot attach to task %d: %m", pid);
}

/* Runs what is queued, one instruction at a time. */
static int single_step(struct puppet *puppet)
{
	pid_t pid = puppet_tid(puppet);
	int steps = 0;

	seize(pid);
	puppet_release(puppet, OP_BLOCK);
	for (; !baton_returned(&puppet->stage->baton); steps++)
		if (ptrace(PTRACE_SINGLESTEP, pid, 0, 0) || waitpid(pid, NULL, 0) != pid)
			die("cannot step task %d: %m", pid);
	if (ptrace(PTRACE_DETACH, pid, 0, 0))
		die("cannot detach from task %d: %m", pid);
	puppet_wait(puppet);
	return steps;
}

TEST_F(calls, step_leaves_other_tasks_recording)
{
	struct puppet *stepped, *bystander;

	pin(0, 0);
	stepped = puppet_start(NULL);
	bystander = puppet_start_at(3);
	puppet_go_to(stepped, 1);
	EXPECT_GT(single_step(stepped), 1);
	puppet_go_to(bystander, 6);
	EXPECT_TRUE(puppet_stays_whole(bystander));
}

TEST_F(calls, stepped_task_keeps_recording)
{
	struct puppet *puppet = puppet_start_at(4);

	puppet_go_to(puppet, 2);
	puppet_go_to(puppet, 6);
	EXPECT_GT(single_step(puppet), 6);
	EXPECT_TRUE(puppet_stays_whole(puppet));
}

TEST_F(calls, watchpoint)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_BREAKPOINT, 0);
	struct puppet *puppet = puppet_start_at(2);
	int fd;

	attr.bp_type = HW_BREAKPOINT_W;
	attr.bp_addr = puppet->stage->watched;
	attr.bp_len = HW_BREAKPOINT_LEN_4;
	fd = event_open(&attr, puppet_tid(puppet), -1, -1);
	for (int depth = 3; depth <= 5; depth++) {
		puppet_queue(puppet, OP_TOUCH, depth);
		puppet_go_to(puppet, depth);
	}
	EXPECT_TRUE(puppet_stays_whole(puppet));
	EXPECT_EQ(3, event_count(fd));
}

/* Probes the call instruction at PROBED_SITE, or else the function that it calls. */
static int add_probe(struct puppet *puppet, bool the_call, uint64_t config)
{
	const struct capture_entry *entry;
	struct perf_event_attr attr;

	require_file(UPROBE_PMU, "CONFIG_UPROBE_EVENTS");
	puppet_queue(puppet, OP_CALL, PROBED_SITE);
	if (!puppet_shows_whole_stack(puppet))
		die("the stack is wrong before there is a probe");
	entry = &puppet->capture.entries[0];
	attr = user_event(file_number(UPROBE_PMU), config);
	attr.uprobe_path = (uintptr_t)sibling_file("puppet64");
	attr.probe_offset = strtol(strrchr(entry->location, '+'), NULL, 16);
	if (!the_call)
		attr.probe_offset += entry->to - entry->from;
	puppet_queue(puppet, OP_RETURN, 0);
	puppet_run(puppet);
	return event_open(&attr, puppet_tid(puppet), -1, -1);
}

static void check_probe(struct __test_metadata *_metadata, bool the_call, uint64_t config)
{
	struct puppet *puppet = puppet_start("call-stack");
	int fd;

	for (int site = 0; site < 4; site++)
		puppet_queue(puppet, OP_CALL, site);
	fd = add_probe(puppet, the_call, config);

	/* Between two switches, and then with a switch while the probed calls are open. */
	for (int i = 0; i < 3; i++) {
		puppet_queue(puppet, OP_CALL, PROBED_SITE);
		puppet_queue(puppet, OP_RETURN, 0);
	}
	ASSERT_TRUE(puppet_shows_whole_stack(puppet));
	puppet_queue(puppet, OP_CALL, PROBED_SITE);
	/* The same function as before, since each has call instructions of its own. */
	puppet_queue(puppet, OP_CALL, 3);
	puppet_queue(puppet, OP_CALL, PROBED_SITE);
	ASSERT_TRUE(puppet_stays_whole(puppet));
	EXPECT_EQ(5, event_count(fd));
}

TEST_F(calls, uprobe)
{
	check_probe(_metadata, false, 0);
}

TEST_F(calls, uretprobe)
{
	check_probe(_metadata, false, UPROBE_RETURN);
}

/* The kernel emulates the call, so the hardware sees only its return. */
TEST_F(calls, uprobe_on_a_call)
{
	check_probe(_metadata, true, 0);
}

TEST_HARNESS_MAIN
