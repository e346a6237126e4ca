/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_MODEL_BLOCK_H
#define LBRTOOL_MODEL_BLOCK_H

#include "model/record.h"

/* A stretch of time off the CPU, before any address has a name. It owns nothing. */

#define DEFAULT_RECORDING	"lbrtool.data"

#define BLOCK_COMM_SIZE		16
/* Of each half of a stack. The outer frames of a deeper one are dropped, and it says so. */
#define BLOCK_MAX_FRAMES	1024

/* Beside LBR_STACK_FLAG_* and RECORD_FLAG_*: the source cannot tell if the stack is whole. */
#define STACK_FLAG_END_UNKNOWN	BIT(24)

struct raw_stack {
	const u64 *kernel;	/* innermost first */
	size_t nr_kernel;
	const u64 *user;	/* the instruction pointer, then the callers */
	size_t nr_user;
	/*
	 * From the branch hardware, the callers are call instructions, and
	 * targets[i] is where user[i] went (targets[0] is 0). Otherwise this is
	 * NULL, and they are return addresses.
	 */
	const u64 *targets;
	u32 flags;
	enum origin source;
};

struct waker {
	pid_t pid;
	pid_t tid;
	char comm[BLOCK_COMM_SIZE];
	bool interrupt;		/* a timer or a device: the task had no part in it */
	struct raw_stack stack;
};

enum block_flag {
	BLOCK_BEFORE_START	= BIT(0),	/* already blocked when the recording began */
	BLOCK_PAST_END		= BIT(1),	/* still blocked when it ended */
	BLOCK_ESTIMATED		= BIT(2),	/* its end was not recorded: an upper bound */
	/* No time, only a whole stack with which to complete the thread's partial ones. */
	BLOCK_BASE_STACK	= BIT(3),
};

struct block {
	pid_t pid;
	pid_t tid;
	char comm[BLOCK_COMM_SIZE];
	char state;		/* as in ps: S, D, T, I, ...; R if preempted */
	u32 flags;		/* enum block_flag */
	u32 cpu;
	u64 end_ns;		/* CLOCK_MONOTONIC; in a sum, the end of its last block */
	u64 length_ns;		/* from switch-out to switch-in; in a sum, of all blocks */
	u64 runqueue_ns;	/* the part of it after the wake-up, or 0 if unknown */
	u64 count;		/* 1, or the number of blocks in the sum */
	u64 max_ns;		/* the longest block in a sum, or 0 if unknown */
	u64 cycles;		/* of the stretch on the CPU that led here, or 0 */
	u64 instructions;
	struct raw_stack stack;
	const struct waker *waker;	/* or NULL */
};

/* How time off the CPU is told apart. */
enum wait_kind {
	WAIT_SLEEPING,
	WAIT_UNINTERRUPTIBLE,
	WAIT_RUNQUEUE,
	NR_WAIT_KINDS,
};

#define ALL_WAIT_KINDS (BIT(NR_WAIT_KINDS) - 1)

static inline enum wait_kind wait_kind_of(char state)
{
	if (state == 'R')
		return WAIT_RUNQUEUE;
	return state == 'D' ? WAIT_UNINTERRUPTIBLE : WAIT_SLEEPING;
}

/* "sleeping", "uninterruptible" or "runqueue" */
const char *wait_kind_name(enum wait_kind kind);
/* Letters of S, D and R, with or without commas, as a mask of BIT(enum wait_kind); 0 if bad. */
unsigned int wait_kinds_parse(const char *letters);

#endif /* LBRTOOL_MODEL_BLOCK_H */
