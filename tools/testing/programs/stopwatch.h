/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets a program say between which bounds a tracer must find its waits.
 *
 * The length of a nap is no such bound. A loaded host can stall the guest after the
 * timer is set and before the thread has left its CPU, which shortens the wait. So
 * the thread reads the kernel's records of its own context switches. It was certainly
 * asleep from its switch-out until the timer was due, and at most from just before
 * the call until just after it.
 */
#ifndef STOPWATCH_H
#define STOPWATCH_H

#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NSEC_PER_USEC	1000LL
#define NSEC_PER_MSEC	1000000LL
#define NSEC_PER_SEC	1000000000LL
#define SWITCH_PAGES	16

struct bounds {
	long long least_ns;
	long long most_ns;
};

/* Start from a zeroed one. It adds up all waits from a start to a stop. */
struct stopwatch {
	long long start_ns;
	struct bounds total;
	struct bounds longest;
};

struct switch_record {
	struct perf_event_header header;
	long long time_ns;
};

/* One stretch that the thread spent off its CPU. */
struct absence {
	long long out_ns;
	long long in_ns;
	bool preempted;
};

static struct perf_event_mmap_page *switch_ring;
static unsigned long long switch_ring_tail;

static inline long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* Call this once, in the thread that will use stopwatches. */
static inline void watch_own_switches(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.exclude_kernel = 1,
		.sample_id_all = 1,
		.context_switch = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	long fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0)
		err(1, "cannot open a perf event for this thread's context switches");
	switch_ring = mmap(NULL, (1L + SWITCH_PAGES) * getpagesize(), PROT_READ, MAP_SHARED,
			   (int)fd, 0);
	if (switch_ring == MAP_FAILED)
		err(1, "cannot map the records of this thread's context switches");
}

static inline struct switch_record next_switch(void)
{
	const struct switch_record *records = (void *)switch_ring + switch_ring->data_offset;
	size_t index = switch_ring_tail % switch_ring->data_size / sizeof(*records);

	switch_ring_tail += sizeof(*records);
	return records[index];
}

/* The thread is on its CPU as it reads, so each switch-out already has its switch-in. */
static inline bool next_absence(struct absence *absence)
{
	struct switch_record out;

	do {
		if (switch_ring_tail == __atomic_load_n(&switch_ring->data_head, __ATOMIC_ACQUIRE))
			return false;
		out = next_switch();
	} while (!(out.header.misc & PERF_RECORD_MISC_SWITCH_OUT));

	absence->out_ns = out.time_ns;
	absence->in_ns = next_switch().time_ns;
	absence->preempted = out.header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	return true;
}

static inline void stopwatch_start(struct stopwatch *watch)
{
	watch->start_ns = now_ns();
}

/* Ends a wait that the caller knows to have lasted at least @least_ns. */
static inline void stopwatch_stop(struct stopwatch *watch, long long least_ns)
{
	long long most_ns = now_ns() - watch->start_ns;

	watch->total.least_ns += least_ns;
	watch->total.most_ns += most_ns;
	if (least_ns > watch->longest.least_ns)
		watch->longest.least_ns = least_ns;
	if (most_ns > watch->longest.most_ns)
		watch->longest.most_ns = most_ns;
}

/* Ends a sleep from which nothing can have woken the thread before @usec had passed. */
static inline void stopwatch_stop_sleep(struct stopwatch *watch, long usec)
{
	long long due_ns = watch->start_ns + usec * NSEC_PER_USEC, least_ns = 0;
	struct absence absence;

	while (next_absence(&absence)) {
		if (!absence.preempted && absence.out_ns < due_ns && absence.in_ns >= due_ns)
			least_ns = due_ns - absence.out_ns;
	}
	stopwatch_stop(watch, least_ns);
}

/* Prints "NAME LEAST MOST" and "NAME/longest LEAST MOST", which lib/waits.sh reads. */
static inline void stopwatch_print(const struct stopwatch *watch, const char *name)
{
	printf("%s %lld %lld\n", name, watch->total.least_ns, watch->total.most_ns);
	printf("%s/longest %lld %lld\n", name, watch->longest.least_ns, watch->longest.most_ns);
}

#endif /* STOPWATCH_H */
