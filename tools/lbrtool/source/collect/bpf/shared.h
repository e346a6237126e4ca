/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What blocks.bpf.c and the collector share.
 *
 * A user stack that the kernel does not recognize is sent to user space, with a
 * copy of its memory. User space unwinds it, gives it a number, its "place", and
 * gives the kernel a cheap way to know it again: the hash of its branch record,
 * or a pattern of the few stack words that decided the unwind. Kernel stacks get
 * their numbers in the kernel. Blocks with equal numbers are summed there.
 * Without a free place or sum nothing is lost: the stack or the block is sent.
 */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_SHARED_H
#define LBRTOOL_SOURCE_COLLECT_BPF_SHARED_H

#include "linux/lbr_stack.h"
#include "user-regs.h"

#define NR_THREADS		65536
/* The size of each of the three tables: places, kernel stacks and sums. */
#define TABLE_SIZE		8192
#define NR_PLACES		TABLE_SIZE
/* A key may be in this many entries of a table, from its home on. */
#define TABLE_PROBES		8
/* By length: below 2 us, below 4 us, ... The last has no limit. */
#define NR_BUCKETS		24

#define PATTERN_MAX_WORDS	63
/* Words no more than this many bytes apart are fetched by one copy. */
#define PATTERN_MAX_SKIP	256

#define KERNEL_MAX_FRAMES	48
/* The innermost frames are the tracer's own, and are fewer than this. */
#define TRACER_FRAMES		6

#define COPY_PAGE_SIZE		4096
#define COPY_MAX_PAGES		16

#define RECORD_MAX_ENTRIES	128
#define SNAPSHOT_MAX_ENTRIES	32

/* In place of a place's number. A block with one of the last three cannot be summed. */
#define PLACE_NOT_WOKEN		(NR_PLACES + 0)	/* no waker is known */
#define PLACE_INTERRUPT		(NR_PLACES + 1)
#define PLACE_SENT		(NR_PLACES + 2)	/* user space has the stack */
#define PLACE_DEFERRED		(NR_PLACES + 3)	/* to be taken if the block is long */
#define PLACE_NO_STACK		(NR_PLACES + 4)

/* The state in the place of a thread that wakes another. */
#define STATE_WAKING		'W'

/* The stacks of a block. Kernel stack 0 is none. */
union block_key {
	struct {
		__u16 place, kernel;
		__u16 waker_place, waker_kernel;
	};
	__u64 word;
};

/* In the table of sums: not free yet, but no block's key. 0 is free. */
#define SUM_RETIRED		(~0ULL)

/* thread_slot.since_ns of a thread that has not switched since the start */
#define SINCE_UNSEEN		1

enum thread_role {
	ROLE_RECORDED,
	ROLE_AWAITS_EXEC,	/* a command, which is recorded from there on */
	ROLE_WAKER,		/* it has only woken one that is recorded */
};

/* Thread ids that are equal modulo NR_THREADS share a home. A latecomer takes a free slot. */
struct thread_home {
	__u32 owner;		/* of the slot with this index: its id in the kernel, or 0 */
	__u32 nr_displaced;
};

/*
 * A thread that is followed. The CPU that switches it writes the slot, under the
 * run-queue lock. While it is blocked, its waker does. User space sets the last three.
 */
struct thread_slot {
	__u64 since_ns;		/* the switch-out; 0 while it runs, or is filtered out */
	union block_key key;
	__u64 runqueue_ns;	/* the task's total at the switch-out, then the block's own */
	__u64 serial;		/* new at each exec, and never used again */
	__u64 mm;		/* differs from the task's in the midst of exec and exit */
	__u64 ended_ns;		/* PLACE_DEFERRED: the block is over, and wants its stack */
	__u64 switches;		/* PLACE_DEFERRED: its context switches so far */
	__s32 pid;		/* all four in our PID namespace */
	__s32 tid;		/* 0 in a free slot */
	__s32 waker_pid;	/* these two only if the waker has no place */
	__s32 waker_tid;
	__u8 state;		/* as in ps */
	__u8 role;
	__u8 has_record_keys;
	__u8 has_patterns;
	__u8 is_never_summed;
};

