// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "events.h"
#include "files.h"
#include "hooks.h"
#include "tasks.h"

static int counters[CPU_SETSIZE];
static int nr_counters;

static struct perf_event_attr calls_of(const char *function)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = file_number(KPROBE_PMU),
		.kprobe_func = (uintptr_t)function,
	};
}

void hooks_watch(void)
{
	struct perf_event_attr attr = calls_of("lbr_stack_release_all");

	/* A CPU that is offline refuses. */
	for (int cpu = 0; cpu < get_nprocs_conf() && cpu < CPU_SETSIZE; cpu++) {
		counters[nr_counters] = event_try(&attr, -1, cpu, -1);
		nr_counters += counters[nr_counters] >= 0;
	}
	if (!nr_counters)
		die("cannot put a kprobe on lbr_stack_release_all()");
}

long hooks_times_off(void)
{
	uint64_t times = 0;

	for (int i = 0; i < nr_counters; i++)
		times += event_count(counters[i]);
	return (long)times;
}

static long switches_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

void wait_for_hooks_off(void)
{
	struct perf_event_attr attr = calls_of("__lbr_stack_sched_in");
	int fd = event_open(&attr, 0, -1, -1);
	uint64_t since = 0, calls;
	long switches;

	do {
		calls = event_count(fd);
		switches = switches_so_far();
		keep_waiting(&since, "the hooks to go off");
	} while (switches_so_far() == switches || event_count(fd) != calls);
	close(fd);
}
