/* SPDX-License-Identifier: GPL-2.0 */
/* A stack that was to be taken at the end of its block, when the recording ends first. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_DEFERRED_H
#define LBRTOOL_SOURCE_COLLECT_BPF_DEFERRED_H

#include "source/collect/bpf/copy.h"
#include "util/hashmap.h"

/* All zeroes is empty. */
struct deferred_stacks {
	struct hashmap stacks;	/* by tid */
};

/* Unwinds, through /proc, those of the @blocked threads whose stacks were deferred. */
void deferred_take(struct deferred_stacks *deferred, const struct thread_slot *blocked, size_t nr);
/* NULL if the thread had run again by then. */
const struct owned_stack *deferred_stack(const struct deferred_stacks *deferred, pid_t tid);
void deferred_clear(struct deferred_stacks *deferred);

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_DEFERRED_H */
