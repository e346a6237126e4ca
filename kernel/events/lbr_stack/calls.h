/* SPDX-License-Identifier: GPL-2.0 */
/* Call-stack mode. Documentation/lbr-stack/stacks.rst has the method and the terms. */
#ifndef _KERNEL_EVENTS_LBR_STACK_CALLS_H
#define _KERNEL_EVENTS_LBR_STACK_CALLS_H

#include <linux/hash.h>
#include <linux/lbr_stack_hw.h>
#include <linux/lbr_stack_step.h>
#include <linux/rcupdate.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

/**
 * struct lbr_frame - an open call
 * @slot: where its return address is on the user stack
 * @ret: the return address. For a signal, the interrupted instruction.
 * @to: its target, or 0 if that is not known
 * @step: that of the caller at @ret, which leads to the next older frame
 */
struct lbr_frame {
	unsigned long	slot;
	unsigned long	ret;
	unsigned long	to;
	struct lbr_step	step;
};

/**
 * struct lbr_calls - the call stack in a record, which has one writer
 * @frames: outermost first; as many as the record's capacity
 * @kept: the first so many are the result of the last walk that came to an end
 * @shown: the innermost frame that readers get is the one before this
 * @unproven: the first so many are only the hardware's account, and are kept for a crash
 * @untargeted: none of the first so many has a target that only the hardware saw
 * @late: the task ran unrecorded, and no walk since has reached its first function
 * @finished: the last walk came to an end
 * @missed: the hardware's news since then have been dropped
 * @has_saved_news: the task left the CPU with news that no walk had used
 * @saved_calls: how many calls they have. Those lie in @frames, after the kept ones.
 * @saved_returns: and how many returns
 * @leaf_ip: with @leaf_sp, the place for which @leaf_step holds
 * @leaf_sp: see @leaf_ip
 * @leaf_step: the step of the innermost function
 * @sampled_ip: where a page fault was last sampled, which is worth a cache entry
 * @cache: the steps of the address space
 * @missing: code to read ahead, for @work
 * @work: finishes in the task's own time what a capture left; .func is set while queued
 */
struct lbr_calls {
	struct lbr_frame	*frames;
	u16			kept;
	u16			shown;
	u16			unproven;
	u16			untargeted;
	bool			late;
	bool			finished;
	bool			missed;
	bool			has_saved_news;
	u16			saved_calls;
	u16			saved_returns;
	unsigned long		leaf_ip;
	unsigned long		leaf_sp;
	struct lbr_step		leaf_step;
	unsigned long		sampled_ip;
	struct lbr_step_cache	*cache;
	unsigned long		missing;
	struct callback_head	work;
};

/**
 * struct lbr_news - what the hardware saw the running task do since its last walk
 * @delta: the calls that are still open, and how many older ones have returned
 * @pending: no walk has used @delta yet
 * @proven_sp: the steps of the frames up to here have been proven since the last collect
 * @held: where @delta's calls are once the recorder needs its buffer again
 *
 * There is one for each CPU, used with interrupts off. A proof also takes hints from
 * it with only preemption off.
 */
struct lbr_news {
	struct lbr_stack_delta	delta;
	bool			pending;
	unsigned long		proven_sp;
	struct lbr_stack_branch	held[2 * LBR_STACK_MAX_DEPTH];
};

DECLARE_PER_CPU(struct lbr_news, lbr_stack_news);

/**
 * struct lbr_known_step - an entry of the cache
 * @step: the step. If its proof failed, offset says when to try again, in jiffies,
 *	and saved_fp how often it has.
 * @target: of a direct call, from the return address
 * @code: a hash of the instructions around the address, or 0 if they were not mapped
 */
struct lbr_known_step {
	struct lbr_step	step;
	s32		target;
	u32		code;
};

/* @check is the key, XORed with @words, so an entry that two threads tore matches no key. */
struct lbr_step_entry {
	u64	check;
	union {
		struct lbr_known_step	known;
		u64			words[2];
	};
};

#define LBR_STEP_PROBES	8

/* The threads of a process read and write it with no lock. Freed by RCU. */
struct lbr_step_table {
	struct rcu_head		rcu;
	unsigned int		bits;
	unsigned int		added;		/* roughly */
	struct lbr_step_entry	entries[];	/* 1 << bits, and LBR_STEP_PROBES more */
};

/* Shared by the records of one address space, each with a reference. Freed by RCU. */
struct lbr_step_cache {
	struct lbr_step_table __rcu	*table;
	const void			*mm;	/* only to compare */
	refcount_t			refs;
	struct rcu_head			rcu;
};

/* A function's step differs at one address, by whether a call returns there. */
static __always_inline u64 lbr_step_key(const struct lbr_place *place)
{
	return (u64)place->ip << 2 | place->in_call << 1 | 1;
}

static inline unsigned long lbr_step_key_ip(u64 key)
{
	return key >> 2;
}

static __always_inline struct lbr_step_entry *lbr_step_bucket(struct lbr_step_table *table,
							      u64 key)
{
	return table->entries + hash_64(key, table->bits);
}

