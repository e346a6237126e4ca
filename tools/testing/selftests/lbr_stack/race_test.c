// SPDX-License-Identifier: GPL-2.0
/*
 * An ordinary user races fork, exec and exit against each control file and
 * perf_event_open(), for LBR_TEST_SECONDS. No record may ever hold an address of another
 * task, and none may be left at the end.
 *
 * Bursts of arming alternate with quiet spells, in which the races go on but nothing new
 * is armed. So the hooks go on and off in the middle of it all.
 */
#include <pthread.h>
#include <sys/ioctl.h>

#include "lib/events.h"
#include "lib/harness.h"
#include "lib/hooks.h"
#include "lib/mounts.h"
#include "lib/random.h"
#include "lib/signature.h"

#define NR_FAMILIES	2
#define NO_TIMEOUT	0
#define NAP_NS		200000
#define AMPLE_WRITES	1000
/* They make a fork slow, so that more can happen during one. */
#define NR_MAPPINGS	100

enum member { PARENT, CHILD, THREAD, NR_MEMBERS };

enum tally {
	FORKS, EXECS, MODES, SIZES, FREEZES, CGROUP_WRITES, EVENTS, REFUSALS, RECORDS, SIGNED,
	NR_TALLIES
};

/* In shared memory. */
static struct race {
	pid_t victims[NR_FAMILIES][NR_MEMBERS];
	int armable_families;	/* 0 in a quiet spell */
	bool events;		/* perf events may arm tasks too */
	long tallies[NR_TALLIES];
} *race;

static const char *cgroups[2];
static const char *brief_program;
static long tracepoint;
static pid_t bystander;
static int family;

static void count(enum tally tally, bool happened)
{
	__atomic_add_fetch(&race->tallies[tally], happened, __ATOMIC_RELAXED);
}

static void sign(void)
{
	run_signature(gettid(), NAP_NS);
}

/* Returns whether @address is in the task's own signature. */
static bool judge_address(const struct capture *capture, pid_t tid, uint64_t address)
{
	int signature = signature_at(address);

	if (is_kernel_address(address) || (signature >= 0 && signature != tid % NR_SIGNATURES)) {
		capture_print_header(capture);
		die("the record of task %d holds %#lx, which is another task's address", tid,
		    address);
	}
	return signature >= 0;
}

static void judge(pid_t tid)
{
	static struct capture capture;
	bool is_signed;

	/* The task may be gone, in exec, or a zombie whose files belong to root. */
	if (capture_read_path(&capture, thread_file(tid, "lbr_stack")) || !capture_ok(&capture))
		return;

	is_signed = judge_address(&capture, tid, capture.ip);
	for (int i = 0; i < capture.nr; i++) {
		is_signed |= judge_address(&capture, tid, capture.entries[i].from);
		is_signed |= judge_address(&capture, tid, capture.entries[i].to);
	}
	count(RECORDS, true);
	count(SIGNED, is_signed);
}

static const char *pick_mode(bool may_arm)
{
	static const char *const modes[] = { "default", "off", "call-stack", "branches", "bts" };

	return modes[may_arm && one_in(2) ? random_between(2, 4) : one_in(4)];
}

/* Any write may be refused: the task may be gone or unarmed, or the CPU may lack the mode. */
static void write_control_file(pid_t tid, bool may_arm)
{
	const char *(*file)(pid_t tid, const char *name) = one_in(2) ? process_file : thread_file;

	if (one_in(2))
		count(MODES, !file_write(file(tid, "lbr_mode"), pick_mode(may_arm)));
	else if (one_in(3))
		count(FREEZES, !file_write(file(tid, "lbr_freeze"), one_in(3) ? "1" : "0"));
	else
		count(SIZES, !file_write(file(tid, "lbr_bts_entries"),
					 one_in(4) ? "default" : text("%u", random_below(300))));
}

static void write_cgroup_file(pid_t tid, bool may_arm)
{
	const char *cgroup = cgroups[one_in(2)];

	if (one_in(2))
		count(CGROUP_WRITES, !file_write(text("%s/cgroup.procs", cgroup), text("%d", tid)));
	else
		count(CGROUP_WRITES, !file_write(text("%s/perf_event.lbr_mode", cgroup),
						 pick_mode(may_arm)));
}

static pid_t pick_victim(int nr_families)
{
	return READ_ONCE(race->victims[random_below(nr_families)][random_below(NR_MEMBERS)]);
}

static void change_settings(void)
{
	int armable = READ_ONCE(race->armable_families);
	pid_t victim = pick_victim(armable ?: NR_FAMILIES);

	if (one_in(6))
		write_cgroup_file(victim, armable == NR_FAMILIES);
	else
		write_control_file(victim, armable);
	run_signature(gettid(), random_below(20 * NAP_NS));
}

