/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_LBR_STACK_H
#define _UAPI_LINUX_LBR_STACK_H

#include <linux/const.h>
#include <linux/ioctl.h>
#include <linux/types.h>

enum lbr_stack_mode {
	LBR_STACK_MODE_OFF		= 0,
	LBR_STACK_MODE_CALL_STACK	= 1,	/* the open user-space calls */
	LBR_STACK_MODE_BRANCHES		= 2,	/* the last taken branches */
	LBR_STACK_MODE_BTS		= 3,	/* the same, thousands of them */
};

/* Anything but OK says why there are no entries. */
enum lbr_stack_status {
	LBR_STACK_STATUS_OK		= 0,
	LBR_STACK_STATUS_OFF		= 1,
	LBR_STACK_STATUS_UNSUPPORTED	= 2,
	LBR_STACK_STATUS_PENDING	= 3,	/* armed, not yet switched out */
	LBR_STACK_STATUS_BUSY		= 4,	/* another user has the hardware */
	LBR_STACK_STATUS_NO_MEMORY	= 5,
	LBR_STACK_STATUS_KERNEL_THREAD	= 6,
	LBR_STACK_STATUS_EXITED		= 7,
};

enum lbr_stack_source {
	LBR_STACK_SOURCE_NONE		= 0,
	LBR_STACK_SOURCE_INTEL_LBR	= 1,
	LBR_STACK_SOURCE_INTEL_ARCH_LBR	= 2,
	LBR_STACK_SOURCE_AMD_LBR_V2	= 3,
};

enum lbr_stack_kind {
	LBR_STACK_KIND_UNKNOWN		= 0,
	LBR_STACK_KIND_CALL		= 1,
	/* from is the interrupted instruction, to is the handler. */
	LBR_STACK_KIND_SIGNAL		= 2,
};

#define LBR_STACK_FLAG_TRUNCATED	_BITUL(0) /* older frames were lost */
#define LBR_STACK_FLAG_GAP		_BITUL(1) /* frames may be missing in the middle */
#define LBR_STACK_FLAG_PARTIAL		_BITUL(2) /* armed after the outer calls were made */
#define LBR_STACK_FLAG_STALE		_BITUL(3) /* the task has run since */
#define LBR_STACK_FLAG_FROZEN		_BITUL(4)
#define LBR_STACK_FLAG_UNPROVEN		_BITUL(5) /* entries from nr_proven on may be false */

/* Frames may be missing between this entry and the next older one. */
#define LBR_STACK_ENTRY_GAP		_BITUL(0)

struct lbr_stack_entry {
	__u64	from;
	__u64	to;		/* 0 for a call whose target is not known */
	__u32	kind;		/* enum lbr_stack_kind */
	__u32	flags;		/* LBR_STACK_ENTRY_* */
};

#define LBR_STACK_VERSION		1

/*
 * One capture, as core dumps and BPF programs get it. nr_entries entries
 * follow, newest first. Both structures only ever grow at their end, so step
 * by header_size and entry_size. The version changes only if that is no longer
 * enough to read them.
 */
struct lbr_stack_header {
	__u16	version;
	__u16	header_size;
	__u16	entry_size;
	__u16	source;		/* enum lbr_stack_source */
	__u16	mode;		/* enum lbr_stack_mode */
	__u16	status;		/* enum lbr_stack_status */
	__u32	flags;		/* LBR_STACK_FLAG_* */
	__u32	nr_entries;
	__s32	tid;
	__u32	cpu;
	union {
		__u32	nr_proven;	/* the newest calls, that the user stack bears out */
		__u32	reserved;	/* its old name */
	};
	__u64	time_ns;	/* CLOCK_MONOTONIC */
	__u64	seq;		/* captures so far */
	__u64	ip;		/* the task's user registers */
	__u64	sp;
	__u64	branches;	/* LBR_STACK_MODE_BTS: all branches seen, kept or not */
};

/*
 * In a tracepoint's perf sample, each proven call has a branch type. If the stack
 * lacks outer frames, one more entry ends it: its from is 0, and its to holds
 * LBR_STACK_FLAG_TRUNCATED or LBR_STACK_FLAG_PARTIAL.
 */

/* A core dump has one such note for each armed thread, the dumping one first. */
#define LBR_STACK_NOTE_NAME		"LBR_STACK"
#define NT_LBR_STACK			0x4c425253 /* "LBRS" */

/*
 * For a perf event that samples one task: an overflow freezes the record of
 * the thread that caused it and stops the event's group. The argument is a
 * signal for that thread, or 0.
 */
#define LBR_STACK_IOC_FREEZE_ON_OVERFLOW _IO('$', 0x40)

#endif /* _UAPI_LINUX_LBR_STACK_H */
