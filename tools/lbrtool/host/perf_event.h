/* SPDX-License-Identifier: GPL-2.0 */
/* Opening perf events. Each descriptor closes on exec. */
#ifndef LBRTOOL_HOST_PERF_EVENT_H
#define LBRTOOL_HOST_PERF_EVENT_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "util/base.h"

#define PMU_DEVICES	"/sys/bus/event_source/devices"
#define MAX_CORE_KINDS	4

/* The branch_sample_type for the open calls in user space. */
#define BRANCH_USER_CALLS	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | \
				 PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES)

/* Returns a descriptor, or -1 and errno. It leaves the last few descriptors for files. */
int perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags);

/* The format of a tracepoint of the scheduler's, to be freed, and its id; or NULL and errno. */
char *sched_tracepoint_format(const char *name, u64 *id);
/* The cause and the fix for that errno. */
const char *tracepoint_explain(int error);

/* One event of a task's. A hybrid CPU has a PMU for each kind of core, and each needs its own. */
struct core_events {
	int fds[MAX_CORE_KINDS];	/* in rising order */
	size_t count;
};

/* Makes an attribute for each PMU in @devices that has to count @attr. Returns how many. */
size_t core_events_plan(const char *devices, const struct perf_event_attr *attr,
			struct perf_event_attr plan[MAX_CORE_KINDS]);
/* Opens all of them or none. Returns 0 or -errno. */
int core_events_open(struct core_events *events, const struct perf_event_attr *attr, pid_t pid);
/* The sum of their counts. */
u64 core_events_read(const struct core_events *events);
void core_events_close(struct core_events *events);

#endif /* LBRTOOL_HOST_PERF_EVENT_H */