static void read_records(void)
{
	judge(pick_victim(NR_FAMILIES));
	run_signature(gettid(), random_below(40 * NAP_NS));
}

static struct perf_event_attr arming_event(void)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, 1);

	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = tracepoint;
	attr.inherit = one_in(2);
	if (one_in(2))
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
	return attr;
}

/* One that arms the task, takes the hardware from it, or freezes it soon. */
static int open_any_event(pid_t victim)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, 100003);
	int fd;

	if (!one_in(3))
		attr = arming_event();
	if (!one_in(4))
		return event_try(&attr, victim, -1, -1);

	attr = user_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	attr.sample_period = random_between(1000, 5000);
	fd = event_try(&attr, victim, -1, -1);
	ioctl(fd, LBR_STACK_IOC_FREEZE_ON_OVERFLOW, 0);
	return fd;
}

static void open_events(void)
{
	struct perf_event_attr attr = arming_event();
	int fd = -1;

	if (READ_ONCE(race->events) && !one_in(4)) {
		fd = open_any_event(pick_victim(NR_FAMILIES));
		count(EVENTS, fd >= 0);
	} else if (one_in(4)) {
		if (event_try(&attr, one_in(2) ? bystander : -1, test_cpu(0), -1) >= 0)
			die("an ordinary user has opened an event on a CPU, or on root's task");
		count(REFUSALS, true);
	}
	usleep(random_below(60000));
	if (fd >= 0)
		close(fd);
}

static void exec_brief_program(void)
{
	count(EXECS, true);
	execl(brief_program, brief_program, NULL);
	_exit(EXIT_FAILURE);
}

static void *signing_thread(void *unused)
{
	WRITE_ONCE(race->victims[family][THREAD], gettid());
	for (int i = 0; i < 3; i++)
		sign();
	return NULL;
}

/* It has no signature, because exec gives it the thread ID of its leader. */
static void *execing_thread(void *unused)
{
	WRITE_ONCE(race->victims[family][THREAD], gettid());
	exec_brief_program();
	return NULL;
}

static __noreturn void live_briefly(void)
{
	pthread_t thread;

	WRITE_ONCE(race->victims[family][CHILD], getpid());
	srand48(random_seed() + getpid());
	if (one_in(3))
		pthread_create(&thread, NULL, one_in(4) ? execing_thread : signing_thread, NULL);
	for (int i = random_below(4); i > 0; i--) {
		bool may_arm = family < READ_ONCE(race->armable_families);

		write_control_file(getpid(), may_arm && one_in(4));
		sign();
		judge(getpid());
	}
	if (one_in(3))
		exec_brief_program();
	_exit(0);
}

static void raise_children(void)
{
	pthread_t thread;
	pid_t pid;

	sign();
	if (one_in(5) && !pthread_create(&thread, NULL, signing_thread, NULL))
		pthread_join(thread, NULL);

	pid = fork();
	if (pid < 0)
		die("fork: %m");
	if (!pid)
		live_briefly();
	count(FORKS, true);
	if (one_in(8)) {
		sign();
		kill(pid, SIGKILL);
	}
	if (reap(pid) == EXIT_FAILURE)
		die("child %d has failed", pid);
}

static pid_t start_user(void (*job)(void))
{
	pid_t pid;

	/* Each starts at another place in the sequence. */
	random_below(2);
	pid = spawn();
	if (pid)
		return pid;

	if (job == raise_children) {
		cgroup_join(cgroups[0], getpid());
		for (int i = 0; i < NR_MAPPINGS; i++)
			shared_memory(1);
	}
	become_nobody();
	for (;;)
		job();
}

/* Root's own tasks, whose addresses a user must never see. */
static void start_bystanders(void)
{
	for (int cpu = 0; cpu < nr_test_cpus(); cpu++) {
		bystander = spawn();
		if (bystander)
			continue;

		pin(0, cpu);
		for (;;)
			run_signature(gettid(), 25 * NAP_NS);
	}
}

static void prepare(void)
{
	const char *tracefs = mount_private("tracefs");
	struct perf_event_attr attr;

	require(tracefs, "needs CONFIG_EVENT_TRACING");
	cgroups[0] = cgroup_create(NULL);
	require(cgroups[0], "needs cgroup v2");
	cgroups[1] = cgroup_create(cgroups[0]);
	cgroup_delegate(cgroups[0]);
	cgroup_delegate(cgroups[1]);
	setting_set(PERF_PARANOID, "2");
	/* The default would make each read slow. */
	setting_set(LBR_SYSFS "bts_entries", "200");
	brief_program = install_copy("puppet64", "brief", 0755);

	/* While this counter is open, no other has to patch the tracepoint in and out. */
	tracepoint = file_number(text("%s/events/sched/sched_switch/id", tracefs));
	attr = user_event(PERF_TYPE_TRACEPOINT, tracepoint);
	event_open(&attr, 0, -1, -1);

	race = shared_memory(sizeof(*race));
	/* To perf and to a cgroup, 0 would mean the caller. */
	memset(race->victims, 0x7f, sizeof(race->victims));
	start_bystanders();
}

