/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_LIVE_LIVE_H
#define LBRTOOL_SOURCE_LIVE_LIVE_H

#include "model/record.h"

/* Where live threads are now, from the best source for each. It stops none of them. */

struct live_options {
	enum origin source;	/* ORIGIN_NONE: the best, joined where that helps */
	bool describe_waits;	/* fill in record->wait */
	u64 observe_ns;		/* with that: how long to watch for threads that keep waking */
};

/* What kept a snapshot from being whole. */
enum live_lack {
	LIVE_NO_PROCESS		= BIT(0),
	LIVE_NO_PTRACE		= BIT(1),
	LIVE_NO_KERNEL_STACK	= BIT(2),
	LIVE_NOT_ARMED		= BIT(3),	/* only if source lbr was asked for */
};

struct snapshot {
	struct record *records;
	size_t nr_records;
	unsigned int lacks;
};

/*
 * Fills an empty snapshot with the threads of @pids, where the id of a thread
 * other than the first means that thread alone; or, if @pids is NULL, with the
 * threads of every user process but this one.
 */
void live_snapshot(const struct live_options *options, const pid_t *pids, size_t nr_pids,
		   struct snapshot *snapshot);
void snapshot_clear(struct snapshot *snapshot);

#endif /* LBRTOOL_SOURCE_LIVE_LIVE_H */
