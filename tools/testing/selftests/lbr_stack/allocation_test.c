// SPDX-License-Identifier: GPL-2.0
/*
 * Each operation that allocates runs again and again, with its first allocation failing,
 * then its second, and so on. No record, hold on the hooks or charge to the user may be
 * left. On a kernel with kmemleak, run leak_test afterwards.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "lib/events.h"
#include "lib/harness.h"
#include "lib/hooks.h"
#include "lib/mounts.h"
#include "lib/signature.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define NO_TIMEOUT	0
#define MEMLOCK_KB	512
#define ENTRY_BYTES	24

static const char *mode, *debugfs, *program, *cgroup;
static long tracepoint;

static void arm(void)
{
	file_write("/proc/self/lbr_mode", mode);
}

static void resize(void)
{
	file_write("/proc/self/lbr_bts_entries", "5000");
}

static void read_record(void)
{
	char start[64];
	int fd = open("/proc/self/lbr_stack", O_RDONLY);

	if (read(fd, start, sizeof(start)) < 0)
		_exit(EXIT_SUCCESS);
}

static void fork_child(void)
{
	if (!fork())
		_exit(EXIT_SUCCESS);
	wait(NULL);
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static void start_thread(void)
{
	pthread_t thread;

	if (!pthread_create(&thread, NULL, do_nothing, NULL))
		pthread_join(thread, NULL);
}

static void exec_program(void)
{
	execl(program, program, NULL);
}

static void join_cgroup(void)
{
	file_write(text("%s/cgroup.procs", cgroup), "0");
}

static void open_event(void)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, 1);

	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = tracepoint;
	if (!strcmp(mode, "call-stack"))
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
	event_try(&attr, 0, -1, -1);
}

static void dump_core(void)
{
	raise(SIGSEGV);
}

/* So many places to block in that the cache of steps has to grow. */
static void learn_steps(void)
{
	for (int i = 0; i < NR_SIGNATURES / 2; i++)
		run_signature(i, 100000);
}

struct operation {
	const char *name;
	void (*run)(void);
	bool starts_armed;
	const char *only_mode;
};

static const struct operation operations[] = {
	{ "arm", arm, false, NULL },
	{ "cgroup", join_cgroup, false, NULL },
	{ "event", open_event, false, NULL },
	{ "resize", resize, true, "bts" },
	{ "read", read_record, true, NULL },
	{ "fork", fork_child, true, NULL },
	{ "thread", start_thread, true, NULL },
	{ "exec", exec_program, true, NULL },
	{ "core", dump_core, true, NULL },
};

/* Returns false if the operation has fewer than @nth allocations. */
static bool run_with_fault(const struct operation *operation, int nth, bool and_next)
{
	pid_t pid = spawn();
	siginfo_t info;
	bool injected;

	if (!pid) {
		file_set("/proc/self/coredump_filter", "0");
		cgroup_join(text("%s/..", cgroup), getpid());
		become_nobody();
		if (operation->starts_armed)
			arm_process(getpid(), mode);
		raise(SIGSTOP);
		operation->run();
		_exit(EXIT_SUCCESS);
	}

	if (waitid(P_PID, pid, &info, WSTOPPED))
		die("waitid: %m");
	/* Once fail-nth has run out, make-it-fail takes over for the times that are left. */
	file_set(text("%s/failslab/times", debugfs), "2");
	file_set(process_file(pid, "fail-nth"), text("%d", nth));
	file_set(process_file(pid, "make-it-fail"), and_next ? "1" : "0");
	kill(pid, SIGCONT);

	if (waitid(P_PID, pid, &info, WEXITED | WNOWAIT))
		die("waitid: %m");
	injected = !file_number(process_file(pid, "fail-nth"));
	kill_spawned(pid);
	return injected;
}

/* kvmalloc() survives one failure, so a second pass fails the next allocation too. */
static int fail_each_allocation(const struct operation *operation)
{
	int nth = 1;

	while (run_with_fault(operation, nth, false))
		run_with_fault(operation, nth++, true);
	return nth - 1;
}

