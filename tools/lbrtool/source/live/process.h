/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_LIVE_PROCESS_H
#define LBRTOOL_SOURCE_LIVE_PROCESS_H

#include "source/live/live.h"
#include "source/live/probe.h"
#include "symbols/space.h"
#include "util/hashmap.h"

/* What the files of source/live/ share. */

struct process {
	pid_t pid;
	pid_t *tids;
	size_t nr_tids;
	unsigned int parts;		/* the enum probe_part that still answer */
	pid_t living_tid;		/* to reach its files by: the first may be gone */

	struct address_space recorded;	/* the files that the hardware's frames are in */
	struct address_space mapped;	/* from maps, if a source has needed it */
	bool maps_read;

	struct hashmap pages;		/* address -> struct page, for all but stacks */
	struct hashmap inner_tids;	/* tid in its own pid namespace -> tid */
	struct hashmap descriptions;	/* descriptor -> text */
};

struct thread {
	struct process *process;
	const struct probe *probe;
	struct record *record;
	struct hashmap stack_pages;	/* those that the probe did not bring */
};

/* memory.c */
bool thread_read_stack(void *thread, u64 address, void *data, size_t size);
bool thread_read_data(struct thread *thread, u64 address, void *data, size_t size);
/* NULL if the maps cannot be had. */
const struct address_space *process_maps(struct process *process);

/* stack.c: fills in the user frames. Returns the enum live_lack that it met. */
unsigned int thread_find_stack(struct thread *thread, enum origin source);

/* syscall.c */
void thread_describe_wait(struct thread *thread);

/* owner.c: each sets the wait's object and, if it can, its owner. */
void describe_futex(struct thread *thread, struct wait *wait);
void describe_file_lock(struct thread *thread, struct wait *wait);

/* descriptor.c: "fd 3 (pipe:[812])". The process owns the text. */
const char *describe_descriptor(struct process *process, int fd);
void forget_sockets(void);

/* patterns.c. @runs has the thread_runs() of each record when it was made. */
void find_deadlocks(struct snapshot *snapshot, const u64 *runs);
void find_polling(struct snapshot *snapshot, u64 observe_ns);

#endif /* LBRTOOL_SOURCE_LIVE_PROCESS_H */
