/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_LIVE_PROCESS_H
#define LBRTOOL_SOURCE_LIVE_PROCESS_H

#include "source/live/live.h"
#include "source/live/probe.h"
#include "symbols/dso.h"
#include "util/hashmap.h"

/* What the files of source/live/ share. */

struct live_process {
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
	struct hashmap descriptors;	/* those described so far */
	struct snapshot *snapshot;	/* which owns them */
	struct live_runtime *runtime;	/* see runtime.h */
};

struct live_thread {
	struct live_process *process;
	const struct probe *probe;
	struct thread *result;
	struct hashmap stack_pages;	/* those that the probe did not bring */
};

/* memory.c */
bool thread_read_stack(void *thread, u64 address, void *data, size_t size);
bool thread_read_data(struct live_thread *thread, u64 address, void *data, size_t size);
/* NULL if the maps cannot be had. */
const struct address_space *process_maps(struct live_process *process);

/* stack.c: fills in the record and the stack. Returns the enum live_lack that it met. */
unsigned int thread_find_stack(struct live_thread *thread, enum origin source);

/* syscall.c */
void thread_describe_wait(struct live_thread *thread);

/* holder.c: the thread with this id in its own pid namespace, or 0. */
pid_t process_find_thread(struct live_process *process, u32 inner_tid);
/* Each of these sets the wait's resource and, if it can, its holder. */
void describe_futex(struct live_thread *thread, struct wait *wait);
void describe_file_lock(struct live_thread *thread, struct wait *wait);

/* descriptor.c */
/* Counts one more descriptor, and describes it if it is among the first few. */
void descriptor_set_add(struct descriptor_set *set, struct live_process *process, int fd);

/* registers.c */
/*
 * Adds the other registers of a blocked thread to @regs, which has its ip and
 * sp. The first call loads a BPF program, so call it only for want of a
 * register. False, in silence, if BPF is not allowed or the thread has moved.
 */
bool bpf_complete_registers(pid_t tid, struct registers *regs);

#endif /* LBRTOOL_SOURCE_LIVE_PROCESS_H */
