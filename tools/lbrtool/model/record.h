/* SPDX-License-Identifier: GPL-2.0 */
/* A record is what the branch hardware saw of one thread, before any check. */
#ifndef LBRTOOL_MODEL_RECORD_H
#define LBRTOOL_MODEL_RECORD_H

#include "model/stack.h"

/* The most that one record holds; it is also the size of the kernel's largest ring. */
#define RECORD_MAX_BRANCHES BIT(20)

enum branch_kind {
	BRANCH_UNKNOWN,
	BRANCH_CALL,
	BRANCH_INDIRECT_CALL,
	BRANCH_RETURN,
	BRANCH_JUMP,
	BRANCH_INDIRECT_JUMP,
	BRANCH_CONDITIONAL,
	BRANCH_SYSCALL,
};

/* A taken branch. Both ends are FRAME_IP. */
struct branch {
	struct frame from;
	struct frame to;
	enum branch_kind kind;	/* if the source knows */
	bool after_gap;		/* branches are missing between the next older one and this */
};

/* All zeroes is no record. */
struct record {
	enum lbr_stack_mode mode;
	enum lbr_stack_status status;
	u64 time_ns;		/* of the switch, CLOCK_MONOTONIC; 0 if unknown */
	u64 sp;
	/* The ip, and in call-stack mode the open calls. It has the record's flags. */
	struct stack calls;
	/* The kernel has checked each of the calls against the thread's stack. */
	bool proven;
	struct branch *branches;	/* in the other modes; newest first */
	size_t nr_branches;
	u64 branches_seen;
};

/* Frees what the record owns, and zeroes it. */
void record_clear(struct record *record);

const char *branch_kind_name(enum branch_kind kind);
/* The kernel's words. NULL for a value that has none. */
const char *mode_name(unsigned int mode);
const char *status_name(unsigned int status);

#endif /* LBRTOOL_MODEL_RECORD_H */
