/* SPDX-License-Identifier: GPL-2.0 */
/* The two ways in which the branch hardware is set to record call stacks for the collector. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_HARDWARE_H
#define LBRTOOL_SOURCE_COLLECT_BPF_HARDWARE_H

#include "source/collect/bpf/shared.h"
#include "source/collect/collector.h"

/* What arming_begin() changed. All zeroes is nothing. */
struct temporary_arming {
	char *shared_setting;	/* the system's or a cgroup's file */
	const char *old_word;
	struct thread_slot *slots;	/* if threads were armed one by one */
};

/* Whether the kernel keeps call stacks for each task, and lets BPF read them. */
bool records_available(void);
/* Arms what has no mode yet. A thread that cannot be armed gets its stacks from copies. */
void arming_begin(struct temporary_arming *arming, const struct collector_options *options,
		  struct thread_slot *slots);
/* Undoes just that, also in the children that inherited it. @slots must still follow forks. */
void arming_end(struct temporary_arming *arming);

/*
 * For a stock kernel, which keeps a call stack only for a task that has an event
 * of its own. Returns such an event, to start when @pid execs, or -1.
 */
int open_call_stack_event(pid_t pid);

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_HARDWARE_H */
