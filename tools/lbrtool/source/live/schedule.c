// SPDX-License-Identifier: GPL-2.0
/* What the scheduler's files say about a thread. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "host/proc.h"
#include "source/live/probe.h"
#include "util/duration.h"
#include "util/file.h"

#define CLOCKS_GOOD_FOR_NS (2 * NSEC_PER_SEC)

u64 schedstat_runs(const char *text)
{
	const char *last = text ? strrchr(text, ' ') : NULL;

	return last ? strtoull(last, NULL, 10) : 0;
}

u64 thread_runs(pid_t pid, pid_t tid)
{
	char *text = file_read(NULL, "/proc/%d/task/%d/schedstat", pid, tid);
	u64 runs = schedstat_runs(text);

	free(text);
	if (runs)
		return runs;

	/* Without CONFIG_SCHED_INFO, count the switches, and one more if it is running now. */
	text = file_read(NULL, "/proc/%d/task/%d/status", pid, tid);
	runs = status_switches(text) + (*status_field(text, "State") == 'R');
	free(text);
	return runs;
}

/* When a task last ran, by two clocks of its CPU. Each is 0 if unknown. */
struct last_run {
	u64 exec_ns;
	u64 load_ns;	/* less exact, but it survives a migration during the sleep */
};

static const char *sched_value(const char *text, const char *key)
{
	/* Skip the thread's name, which comes before the dashes and could hold anything. */
	const char *at = text ? strstr(text, "----------------\n") : NULL;

	at = at ? strstr(at, key) : NULL;
	at = at ? strchr(at, ':') : NULL;
	return at ? at + 1 : "";
}

static struct last_run parse_last_run(const char *text)
{
	struct last_run last = { };
	char *point;
	u64 ms = strtoull(sched_value(text, "\nse.exec_start"), &point, 10);

	if (*point == '.')
		last.exec_ns = ms * NSEC_PER_MSEC + strtoull(point + 1, NULL, 10);
	last.load_ns = strtoull(sched_value(text, "\nse.avg.last_update_time"), NULL, 10);
	return last;
}

/*
 * Reads a CPU's scheduler clocks. They leave out interrupts and stolen time, so they differ
 * between CPUs, and can be read only by running there. Zeroes if we may not run there.
 */
static struct last_run read_cpu_clocks(u32 cpu, u64 *read_at)
{
	cpu_set_t allowed, only;
	struct last_run now;
	char *text;

	*read_at = monotonic_ns();
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_getaffinity(0, sizeof(allowed), &allowed) || !CPU_ISSET(cpu, &allowed) ||
	    sched_setaffinity(0, sizeof(only), &only))
		return (struct last_run){ };
	/* Asking for our CPU time brings exec_start up to date. */
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){ });
	text = file_read(NULL, "/proc/thread-self/sched");
	*read_at = monotonic_ns();
	sched_setaffinity(0, sizeof(allowed), &allowed);
	now = parse_last_run(text);
	free(text);
	return now;
}

static u64 time_since(u64 then, u64 clock, u64 clock_read_at)
{
	u64 now = clock + monotonic_ns() - clock_read_at;

	if (!then || !clock)
		return 0;
	return now > then ? now - then : 1;
}

u64 thread_idle_ns(const char *sched_text, u32 cpu)
{
	static pthread_mutex_t cpus_lock = PTHREAD_MUTEX_INITIALIZER;
	static struct cpu_clocks {
		struct last_run value;
		u64 read_at;
	} cpus[CPU_SETSIZE];
	struct last_run last = parse_last_run(sched_text);
	struct cpu_clocks clocks;

	if (cpu >= CPU_SETSIZE)
		return 0;
	pthread_mutex_lock(&cpus_lock);
	if (!cpus[cpu].read_at || monotonic_ns() - cpus[cpu].read_at > CLOCKS_GOOD_FOR_NS)
		cpus[cpu].value = read_cpu_clocks(cpu, &cpus[cpu].read_at);
	clocks = cpus[cpu];
	pthread_mutex_unlock(&cpus_lock);
	return time_since(last.exec_ns, clocks.value.exec_ns, clocks.read_at) ?:
	       time_since(last.load_ns, clocks.value.load_ns, clocks.read_at);
}
