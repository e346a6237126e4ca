/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_MODEL_RECORD_H
#define LBRTOOL_MODEL_RECORD_H

#include <sys/types.h>

#include "linux/lbr_stack.h"
#include "util/base.h"

/* The one type that sources make and views print. */

struct dso;
struct wait;

enum origin {
	ORIGIN_NONE,
	ORIGIN_LBR,
	ORIGIN_BPF,
	ORIGIN_UNWIND,
};

/* What a frame's address points at. */
enum frame_kind {
	FRAME_IP,	/* the next instruction to run: the innermost frame */
	FRAME_CALL,	/* a call instruction, as the hardware records it */
	FRAME_RETURN,	/* the instruction after a call, as an unwinder finds it */
	FRAME_SIGNAL,	/* an instruction that a signal interrupted */
};

/* A place in user code. */
struct frame {
	u64 address;
	u64 offset;		/* in the file; in a JIT map, the address */
	struct dso *dso;	/* NULL if no file is known */
	u64 target;		/* where the call went, or 0 if unknown */
	enum frame_kind kind;
	enum origin origin;
};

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

/* A taken branch, in the modes that keep a history. Both ends are FRAME_IP. */
struct branch {
	struct frame from;
	struct frame to;
	enum branch_kind kind;	/* if the source knows */
	bool after_gap;		/* branches are missing between the next older one and this */
};

/* Beside the kernel's LBR_STACK_FLAG_*: frames could not be checked against the stack. */
#define RECORD_FLAG_UNVERIFIED	BIT(16)

/* One thread at one moment. It owns what it points to, except the dsos. */
struct record {
	pid_t pid;
	pid_t tid;
	char comm[64];
	char state;			/* as in ps: R, S, D, ...; 0 if unknown */
	enum origin source;
	enum lbr_stack_mode mode;
	enum lbr_stack_status status;
	u32 flags;
	u32 cpu;
	u64 time_ns;			/* of the switch, CLOCK_MONOTONIC; 0 if unknown */
	u64 seq;
	u64 sp;
	u64 blocked_ns;			/* 0 if unknown */

	struct frame *frames;		/* innermost first */
	size_t nr_frames;
	/* With LBR_STACK_FLAG_GAP: frames may be missing after this one. */
	size_t gap_after;

	struct branch *branches;	/* newest first */
	size_t nr_branches;
	u64 branches_seen;

	char **kernel_frames;		/* function names, innermost first */
	size_t nr_kernel_frames;

	struct wait *wait;		/* what it waits for (wait.h), or NULL */
	char *note;			/* why something is missing, or NULL */
};

/* Each appends a zeroed element. */
struct frame *record_add_frame(struct record *record);
struct branch *record_add_branch(struct record *record);
void record_add_kernel_frame(struct record *record, const char *function, size_t length);
/* Frees what the record owns, and zeroes it. */
void record_clear(struct record *record);

const char *origin_name(enum origin origin);
const char *branch_kind_name(enum branch_kind kind);
/* The kernel's words. NULL for a value, or a single flag, that has none. */
const char *mode_name(unsigned int mode);
const char *status_name(unsigned int status);
const char *flag_name(u32 flag);

#endif /* LBRTOOL_MODEL_RECORD_H */
