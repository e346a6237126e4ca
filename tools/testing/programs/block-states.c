// SPDX-License-Identifier: GPL-2.0
/*
 * Leaves the CPU in each way, under a function of that name: sleeping() for at
 * least 100 ms, uninterruptible() for at least 200 ms in one piece, and
 * preempted() for at least 50 ms. It prints "pid PID", and the bounds of each
 * wait: see stopwatch.h.
 *
 * With the argument "stuck" it instead prints the ID of a thread, which then
 * blocks for ever under never_wakes().
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "nap.h"
#include "stopwatch.h"

#define noinline	__attribute_noinline__

#define SLEEP_USEC	120000
#define VFORK_USEC	240000

static noinline void sleeping(void)
{
	nap(SLEEP_USEC);
}

/* CLONE_VFORK keeps the parent in state D until the child exits. */
static noinline void uninterruptible(void)
{
	long child = syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0);

	if (child < 0)
		err(1, "clone");
	if (!child) {
		nap(VFORK_USEC);
		_exit(0);
	}
}

/*
 * Spins until it has lost its CPU for long enough, and returns for how long. It was
 * certainly off the CPU from each switch-out until the rival last read the clock.
 */
static noinline long long preempted(const atomic_llong *rival_clock)
{
	long long start_ns = now_ns(), total_ns = 0;
	struct absence absence;

	while (total_ns < 50 * NSEC_PER_MSEC) {
		if (next_absence(&absence) && absence.preempted && absence.out_ns > start_ns) {
			long long rival_ns = *rival_clock;

			if (rival_ns > absence.out_ns && rival_ns < absence.in_ns)
				total_ns += rival_ns - absence.out_ns;
		}
	}
	return total_ns;
}

/* A stall of the host can cut a sleep short, so repeat it until one is long enough. */
static void time_sleep(const char *name, void (*block)(void), long usec, long long enough_ns)
{
	struct stopwatch watch = { };

	while (watch.longest.least_ns < enough_ns) {
		stopwatch_start(&watch);
		block();
		stopwatch_stop_sleep(&watch, usec);
	}
	stopwatch_print(&watch, name);
}

/* The rival is a child that spins on the same CPU, so each waits for the other. */
static void time_preemption(void)
{
	atomic_llong *rival_clock = mmap(NULL, sizeof(*rival_clock), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct stopwatch watch = { };
	pid_t rival;

	if (rival_clock == MAP_FAILED)
		err(1, "mmap");
	rival = fork();
	if (rival < 0)
		err(1, "fork");
	if (!rival) {
		for (;;)
			*rival_clock = now_ns();
	}
	stopwatch_start(&watch);
	stopwatch_stop(&watch, preempted(rival_clock));
	kill(rival, SIGKILL);
	stopwatch_print(&watch, "preempted");
}

static noinline void *never_wakes(void *unused)
{
	printf("%d\n", gettid());
	fflush(stdout);
	while (pause())
		;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	cpu_set_t cpus;

	if (argc > 1 && !strcmp(argv[1], "stuck"))
		return pthread_create(&thread, NULL, never_wakes, NULL) ||
		       pthread_join(thread, NULL);

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");

	watch_own_switches();
	time_sleep("sleeping", sleeping, SLEEP_USEC, 100 * NSEC_PER_MSEC);
	time_sleep("uninterruptible", uninterruptible, VFORK_USEC, 200 * NSEC_PER_MSEC);
	time_preemption();
	printf("pid %d\n", getpid());
	while (wait(NULL) > 0)
		;
	return 0;
}
