/* SPDX-License-Identifier: GPL-2.0 */
/* perf events that share one ring buffer on each CPU. */
#ifndef LBRTOOL_SOURCE_COLLECT_RINGS_H
#define LBRTOOL_SOURCE_COLLECT_RINGS_H

#include "perfdata/perfdata.h"
#include "source/collect/collector.h"

/* Set the first two, and zero the rest. */
struct rings {
	struct perfdata *decoder;
	size_t pages;		/* for each CPU, a power of two; fewer if that is refused */

	struct recorder *watcher;
	struct ring *by_cpu;
	int nr_cpus;
	struct event_request *requests;
	size_t nr_requests;
	struct open_event *events;
	size_t nr_events;
	u64 lost_by_closed;
	u64 *wrapped;		/* room for a record that wraps around */
};

/*
 * Opens an event on each CPU for the whole of @target, and tells the decoder of
 * it. @filter is a constant for a tracepoint, or NULL. Returns 0 or -errno.
 */
int rings_add_event(struct rings *rings, struct perf_event_attr attr, const char *filter,
		    const struct target *target);
/* The same for a tracepoint of the scheduler's. Returns NULL, or why it failed, to be freed. */
char *rings_add_tracepoint(struct rings *rings, const char *name, struct perf_event_attr attr,
			   const char *filter, const struct target *target);
/* Opens again the events that a change has ended. Returns 0 or -errno. */
int rings_follow(struct rings *rings, const struct change *change);
/* Has the recorder wake when a ring fills, from now on. */
void rings_watch(struct rings *rings, struct recorder *recorder);
/* Feeds the decoder all that the rings hold. Returns 0, or -1 after a message. */
int rings_read(struct rings *rings);
void rings_stop(const struct rings *rings);
void rings_restart(const struct rings *rings);
/* Of the events that were opened with PERF_FORMAT_LOST. */
u64 rings_lost(const struct rings *rings);
/* Closes the decoder too. */
void rings_close(struct rings *rings);

/* The cause and the fix for an error of rings_add_event(). The caller frees it. */
char *rings_explain(int error);

#endif /* LBRTOOL_SOURCE_COLLECT_RINGS_H */