/* Copies an entry that another thread may be writing, and returns the copy's key. */
static __always_inline u64 lbr_step_load(const struct lbr_step_entry *entry,
					 struct lbr_step_entry *copy)
{
	copy->words[0] = READ_ONCE(entry->words[0]);
	copy->words[1] = READ_ONCE(entry->words[1]);
	return READ_ONCE(entry->check) ^ copy->words[0] ^ copy->words[1];
}

static __always_inline bool lbr_step_find(struct lbr_step_table *table, u64 key,
					  struct lbr_step_entry *found)
{
	const struct lbr_step_entry *entry = lbr_step_bucket(table, key);

	for (int i = 0; i < LBR_STEP_PROBES; i++) {
		if (lbr_step_load(entry + i, found) == key)
			return true;
	}

	return false;
}

/* Tells when other code has come to an address. Page faults must be off. */
static __always_inline u32 lbr_code_hash(unsigned long ip)
{
	u64 __user *code = (u64 __user *)round_down(ip - 4, 8);
	u64 low, high;

	if (!user_read_access_begin(code, 2 * sizeof(*code)))
		return 0;

	unsafe_get_user(low, code, fault);
	unsafe_get_user(high, code + 1, fault);
	user_read_access_end();
	return ((low * GOLDEN_RATIO_64 + high) * GOLDEN_RATIO_64) >> 32 | 1;

fault:
	user_read_access_end();
	return 0;
}

static __always_inline bool lbr_step_failed(struct lbr_step step)
{
	return step.kind >= LBR_STEP_UNKNOWN;
}

static inline unsigned long lbr_frame_from(const struct lbr_frame *frame)
{
	return frame->ret - frame->step.call_length;
}

static inline enum lbr_stack_kind lbr_frame_kind(const struct lbr_frame *frame)
{
	return frame->step.kind == LBR_STEP_SIGNAL ? LBR_STACK_KIND_SIGNAL : LBR_STACK_KIND_CALL;
}

/* Where current's own stack begins. */
static inline unsigned long lbr_stack_top(void)
{
	return current->lbr_stack_top ?: current->mm->start_stack;
}

#define LBR_MAX_CALL_LENGTH	15

static inline bool lbr_call_returns_to(const struct lbr_stack_branch *call, unsigned long ret)
{
	return ret - 1 - call->from < LBR_MAX_CALL_LENGTH;
}

struct lbr_stack_record;

/* news.c */
void lbr_stack_hold_news(struct lbr_news *news);
void lbr_stack_add_news(struct lbr_news *news, const struct lbr_stack_delta *delta);
void lbr_stack_save_news(struct lbr_stack_record *rec, const struct lbr_news *news);
void lbr_stack_restore_news(struct lbr_calls *calls, struct lbr_news *news);
const struct lbr_stack_branch *lbr_stack_find_news(const struct lbr_stack_delta *delta,
						   unsigned int nr, unsigned long ret);

/* walk.c */
bool lbr_stack_walk(struct lbr_stack_record *rec, struct lbr_place *miss);

/* calls.c */
int lbr_stack_calls_init(struct lbr_stack_record *rec, struct task_struct *task, bool is_child);
void lbr_stack_calls_free(struct lbr_stack_record *rec);
void lbr_stack_calls_restart(struct lbr_stack_record *rec);
void lbr_stack_copy_calls(struct lbr_stack_record *child, struct lbr_stack_record *parent);
bool lbr_stack_calls_unchanged(struct lbr_stack_record *rec);
void lbr_stack_show_no_calls(struct lbr_stack_record *rec);
bool lbr_stack_may_be_crashing(void);
bool lbr_stack_recheck_unproven(struct lbr_stack_record *rec);
void lbr_stack_show_unproven(struct lbr_stack_record *rec);

/* cache.c */
struct lbr_step_cache *lbr_step_cache_get(struct task_struct *task, bool is_child);
void lbr_step_cache_put(struct lbr_step_cache *cache);
void lbr_step_cache_add(struct lbr_step_cache *cache, u64 key, struct lbr_known_step known);
bool lbr_step_cache_is_crowded(struct lbr_step_cache *cache);
void lbr_step_cache_grow(struct lbr_step_cache *cache);

/* learn.c: how much a capture may spend on proofs. */
enum lbr_effort {
	LBR_EFFORT_NONE,	/* a run queue may be locked: user memory is not read at all */
	LBR_EFFORT_BRIEF,	/* another task or an interrupt is waiting for the CPU */
	LBR_EFFORT_TRACING,	/* interrupts are on, but preemption is off */
	LBR_EFFORT_FULL,	/* preemptible between proofs */
};

int lbr_stack_learn_init(void);
int lbr_stack_budget(enum lbr_effort effort);
bool lbr_stack_learn(struct lbr_stack_record *rec, const struct lbr_place *place,
		     enum lbr_effort effort, int *budget);
void lbr_stack_cancel_work(struct task_struct *task, struct lbr_stack_record *rec);

/* peek.c */
unsigned long lbr_stack_unprobe(unsigned long slot, unsigned long word);
bool lbr_stack_is_rewritable(unsigned long addr);
void lbr_stack_read_ahead(unsigned long addr);

#endif /* _KERNEL_EVENTS_LBR_STACK_CALLS_H */
