/* SPDX-License-Identifier: GPL-2.0 */
/* A block is one stretch of time that a thread spent off the CPU. It owns nothing. */
#ifndef LBRTOOL_MODEL_BLOCK_H
#define LBRTOOL_MODEL_BLOCK_H

#include "model/space.h"
#include "model/stack.h"

#define BLOCK_COMM_SIZE		16
/* Of each half of a stack. The outer frames of a deeper one are dropped, and it says so. */
#define BLOCK_MAX_FRAMES	1024

struct waker {
	pid_t pid;
	pid_t tid;
	char comm[BLOCK_COMM_SIZE];
	bool interrupt;		/* a timer or a device: the task had no part in it */
	const struct packed_stack *stack;
	const struct address_space *space;
};

enum block_flag {
	BLOCK_BEFORE_START	= BIT(0),	/* already blocked when the recording began */
	BLOCK_PAST_END		= BIT(1),	/* still blocked when it ended */
	BLOCK_ESTIMATED		= BIT(2),	/* its end was not recorded: an upper bound */
	/* Release 1.0: no time, only a whole stack that completes the thread's partial ones. */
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
	const struct packed_stack *stack;
	const struct address_space *space;	/* of the process, for the stack's addresses */
	const struct waker *waker;	/* or NULL */
};

/* A change to a task. Mappings and names from before a recording began have time 0. */
struct task_event {
	enum { TASK_FORK, TASK_RENAME, TASK_EXEC, TASK_MAP, TASK_EXIT } kind;
	pid_t pid, tid;
	pid_t parent_pid, parent_tid;	/* TASK_FORK and TASK_EXIT */
	bool predates;			/* TASK_FORK: the task was running already */
	u64 time_ns;
	const char *comm;		/* TASK_RENAME and TASK_EXEC */
	struct mapping mapping;		/* TASK_MAP */
};

/*
 * Takes what a source finds, roughly in time order. Arguments last only for the
 * call. A sink is the first member of its own state, and has these functions.
 */
struct block_sink {
	/* The source covers the time from begin() to end(). Blocks may come before either. */
	void (*begin)(struct block_sink *sink, u64 time_ns);
	void (*end)(struct block_sink *sink, u64 time_ns, bool cut_short);
	void (*block)(struct block_sink *sink, const struct block *block);
	void (*task)(struct block_sink *sink, const struct task_event *event);
	void (*loss)(struct block_sink *sink, u64 count, u64 time_ns);
	/* A live source has emptied its buffers once more. May be NULL. */
	void (*drained)(struct block_sink *sink, u64 time_ns);
};

/* For a summed block, as if its parts were back to back. */
static inline u64 block_start_ns(const struct block *block)
{
	return block->end_ns - min_u64(block->length_ns, block->end_ns);
}

/* Cuts off what lies before a time. A sum stays whole. False if nothing is left. */
static inline bool block_cut_before(struct block *block, u64 time_ns)
{
	if (block->end_ns < time_ns)
		return false;
	if (block->count > 1 || block_start_ns(block) >= time_ns)
		return true;
	block->length_ns = block->end_ns - time_ns;
	block->runqueue_ns = min_u64(block->runqueue_ns, block->length_ns);
	block->max_ns = min_u64(block->max_ns, block->length_ns);
	block->flags |= BLOCK_BEFORE_START;
	return true;
}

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

/*
 * A mask of wait kinds also has a bit for each state that is a rare way to sleep, such
 * as T. If any of those is set, only they count as WAIT_SLEEPING.
 */
#define RARE_STATES "TtZXIP"

static inline unsigned int rare_state_bit(char state)
{
	for (unsigned int i = 0; RARE_STATES[i]; i++)
		if (RARE_STATES[i] == state)
			return BIT(NR_WAIT_KINDS + i);
	return 0;
}

static inline bool states_include(unsigned int wait_kinds, char state)
{
	if (wait_kind_of(state) == WAIT_SLEEPING && wait_kinds & ~ALL_WAIT_KINDS)
		return wait_kinds & rare_state_bit(state);
	return wait_kinds & BIT(wait_kind_of(state));
}

static inline const char *wait_kind_name(enum wait_kind kind)
{
	static const char * const names[NR_WAIT_KINDS] = {
		[WAIT_SLEEPING]		= "sleeping",
		[WAIT_UNINTERRUPTIBLE]	= "uninterruptible",
		[WAIT_RUNQUEUE]		= "runqueue",
	};

	return names[kind];
}

/* What a file holds. Each source gives one of these, and each view of report prints one. */
enum content {
	CONTENT_BLOCKS,		/* for a block sink */
	CONTENT_HISTORY,	/* a snapshot, whose threads have records */
	CONTENT_BRANCH_STACKS,	/* perf's branch stacks, one sample at a time */
};

#endif /* LBRTOOL_MODEL_BLOCK_H */
