/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What blocks.bpf.c and the collector share.
 *
 * A stack that the kernel does not recognize is sent to user space, with a copy
 * of its memory. User space unwinds it, and gives the kernel a tally for it and
 * a cheap way to know it again: the hash of its branch record, or a pattern of
 * the few stack words that decided the unwind. From then on its blocks are
 * summed in the kernel. Without a free tally nothing is lost: it is sent again.
 */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_SHARED_H
#define LBRTOOL_SOURCE_COLLECT_BPF_SHARED_H

#include "linux/lbr_stack.h"
#include "user-regs.h"

#define THREAD_SETS		8192
#define THREAD_WAYS		8
#define NR_THREADS		(THREAD_SETS * THREAD_WAYS)

#define NR_TALLIES		8192
/* A key may be in this many places, from its home on. */
#define TALLY_PROBES		8
/* By length: below 2 us, below 4 us, ... The last has no limit. */
#define NR_BUCKETS		24

#define PATTERN_MAX_WORDS	63
/* Words no more than this many bytes apart are fetched by one copy. */
#define PATTERN_MAX_SKIP	256

#define COPY_PAGE_SIZE		4096
#define COPY_MAX_PAGES		16

#define RECORD_MAX_ENTRIES	128
#define SNAPSHOT_MAX_ENTRIES	32

/* thread_slot.tally, if it is no index */
#define TALLY_SENT		(NR_TALLIES + 0)	/* user space has the stack */
#define TALLY_DEFERRED		(NR_TALLIES + 1)	/* to be taken if the block is long */
#define TALLY_NO_STACK		(NR_TALLIES + 2)

/* thread_slot.since_ns of a thread that has not switched since the start */
#define SINCE_UNSEEN		1

/*
 * A thread that is followed. The CPU that switches it writes the slot, under
 * the run-queue lock, except for the last two members: user space sets those.
 */
struct thread_slot {
	__u64 since_ns;		/* the switch-out; 0 while it runs, or is filtered out */
	__u64 serial;		/* new at each exec, and never used again */
	__u64 mm;		/* differs from the task's in the midst of exec and exit */
	__u64 ended_ns;		/* TALLY_DEFERRED: the block is over, and wants its stack */
	__u64 switches;		/* TALLY_DEFERRED: its context switches so far */
	__s32 pid;		/* both in our PID namespace */
	__s32 tid;		/* 0 in a free slot */
	__u32 tally;
	__u8 state;		/* as in ps */
	__u8 started;		/* not a command that still waits to exec */
	__u8 has_record_keys;
	__u8 has_patterns;
};

/* The sums for one stack and state of one thread. Only that thread's switches write them. */
struct tally {
	__u64 end_ns;
	__u64 max_ns;
	struct bucket {
		__u64 total_ns;
		__u64 count;
	} buckets[NR_BUCKETS];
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

/* Holds if the stack has these words. User space writes it before the tally's key. */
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

static inline __u32 tally_index(__u64 key, __u32 probe)
{
	return ((key >> 40) + probe) % NR_TALLIES;
}

enum event_type {
	EVENT_STACK,		/* struct stack_event */
	EVENT_BLOCK,		/* a block that is not summed is over */
	EVENT_FIRST_RUN,
	EVENT_GONE,		/* exit or exec: the serial is dead */
};

struct event {
	__u8 type;
	__u8 state;
	__u16 tally;		/* EVENT_BLOCK: which has its stack, as in its thread's slot */
	__u32 cpu;
	__s32 pid;
	__s32 tid;
	__u64 serial;
	__u64 time_ns;
	__u64 length_ns;
	char comm[16];
};

enum branches_from {
	BRANCHES_NONE,
	BRANCHES_RECORD,	/* the kfunc */
	BRANCHES_SNAPSHOT,	/* perf_branch_entry, which begins as lbr_stack_entry does */
};

struct stack_event {
	struct event event;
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
	__u64 blocks;
	__u64 block_ns;
};

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_SHARED_H */