static void check_users(void)
{
	siginfo_t info = {};

	if (!waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid)
		die("task %d has found a fault, or has died", info.si_pid);
}

/*
 * In a quiet spell, random writes disarm the tasks. A slow machine makes few of them, so the
 * wait begins to count only once there have been far more than enough, or when they stop.
 */
static void wait_for_disarming(void)
{
	long first = READ_ONCE(race->tallies[MODES]), seen = first;
	uint64_t since = 0;

	while (lbr_stat("records")) {
		long writes = READ_ONCE(race->tallies[MODES]);

		if (writes != seen && writes - first < AMPLE_WRITES)
			since = 0;
		seen = writes;
		check_users();
		usleep(1000);
		keep_waiting(&since, text("the records to be freed, after %ld writes",
					  writes - first));
	}
}

static void run_round(const char *mode)
{
	uint64_t since = 0;
	long times_off;

	/* With one family and no events, there are many moments when nothing is armed. */
	WRITE_ONCE(race->armable_families, random_between(1, NR_FAMILIES));
	WRITE_ONCE(race->events, race->armable_families == NR_FAMILIES);
	usleep(random_between(500000, 3000000));
	check_users();

	/* So that the hooks are on now. The user's next write to this file undoes it. */
	times_off = hooks_times_off();
	arm_process(race->victims[0][PARENT], mode);
	WRITE_ONCE(race->armable_families, 0);
	WRITE_ONCE(race->events, false);
	wait_for_disarming();

	/* The hooks go off a second late. Some bursts begin just then. */
	if (one_in(3)) {
		usleep(random_between(900000, 1100000));
		return;
	}
	while (hooks_times_off() == times_off) {
		check_users();
		keep_waiting(&since, "the hooks to go off");
	}
}

/* Beside the parent of each family. */
static void (*const jobs[])(void) = { change_settings, read_records, open_events };

TEST_F_TIMEOUT(plain, no_record_holds_another_tasks_address, NO_TIMEOUT)
{
	uint64_t end = now_ns() + option("LBR_TEST_SECONDS", 20) * 1000000000ULL;
	const char *mode = require_any_mode();
	pid_t users[NR_FAMILIES + ARRAY_SIZE(jobs)];
	const long *tallies;
	int nr_users = 0;

	require_disruptive("stresses the machine");
	require_file(KPROBE_PMU, "CONFIG_KPROBE_EVENTS");
	require_nothing_armed();
	prepare();
	wait_for_hooks_off();
	hooks_watch();

	for (family = 0; family < NR_FAMILIES; family++) {
		users[nr_users] = start_user(raise_children);
		race->victims[family][PARENT] = users[nr_users++];
	}
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		users[nr_users++] = start_user(jobs[i]);

	/* On a slow machine, a short run goes on until each kind of race has happened. */
	tallies = race->tallies;
	for (int tally = 0, extra_rounds = 0; tally < NR_TALLIES;) {
		if (now_ns() > end && tallies[tally] && hooks_times_off()) {
			tally++;
			continue;
		}
		extra_rounds += now_ns() > end;
		ASSERT_LT(extra_rounds, 50) TH_LOG("tally %d is still 0", tally);
		run_round(mode);
	}

	check_users();
	while (nr_users)
		kill_spawned(users[--nr_users]);
	note("seed %ld: %ld records read, %ld with their task's signature, none with another's",
	     random_seed(), tallies[RECORDS], tallies[SIGNED]);
	note("%ld forks, %ld execs, %ld events and %ld refusals; the hooks went off %ld times",
	     tallies[FORKS], tallies[EXECS], tallies[EVENTS], tallies[REFUSALS], hooks_times_off());
	note("writes: %ld modes, %ld sizes, %ld freezes and thaws, %ld to cgroups",
	     tallies[MODES], tallies[SIZES], tallies[FREEZES], tallies[CGROUP_WRITES]);

	for (size_t i = 0; i < ARRAY_SIZE(cgroups); i++)
		file_set(text("%s/perf_event.lbr_mode", cgroups[i]), "default");
	wait_for_no_records();
	EXPECT_EQ(0, lbr_stat("record_bytes"));
	wait_for_hooks_off();
}

TEST_HARNESS_MAIN
