/* SPDX-License-Identifier: GPL-2.0 */
/* The recorder follows a target over time, and passes its blocks to a sink. */
#ifndef LBRTOOL_SOURCE_COLLECT_RECORDER_H
#define LBRTOOL_SOURCE_COLLECT_RECORDER_H

#include <stdatomic.h>

#include "source/collect/collector.h"
#include "util/hashmap.h"

struct recorder_totals {
	const char *source;	/* the name of the collector */
	u64 start_ns;
	u64 nr_blocks;
	u64 blocked_ns;
	struct hashmap losses;	/* what was lost, in words -> how many */
};

/* The first collector that has this name and these abilities, or NULL. @name may be NULL. */
const struct collector_ops *collector_find(const char *name, unsigned int abilities);

/* Each function that returns an int gives 0, or -1 after a message. */

/*
 * Starts the collector named @source, or if that is NULL the first that works.
 * Returns NULL after a message. Both arguments must outlast the recorder.
 */
struct recorder *recorder_open(const struct collector_options *options, const char *source,
			       struct block_sink *sink);
/* Takes the stacks of the threads that are already blocked. Setting @hurry cuts it short. */
int recorder_find_sleepers(struct recorder *recorder, const atomic_bool *hurry);
/*
 * Passes on what has come, after waiting for it until @until_ns at most. Call it
 * ten times a second or more. A signal ends the wait.
 */
int recorder_poll(struct recorder *recorder, u64 until_ns);
/*
 * Gives @viewer the blocks that are still going on and have lasted @min_ns, marked
 * BLOCK_PAST_END. They reach the recorder's own sink later, as usual. This is cheap, and
 * may include a thread that has woken unseen. It needs the option will_peek.
 */
void recorder_glance(struct recorder *recorder, u64 min_ns, struct block_sink *viewer);
/* As a glance, but exact, and the own sink gets all that has ended. Returns its moment. */
u64 recorder_peek(struct recorder *recorder, struct block_sink *viewer);
/* Passes on the rest, with the threads that are still blocked. */
int recorder_finish(struct recorder *recorder);
const struct recorder_totals *recorder_totals(const struct recorder *recorder);
void recorder_close(struct recorder *recorder);

#endif /* LBRTOOL_SOURCE_COLLECT_RECORDER_H */
