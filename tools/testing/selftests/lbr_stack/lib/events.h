/* SPDX-License-Identifier: GPL-2.0 */
/* perf events, and their ring buffers. */
#ifndef LBR_SELFTEST_EVENTS_H
#define LBR_SELFTEST_EVENTS_H

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#define UPROBE_PMU "/sys/bus/event_source/devices/uprobe/type"
#define ANY_USER_BRANCH (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY)

struct ring {
	struct perf_event_mmap_page *page;
	uint64_t record[8192];
};

/* A counter of user space only. */
struct perf_event_attr user_event(uint32_t type, uint64_t config);
/* What perf record -j opens, but sampling by branches, so that runs repeat. */
struct perf_event_attr branch_sampler(uint64_t filter, uint64_t period);

/* Returns the descriptor or -errno. */
int event_try(struct perf_event_attr *attr, pid_t tid, int cpu, int group);
/* These die on an error. */
int event_open(struct perf_event_attr *attr, pid_t tid, int cpu, int group);
uint64_t event_count(int fd);
/* @pages is a power of two. */
void ring_map(struct ring *ring, int fd, int pages);

void ring_unmap(struct ring *ring);
/* The body of the next PERF_RECORD_SAMPLE, or NULL. */
const uint64_t *ring_next_sample(struct ring *ring);

#endif
