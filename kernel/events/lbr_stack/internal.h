/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_EVENTS_LBR_STACK_INTERNAL_H
#define _KERNEL_EVENTS_LBR_STACK_INTERNAL_H

#include <linux/lbr_stack.h>
#include <linux/lbr_stack_hw.h>
#include <linux/lbr_stack_task.h>
#include <linux/percpu.h>
#include <linux/refcount.h>
#include <linux/sched/task_stack.h>
#include <linux/seqlock.h>

#include "calls.h"

/*
 * An armed task's record. There is one writer at a time: the task's CPU, with
 * interrupts off, or lbr_stack_edit(). Both also own task->lbr_stack. Readers
 * hold RCU and retry on @seq.
 */
struct lbr_stack_record {
	seqcount_t		seq;
	refcount_t		refs;		/* the task, and queued or sleeping users */
	u8			mode;		/* constant */
	u8			status;
	bool			stale;		/* the task has run since; outside @seq */
	bool			frozen;		/* outside @seq, and also set from NMI */
	u32			flags;		/* what a call stack lacks */
	int			hw_cpu;		/* whose hardware agrees with us, or -1 */
	u64			since_ns;	/* recorded without a break from then on */

	/* The newest capture. */
	u32			cpu;
	u64			captures;
	u64			time_ns;
	unsigned long		ip;
	unsigned long		sp;

	struct user_struct	*payer;		/* of its locked memory, or NULL; constant */
	struct rcu_head		rcu;

	u32			nr;
	u32			capacity;	/* constant */
	struct lbr_calls	calls;		/* call-stack mode only */

	/* The other modes' ring: the newest entry is at @head, and older ones follow it. */
	u64			pushed;		/* branches seen, kept or not */
	unsigned long		reserved;	/* what @pushed is about to become */
	u32			head;
	struct lbr_stack_entry	entries[];
};

/* @age is 0 for the newest entry. */
static inline struct lbr_stack_entry *lbr_stack_entry(struct lbr_stack_record *rec, u32 age)
{
	u32 slot = rec->head + age;

	return &rec->entries[slot < rec->capacity ? slot : slot - rec->capacity];
}

/* Overwrites the oldest entry of a full ring. The capacity must not be zero. */
static inline void lbr_stack_push(struct lbr_stack_record *rec, u64 from, u64 to)
{
	rec->head = (rec->head ?: rec->capacity) - 1;
	rec->entries[rec->head] = (struct lbr_stack_entry){ from, to };
	if (rec->nr < rec->capacity)
		rec->nr++;
}

static inline bool lbr_stack_has_calls(const struct lbr_stack_record *rec)
{
	return rec && rec->mode == LBR_STACK_MODE_CALL_STACK;
}

/* For the record's one writer. */
static inline struct lbr_stack_record *lbr_stack_owned(struct task_struct *task)
{
	return rcu_dereference_protected(task->lbr_stack, irqs_disabled());
}

static inline bool lbr_stack_is_user_branch(u64 from, u64 to)
{
	return from < TASK_SIZE_MAX && to < TASK_SIZE_MAX;
}

/* What a task's record must be like. */
struct lbr_stack_shape {
	int	mode;
	u32	capacity;
	bool	limited;	/* an ordinary user chose it, so it counts as their locked memory */
};

/* memory.c */
extern atomic_long_t lbr_stack_bytes;
extern atomic_t lbr_stack_dying_rings;

void *lbr_stack_alloc_for(struct task_struct *task, size_t size);
void lbr_stack_free_bytes(size_t size);
struct user_struct *lbr_stack_lock_ring(struct task_struct *task, size_t size);
struct user_struct *lbr_stack_lock_copy(size_t size);
void lbr_stack_unlock_memory(struct user_struct *user, size_t size);

/* record.c */
extern atomic_long_t lbr_stack_nr_records;

struct lbr_stack_record *lbr_stack_alloc(struct task_struct *task, struct lbr_stack_shape shape,
					 bool is_child);
struct lbr_stack_record *lbr_stack_get(struct task_struct *task);
void lbr_stack_put(struct lbr_stack_record *rec);
void lbr_stack_restart(struct lbr_stack_record *rec);
void lbr_stack_add_branches(struct lbr_stack_record *rec, const struct lbr_stack_delta *delta,
			    bool kernel);

/* resize.c */
void lbr_stack_start_resize(struct lbr_stack_record *new, struct lbr_stack_record *old);
void lbr_stack_finish_resize(struct lbr_stack_record *new, struct lbr_stack_record *old);

/* snapshot.c */
bool lbr_stack_copy(struct lbr_stack_record *rec, struct lbr_stack_header *header,
		    struct lbr_stack_entry *entries, u32 max, bool may_sleep);
