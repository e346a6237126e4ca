/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stall is a long block that is not idle. Telling that takes names and the thread's other
 * waits, so a watch only lists long blocks as suspects, and a trial judges them in batches.
 */
#ifndef LBRTOOL_ANALYSIS_STALLS_H
#define LBRTOOL_ANALYSIS_STALLS_H

#include "analysis/profile.h"

struct long_block {
	pid_t pid, tid;
	char comm[BLOCK_COMM_SIZE];
	u64 seen_ns;		/* a moment within the block, or its end */
	u64 length_ns;		/* up to then */
	u64 place;		/* a hash of the process, the state and the stack */
	const struct path *path;	/* found by the trial; or NULL */
};

struct long_block_list {
	struct long_block *all;
	size_t count;
};

/* Set min_ns, and zero the rest. */
struct stall_watch {
	u64 min_ns;
	struct long_block_list suspects;
	struct hashmap listed;		/* tid -> the start of its last block that was a suspect */
	struct hashmap idle_places;
};

/* Takes each block, and those that are still going on as often as they are seen. */
void stall_watch_add(struct stall_watch *watch, const struct block *block);
void stall_watch_forget_thread(struct stall_watch *watch, pid_t tid);
/* Blocks in the places of these are no suspects from now on. */
void stall_watch_acquit(struct stall_watch *watch, const struct long_block_list *idle);
void stall_watch_free(struct stall_watch *watch);

struct stall_trial {
	struct block_sink sink;	/* takes a stretch of time with the suspects in it */
	struct long_block_list *suspects;
	struct hashmap names;
	struct profile *profile;
};

void stall_trial_open(struct stall_trial *trial, struct long_block_list *suspects);
/* Leaves only the stalls in the list, the longest first. Their paths last until the close. */
void stall_trial_decide(struct stall_trial *trial);
void stall_trial_close(struct stall_trial *trial);

#endif /* LBRTOOL_ANALYSIS_STALLS_H */
