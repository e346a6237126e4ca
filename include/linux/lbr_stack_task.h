/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Per-task branch records: reading and controlling one task's. The caller checks
 * permissions. Everything here that takes a task may sleep.
 */
#ifndef _LINUX_LBR_STACK_TASK_H
#define _LINUX_LBR_STACK_TASK_H

#include <linux/sched.h>
#include <uapi/linux/lbr_stack.h>

struct file;
struct mm_struct;
struct vm_area_struct;

/* In place of a mode or a size: follow the cgroup or the system. */
#define LBR_STACK_DEFAULT	(-1)

struct lbr_stack_snapshot {
	struct list_head	node;		/* for its owner */
	struct user_struct	*payer;
	size_t			size;
	struct lbr_stack_header	header;
	struct lbr_stack_entry	entries[];
};

/* With @limited, it counts against the caller's locked memory. May return an ERR_PTR(). */
struct lbr_stack_snapshot *lbr_stack_snapshot(struct task_struct *task, bool limited);
void lbr_stack_free_snapshot(struct lbr_stack_snapshot *snapshot);
void lbr_stack_hide_kernel(struct lbr_stack_snapshot *snapshot);

const char *lbr_stack_mode_name(int mode);
const char *lbr_stack_source_name(enum lbr_stack_source source);
const char *lbr_stack_status_name(enum lbr_stack_status status);
const char *lbr_stack_flag_name(unsigned int bit);
int lbr_stack_parse_mode(const char *word, int *mode);
int lbr_stack_parse_bts_entries(const char *word, int *entries);

static inline int lbr_stack_own_mode(struct task_struct *task)
{
	return READ_ONCE(task->lbr_stack_settings.mode) - 1;
}

static inline int lbr_stack_own_bts_entries(struct task_struct *task)
{
	return (int)READ_ONCE(task->lbr_stack_settings.bts_entries) - 1;
}

/* Calls @fn on the mapping at @addr, unless it would have to wait. Does not sleep. */
void lbr_stack_with_vma(struct mm_struct *mm, unsigned long addr,
			void (*fn)(struct vm_area_struct *vma, unsigned long addr, void *arg),
			void *arg);

int lbr_stack_frozen(struct task_struct *task);
int lbr_stack_may_arm(struct file *file);
bool lbr_stack_is_unlimited(struct file *file);

/*
 * @scope is PIDTYPE_PID for @task alone, or PIDTYPE_TGID for its process. @unlimited says
 * that the caller may lock any amount of memory.
 */
int lbr_stack_set_mode(struct task_struct *task, enum pid_type scope, int mode, bool unlimited);
int lbr_stack_set_bts_entries(struct task_struct *task, enum pid_type scope, int entries,
			      bool unlimited);
int lbr_stack_set_frozen(struct task_struct *task, enum pid_type scope, int frozen);

#endif /* _LINUX_LBR_STACK_TASK_H */
