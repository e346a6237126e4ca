/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_LIVE_PROCESS_H
#define LBRTOOL_SOURCE_LIVE_PROCESS_H

#include "host/target.h"
#include "source/live/live.h"
#include "source/live/running.h"
#include "symbols/dso.h"
#include "util/hashmap.h"

/* What the files of source/live/ share. */

struct live_process {
	const struct live_options *options;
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
	struct hashmap epolls;		/* the same, but kept longer, since they can be large */
	struct hashmap other_ends;	/* descriptor and call -> a struct wait with the findings */
	struct pid_list children;
	bool children_read;
	struct pid_list ancestors;	/* from the process itself on; empty until needed */
	bool freezer_read, is_frozen;
	struct live_runtime *runtime;	/* see runtime.h */
};

struct live_thread {
	struct live_process *process;
	const struct probe *probe;
	const struct runner *runner;	/* if it is running and gave a sample; else NULL */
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
/* Adds a process as a holder, with its name, unless it is one. False if there is no room. */
bool wait_add_process(struct wait *wait, struct holder holder);

/* holder.c: the thread with this id in its own pid namespace, or 0. */
pid_t process_find_thread(struct live_process *process, u32 inner_tid);

/* Each of these sets the wait's resource and, if it can, its holders. */
void describe_futex(struct live_thread *thread, struct wait *wait);	/* holder.c */
void describe_file_lock(struct live_thread *thread, struct wait *wait);	/* file_lock.c */
void describe_children(struct live_thread *thread, struct wait *wait);	/* children.c */
void describe_vfork(struct live_thread *thread, struct wait *wait);

/* children.c: for a wait that SIGCHLD would end, adds the children as likely holders. */
void guess_children(struct live_thread *thread, struct wait *wait);
/* The process that a thread's pidfd stands for, or 0. */
pid_t pidfd_process(pid_t tid, int fd);

/* other_end.c: sets the purpose and the holders of a wait from its descriptors. */
void describe_other_ends(struct live_thread *thread, struct wait *wait);

/* held_up.c: replaces the holders if the thread does not wait for what its call names. */
void describe_held_up(struct live_thread *thread, struct wait *wait);

/* kernel_lock.c: adds the owner of a kernel mutex or rwsem, if BPF is allowed and finds one. */
void describe_kernel_lock(struct live_thread *thread, struct wait *wait);

/* timeout.c */
enum timeout_form {
	TIMEOUT_NONE,
	TIMEOUT_MS,
	TIMEOUT_TIMEVAL,
	TIMEOUT_TIMESPEC,
};

void describe_timeout(struct live_thread *thread, struct wait *wait, const char *call,
		      enum timeout_form form, u64 argument);

/* descriptor.c */
void descriptor_set_add(struct descriptor_set *set, struct live_process *process, int fd,
			bool for_writing);
bool descriptor_is(const struct descriptor *descriptor, const char *start_of_target);

/* registers.c */
/*
 * Adds the other registers of a blocked thread to @regs, which has its ip and
 * sp. The first call loads a BPF program, so call it only for want of a
 * register. False, in silence, if BPF is not allowed or the thread has moved.
 */
bool bpf_complete_registers(pid_t tid, struct registers *regs);

#endif /* LBRTOOL_SOURCE_LIVE_PROCESS_H */