int lbr_stack_read(struct task_struct *task, struct lbr_stack_header *header,
		   struct lbr_stack_entry *entries, u32 max);

/* switch.c */
enum lbr_stack_stat {
	LBR_STACK_STAT_CAPTURES,
	LBR_STACK_STAT_RESTORES,
	LBR_STACK_STAT_SKIPPED_RESTORES,
	LBR_STACK_STAT_LAPS,
	LBR_STACK_STAT_BUSY_NS,
	LBR_STACK_NR_STATS
};

/* Gets the task's record, which may be NULL. Runs with interrupts off. */
typedef void (*lbr_stack_edit_fn)(struct task_struct *task, struct lbr_stack_record *rec,
				  void *arg);

void lbr_stack_edit(struct task_struct *task, lbr_stack_edit_fn fn, void *arg);
void lbr_stack_refresh(enum lbr_effort effort);
struct lbr_stack_record *lbr_stack_live(void);
void lbr_stack_release_all(void);
u64 lbr_stack_stat(enum lbr_stack_stat stat);
int __init lbr_stack_switch_init(void);

/* For a tracepoint or a probe. Every run queue is locked with interrupts off. */
static inline enum lbr_effort lbr_stack_effort_here(void)
{
	if (irqs_disabled())
		return LBR_EFFORT_NONE;
	return in_task() ? LBR_EFFORT_TRACING : LBR_EFFORT_BRIEF;
}

/* hooks.c */
int lbr_stack_hooks_get(void);
bool lbr_stack_hooks_tryget(void);
void lbr_stack_hooks_put(void);

/* arm.c */
enum lbr_stack_occasion {
	LBR_STACK_SETTING_CHANGED,	/* a record that fits stays */
	LBR_STACK_FORK,
	LBR_STACK_EXEC_OR_EXIT,
};

typedef int (*lbr_stack_visit_fn)(struct task_struct *task, void *arg);

struct lbr_stack_shape lbr_stack_wanted_shape(struct task_struct *task);
bool lbr_stack_fits(struct task_struct *task);
int lbr_stack_renew(struct task_struct *task, enum lbr_stack_occasion occasion);
int lbr_stack_update_tasks(struct task_struct *task, enum pid_type scope);
int lbr_stack_update_all(void);
void lbr_stack_update_all_later(void);
int lbr_stack_visit_tasks(struct task_struct *task, enum pid_type scope,
			  lbr_stack_visit_fn fn, void *arg);

static inline int lbr_stack_update(struct task_struct *task)
{
	return lbr_stack_renew(task, LBR_STACK_SETTING_CHANGED);
}

/* task.c */
void lbr_stack_prepare(struct task_struct *task, struct lbr_stack_record *rec,
		       enum lbr_stack_occasion occasion);

/* settings.c: read without a lock. */
struct lbr_stack_config {
	int	mode;
	int	bts_entries;
	u32	max_frames;
	bool	override;
	bool	bts_kernel;
	bool	fast_path;
};

extern struct lbr_stack_hw lbr_stack_hw;
extern struct lbr_stack_config lbr_stack_config;

int lbr_stack_set_system_mode(int mode);
int lbr_stack_set_system_bts_entries(int entries);
void lbr_stack_inherit_settings(struct task_struct *child);

/* names.c */
int lbr_stack_parse_number(const char *word, u32 min, u32 max, u32 *value);

/* sysfs.c */
extern struct kobject *lbr_stack_kobj;

int __init lbr_stack_sysfs_init(void);

/* bpf.c */
int bpf_lbr_stack_read(struct task_struct *task, void *buf, u32 buf__sz);

/* cgroup.c */
#ifdef CONFIG_LBR_STACK_CGROUP
int lbr_stack_cgroup_mode(struct task_struct *task, bool *unlimited);
#else
static inline int lbr_stack_cgroup_mode(struct task_struct *task, bool *unlimited)
{
	return LBR_STACK_DEFAULT;
}
#endif

/* watch.c, sample.c */
#ifdef CONFIG_LBR_STACK_SAMPLES
int lbr_stack_event_mode(const struct perf_event *event);
int lbr_stack_watched_mode(struct task_struct *task);
int lbr_stack_sample_init(void);
#else
static inline int lbr_stack_watched_mode(struct task_struct *task) { return LBR_STACK_MODE_OFF; }
#endif

/* trace.c */
#ifdef CONFIG_LBR_STACK_TRACE_EVENT
void lbr_stack_trace_switch(struct lbr_stack_record *rec);
#else
static inline void lbr_stack_trace_switch(struct lbr_stack_record *rec) { }
#endif

#endif /* _KERNEL_EVENTS_LBR_STACK_INTERNAL_H */
