/* SPDX-License-Identifier: GPL-2.0 */
/* The memory that a test shares with its puppets, 32-bit ones too. */
#ifndef LBR_SELFTEST_SCRIPT_H
#define LBR_SELFTEST_SCRIPT_H

#include <linux/lbr_stack.h>

#include "../lib/baton.h"
#include "sites.h"

#define PUPPET_FD	100
#define MAX_PUPPETS	16
#define MAX_DEPTH	1200
#define MAX_OPS		8192

/* A call's argument is a random number, which picks the site and the function. */
enum opcode {
	OP_CALL,
	OP_CALL_INDIRECT,
	OP_CALL_RETPOLINE,
	OP_CALL_FORKED,		/* a child makes the call, and exits on its return */
	OP_CALL_VFORKED,
	OP_SIGNAL,		/* the handler goes on with the script */
	OP_RETURN,		/* from a function or a handler */
	OP_ZERO_LENGTH_CALL,
	OP_STRAY_RETURN,	/* a return that no call is paired with */
	OP_JUMP,		/* like longjmp(); argument: a depth whose open call is no signal */
	OP_SWITCH,		/* like swapcontext(), between the thread's stack and a second */

	OP_BLOCK,		/* ends a script */
	OP_SPIN,		/* so does this, but only preemption takes the CPU */

	OP_NAP,			/* argument: microseconds */
	OP_YIELD,
	OP_BURN,		/* argument: loops */
	OP_MIGRATE,		/* argument: CPU */
	OP_READ,		/* argument: a descriptor */
	OP_TOUCH,		/* writes to *watched */

	OP_THREAD,		/* argument: the puppet to start */
	OP_FORK,		/* the child takes over, and the caller exits */
	OP_EXEC,
	OP_EXIT,
	OP_CRASH,
};

/* In a true frame's flags: only the hardware knows the target, so a capture may lack it. */
#define FRAME_INDIRECT	0x100

struct op {
	__u16 code;
	__u16 argument;
};

/* The test may touch this only while the puppet is parked. */
struct stage {
	struct baton baton;
	__s32 tid;
	__u32 next_op;
	__u32 depth;
	__u32 futex_nr;
	__u32 spins;			/* counts up while OP_SPIN has a CPU */
	__aligned_u64 ip;		/* where it blocked */
	__aligned_u64 sp;
	__aligned_u64 watched;		/* an address */
	__aligned_u64 on_second;	/* which of the two stacks it runs on */
	/* The true stack, oldest first. */
	struct lbr_stack_entry frames[MAX_DEPTH];
	struct op script[MAX_OPS];
};

#endif
