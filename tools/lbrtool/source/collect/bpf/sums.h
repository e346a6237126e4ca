/* SPDX-License-Identifier: GPL-2.0 */
/* From the BPF program's numbers to blocks with stacks. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_SUMS_H
#define LBRTOOL_SOURCE_COLLECT_BPF_SUMS_H

#include "source/collect/bpf/places.h"

struct stack_tables {
	struct recorder *recorder;
	struct blocks_bpf__bss *kernel;
	struct places *places;
};

/* A block without its stack and waker, which its key stands for. */
struct keyed_block {
	struct block block;
	union block_key key;
	/* For a half that has no place; each may be NULL or 0. */
	const struct packed_stack *user, *waker_user;
	pid_t waker_pid, waker_tid;
};

/* keyed_block.c: gives @add the block with all that its key stands for. */
void keyed_block_pass(const struct stack_tables *tables, const struct keyed_block *keyed,
		      void (*add)(struct recorder *recorder, const struct block *block));

/* sums.c: user space's half of the table of sums. */
struct sums *sums_new(const struct stack_tables *tables);
void sums_free(struct sums *sums);
/* Passes on what has been added since the last call. */
void sums_harvest(struct sums *sums);
/* Frees the sums that have not grown for a while. Call it once a second, after a harvest. */
void sums_sweep(struct sums *sums);
/* Passes on the last sums in which a thread had a part, before its mappings go. */
void sums_forget(struct sums *sums, u64 serial);
/* In all harvests so far. */
u64 sums_nr_blocks(const struct sums *sums);

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_SUMS_H */