/* Can the user still have a ring of the whole limit, to the page? */
static bool user_owes_nothing(void)
{
	long entries = (MEMLOCK_KB * 1024L - getpagesize() / 2) / ENTRY_BYTES;
	pid_t pid = spawn();

	if (!pid) {
		become_nobody();
		file_set("/proc/self/lbr_bts_entries", text("%ld", entries));
		_exit(-file_write("/proc/self/lbr_mode", "bts"));
	}
	return !reap(pid);
}

FIXTURE(faults) { };

FIXTURE_VARIANT(faults) {
	const char *mode;
};

FIXTURE_VARIANT_ADD(faults, calls) { "call-stack" };
FIXTURE_VARIANT_ADD(faults, branches) { "branches" };
FIXTURE_VARIANT_ADD(faults, bts) { "bts" };

static void prepare_faults(void)
{
	require(slab_faults_prepare(), "needs CONFIG_FAILSLAB and its debugfs files");
	debugfs = mount_private("debugfs");
	/* A ring is too large for a slab. */
	if (file_exists(text("%s/fail_page_alloc", debugfs))) {
		setting_set(text("%s/fail_page_alloc/ignore-gfp-wait", debugfs), "N");
		setting_set(text("%s/fail_page_alloc/verbose", debugfs), "0");
	}
}

static void prepare_cgroup(void)
{
	const char *parent = cgroup_create(NULL);

	require(parent, "needs cgroup v2");
	cgroup = cgroup_create(parent);
	cgroup_delegate(parent);
	cgroup_delegate(cgroup);
	file_set(text("%s/perf_event.lbr_mode", cgroup), mode);
}

FIXTURE_SETUP(faults)
{
	const struct rlimit memlock = { MEMLOCK_KB * 1024L, MEMLOCK_KB * 1024L };
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	struct perf_event_attr attr;
	const char *tracefs;

	test_begin(_metadata);
	mode = variant->mode;
	require_mode(mode);
	require_disruptive("makes allocations fail");
	require_file(KPROBE_PMU, "CONFIG_KPROBE_EVENTS");
	require_nothing_armed();
	prepare_faults();
	prepare_cgroup();
	program = install_copy("puppet64", "brief", 0755);
	setting_set("/proc/sys/kernel/core_pattern", text("%s/core", mount_private("tmpfs")));
	setting_set(PERF_PARANOID, "2");
	setting_set("/proc/sys/kernel/perf_event_mlock_kb", "0");
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &memlock));
	ASSERT_EQ(0, setrlimit(RLIMIT_CORE, &unlimited));

	/* While this counter is open, no other has to patch the tracepoint in and out. */
	tracefs = mount_private("tracefs");
	tracepoint = file_number(text("%s/events/sched/sched_switch/id", tracefs));
	attr = user_event(PERF_TYPE_TRACEPOINT, tracepoint);
	event_open(&attr, 0, -1, -1);
}

FIXTURE_TEARDOWN(faults)
{
	cleanup_run();
}

static void check_operation(struct __test_metadata *_metadata, const struct operation *operation)
{
	int allocations = fail_each_allocation(operation);

	note("%s, %s: %d allocations failed in turn", mode, operation->name, allocations);
	EXPECT_GT(allocations, 0);
	wait_for_no_records();
	ASSERT_EQ(0, lbr_stat("record_bytes"));
}

TEST_F_TIMEOUT(faults, leave_nothing_behind, NO_TIMEOUT)
{
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		if (!operations[i].only_mode || !strcmp(operations[i].only_mode, mode))
			check_operation(_metadata, &operations[i]);

	if (!strcmp(mode, "bts"))
		EXPECT_TRUE(user_owes_nothing());
	file_set(text("%s/perf_event.lbr_mode", cgroup), "default");
	wait_for_hooks_off();
}

/* A table that has grown is too large for a slab. */
TEST_F_TIMEOUT(faults, cache_of_steps_cannot_grow, NO_TIMEOUT)
{
	require(!strcmp(mode, "call-stack"), "only call stacks have steps");
	require_file(text("%s/fail_page_alloc", debugfs), "CONFIG_FAIL_PAGE_ALLOC");
	check_operation(_metadata, &(struct operation){ "steps", learn_steps, true, NULL });
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