/* The blocks with one key. They are one thread's, and only its switches write here. */
struct block_sum {
	__u64 end_ns;
	__u64 max_ns;
	struct bucket {
		__u64 total_ns;
		__u64 runqueue_ns;
		__u64 count;
	} buckets[NR_BUCKETS];
};

/* Written once, by the CPU that has claimed its hash. */
struct kernel_stack {
	__u32 nr_frames;	/* written last */
	__u16 nr_checks;	/* 0 if only an unwind can tell that a task has this stack */
	__u16 is_interrupt;	/* it is cut off where the interrupt came */
	__u64 frames[KERNEL_MAX_FRAMES];
	/* Where its return addresses lie. */
	struct kernel_check {
		__u64 value;
		__s32 offset;
		__u32 from_regs;	/* and not from the tracepoint's arguments */
	} checks[KERNEL_MAX_FRAMES];
};

static inline __u64 bucket_of(__u64 length_ns)
{
	__u64 rest = length_ns >> 10, bucket = 0;

	if (rest >> (NR_BUCKETS - 1))
		return NR_BUCKETS - 1;
	for (int bits = 16; bits; bits /= 2) {
		if (rest >= 1U << bits) {
			rest >>= bits;
			bucket += bits;
			/* Keeps the branch: BPF has no cheap way to do without one. */
			asm volatile("" : "+r"(bucket));
		}
	}
	return bucket;
}

/* Holds if the stack has these words. User space writes it before the place's key. */
struct pattern {
	__u64 fp;
	__u32 needs_fp;
	__u32 nr_words;
	struct pattern_word {
		__u64 value;
		__s32 span_offset;	/* from the stack pointer */
		__u16 span_size;	/* 0: the same span as the word before */
		__u16 at;		/* in the span */
	} words[PATTERN_MAX_WORDS];
};

static inline __u32 probe_index(__u64 hash, __u32 probe)
{
	return ((hash >> 40) + probe) % TABLE_SIZE;
}

enum event_type {
	EVENT_STACK,		/* struct stack_event */
	EVENT_BLOCK,		/* struct ended_block: one that is not summed is over */
	EVENT_FIRST_RUN,
	EVENT_GONE,		/* exit or exec: the serial is dead */
};

struct event {
	__u16 type;
	__u16 state;
	__u32 cpu;
	__s32 pid;
	__s32 tid;
	__u64 serial;
	__u64 time_ns;
	char comm[16];
};

struct ended_block {
	struct event event;
	union block_key key;
	__u64 length_ns;
	__u64 runqueue_ns;
	__s32 waker_pid;
	__s32 waker_tid;
};

enum branches_from {
	BRANCHES_NONE,
	BRANCHES_RECORD,	/* the kfunc */
	BRANCHES_SNAPSHOT,	/* perf_branch_entry, which begins as lbr_stack_entry does */
};

struct stack_event {
	struct event event;
	__u64 for_serial;	/* the thread whose block it belongs to */
	__u64 record_key;
	__u64 pattern_key;
	struct user_regs regs;
	__u64 copy_start;
	__u32 copy_size;
	__u32 copy_holes;	/* a bit for each page that was not in memory */
	__u32 slot;
	__u32 branches_from;
	struct lbr_stack_header header;
	/* header.nr_entries entries, then the copy */
	union {
		struct lbr_stack_entry entries[RECORD_MAX_ENTRIES];
		__u8 data[RECORD_MAX_ENTRIES * sizeof(struct lbr_stack_entry) +
			  COPY_MAX_PAGES * COPY_PAGE_SIZE];
	};
};

/* Any CPU adds to these, atomically. */
struct losses {
	__u64 threads;		/* no free slot */
	__u64 stacks;		/* the ring was full */
	__u64 kernel_stacks;	/* their table was full */
	__u64 blocks;
	__u64 block_ns;
};

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_SHARED_H */
