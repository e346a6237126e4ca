/* SPDX-License-Identifier: GPL-2.0 */
/* User space's half of the table of places: the user stacks that the BPF program knows. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_PLACES_H
#define LBRTOOL_SOURCE_COLLECT_BPF_PLACES_H

#include "source/collect/bpf/copy.h"
#include "source/collect/bpf/program.h"

struct known_place {
	struct packed_stack *stack;
	struct event first;	/* says whose it is */
	unsigned int unused_sweeps;
};

/* @kernel is the program's global variables, which are mapped into our memory. */
struct places *places_new(struct recorder *recorder, struct blocks_bpf__bss *kernel);
void places_free(struct places *places);

/* The event's frames, for the caller to free. A stack that keeps coming gets a place. */
struct packed_stack *places_learn(struct places *places, const struct stack_event *event);
/* The place that had this number at that time, or NULL. It then lasts for two more sweeps. */
const struct known_place *places_use(struct places *places, u32 index, u64 time_ns);
bool places_is_of(const struct places *places, u32 index, u64 serial);
/* Retires the places that nothing has used for a while. Call it once a second. */
void places_sweep(struct places *places);
/* Retires those of a thread that has exited or called exec. */
void places_forget(struct places *places, u64 serial);
/* How many stacks deserved a place, and found none free. */
u64 places_nr_without_room(const struct places *places);

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_PLACES_H */
