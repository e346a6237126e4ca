/* SPDX-License-Identifier: GPL-2.0 */
/* User space's half of the kernel's table of sums. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_TALLIES_H
#define LBRTOOL_SOURCE_COLLECT_BPF_TALLIES_H

#include "source/collect/bpf/copy.h"
#include "source/collect/bpf/program.h"

struct tally_counts {
	u64 summed;	/* blocks, so far harvested */
	u64 no_room;	/* stacks that deserved a tally and found none free */
};

/* @kernel is the program's global variables, which are mapped into our memory. */
struct tallies *tallies_new(struct recorder *recorder, struct blocks_bpf__bss *kernel,
			    struct tally_counts *counts);
void tallies_free(struct tallies *tallies);

/* The event's frames, for the caller to free. A stack that keeps coming gets a tally. */
struct packed_stack *tallies_learn(struct tallies *tallies, const struct stack_event *event);
/* Passes on what has been added since the last call, and retires the tallies that are idle. */
void tallies_harvest(struct tallies *tallies);
/* Passes on the last sums of a thread that has exited or called exec, and frees them. */
void tallies_forget(struct tallies *tallies, u64 serial);
/* Sets the block's stack and comm to those of a tally. */
void tallies_describe(const struct tallies *tallies, u32 index, struct block *block);
/* The same for a block that the kernel has sent, although it has a tally. */
void tallies_describe_sent(struct tallies *tallies, const struct event *event, struct block *block);

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_TALLIES_H */
