/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Per-task branch records: the hooks that the rest of the kernel calls.
 * See Documentation/lbr-stack/internals.rst.
 */
#ifndef _LINUX_LBR_STACK_H
#define _LINUX_LBR_STACK_H

#include <linux/jump_label.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/sched/task_stack.h>
#include <uapi/linux/lbr_stack.h>

struct cgroup_subsys_state;
struct cgroup_taskset;
struct coredump_params;

extern int sysctl_perf_event_mlock;

#ifdef CONFIG_LBR_STACK

DECLARE_STATIC_KEY_FALSE(lbr_stack_key);

static __always_inline bool lbr_stack_in_use(void)
{
	return static_branch_unlikely(&lbr_stack_key);
}

void lbr_stack_forget_settings(void);

/*
 * Unconditional: the parent may be disarmed after its task was copied. A mode that
 * arms the child must hold the hooks on, so lbr_stack_fork() copies that again.
 */
static inline void lbr_stack_task_init(struct task_struct *child)
{
	RCU_INIT_POINTER(child->lbr_stack, NULL);
	if (child->lbr_stack_settings.mode > LBR_STACK_MODE_OFF + 1)
		child->lbr_stack_settings.mode = 0;
}

/* Noted for every task, so that one that is armed later has a place where its stack ends. */
static inline void lbr_stack_note_top(struct task_struct *child)
{
	child->lbr_stack_top = user_stack_pointer(task_pt_regs(child));
}

/* A program's first thread has the top in its mm. */
static inline void lbr_stack_forget_top(void)
{
	current->lbr_stack_top = 0;
}

int lbr_stack_event_init(struct perf_event *event);
void lbr_stack_event_destroy(struct perf_event *event);
int lbr_stack_freeze_on_overflow(struct perf_event *event, unsigned long signal);

void lbr_stack_cgroup_attach(struct cgroup_taskset *tset);
void lbr_stack_cgroup_free(struct cgroup_subsys_state *css);

size_t lbr_stack_notes_collect(struct list_head *notes);
bool lbr_stack_notes_write(struct list_head *notes, struct coredump_params *cprm);
void lbr_stack_notes_free(struct list_head *notes);

#else /* !CONFIG_LBR_STACK */

static __always_inline bool lbr_stack_in_use(void) { return false; }
static inline void lbr_stack_forget_settings(void) { }
static inline void lbr_stack_task_init(struct task_struct *child) { }
static inline void lbr_stack_note_top(struct task_struct *child) { }
static inline void lbr_stack_forget_top(void) { }

#ifdef CONFIG_PERF_EVENTS
static inline int lbr_stack_event_init(struct perf_event *event)
{
	return has_branch_stack(event) ? -EOPNOTSUPP : 0;
}
#endif

static inline void lbr_stack_event_destroy(struct perf_event *event) { }

static inline int lbr_stack_freeze_on_overflow(struct perf_event *event, unsigned long signal)
{
	return -ENOTTY;
}

static inline void lbr_stack_cgroup_attach(struct cgroup_taskset *tset) { }
static inline void lbr_stack_cgroup_free(struct cgroup_subsys_state *css) { }

static inline size_t lbr_stack_notes_collect(struct list_head *notes) { return 0; }
static inline void lbr_stack_notes_free(struct list_head *notes) { }

static inline bool lbr_stack_notes_write(struct list_head *notes, struct coredump_params *cprm)
{
	return true;
}

#endif /* CONFIG_LBR_STACK */

void __lbr_stack_before_block(void);
void __lbr_stack_before_switch(void);
void __lbr_stack_sched_out(void);
void __lbr_stack_sched_in(void);
void __lbr_stack_resume(void);
void __lbr_stack_pause(void);
void __lbr_stack_emergency_stop(void);
void __lbr_stack_fork(struct task_struct *child);
void __lbr_stack_exec(void);
void __lbr_stack_exit(void);
void __lbr_stack_mmap(struct vm_area_struct *vma);
void __lbr_stack_fatal_signal(int signal);
void __lbr_stack_signal_frame(unsigned long interrupted, unsigned long handler);
void __lbr_stack_event_opened(struct perf_event *event);
void __lbr_stack_sample(struct perf_sample_data *data, struct perf_event *event, bool own);
void __lbr_stack_show_task(struct task_struct *task);
void __lbr_stack_yield(void);
void __lbr_stack_yield_where_busy(void);
void __lbr_stack_reenable(void);

/* current is about to call __schedule(), and can still be preempted. */
static __always_inline void lbr_stack_before_block(void)
{
	if (lbr_stack_in_use() && !task_is_running(current))
		__lbr_stack_before_block();
}

/* Before the run queue is locked. lbr_stack_sched_out() or lbr_stack_resume() must follow. */
static __always_inline void lbr_stack_before_switch(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_before_switch();
}

static __always_inline void lbr_stack_sched_out(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_sched_out();
}

static __always_inline void lbr_stack_sched_in(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_sched_in();
}

/* current is about to enter a guest, whose branches are not its own. Interrupts must be off. */
static __always_inline void lbr_stack_pause(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_pause();
}

/* current goes on towards user space, after a pause or a switch that did not happen. */
static __always_inline void lbr_stack_resume(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_resume();
}

/* This CPU stops for good, and the next kernel must not have a trace write to its memory. */
static inline void lbr_stack_emergency_stop(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_emergency_stop();
}

static inline void lbr_stack_fork(struct task_struct *child, bool has_new_stack)
{
	if (has_new_stack)
		lbr_stack_note_top(child);
	if (lbr_stack_in_use())
		__lbr_stack_fork(child);
}

/* A task that has gained privilege loses its own settings, as it does its perf events. */
static inline void lbr_stack_exec(bool gained_privilege)
{
	lbr_stack_forget_top();
	if (gained_privilege)
		lbr_stack_forget_settings();
	if (lbr_stack_in_use())
		__lbr_stack_exec();
}

static inline void lbr_stack_exit(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_exit();
}

/* current has mapped @vma, or changed its protection. */
static inline void lbr_stack_mmap(struct vm_area_struct *vma)
{
	if (lbr_stack_in_use())
		__lbr_stack_mmap(vma);
}

static inline void lbr_stack_fatal_signal(int signal)
{
	if (lbr_stack_in_use())
		__lbr_stack_fatal_signal(signal);
}

/* current is about to enter a handler, which no call leads to but a return leaves. */
static inline void lbr_stack_signal_frame(unsigned long interrupted, unsigned long handler)
{
	if (lbr_stack_in_use())
		__lbr_stack_signal_frame(interrupted, handler);
}

#ifdef CONFIG_LBR_STACK_SAMPLES
static inline void lbr_stack_event_opened(struct perf_event *event)
{
	if (has_branch_stack(event))
		__lbr_stack_event_opened(event);
}

/* @own is false for a sample that goes to another task's event. */
static inline void lbr_stack_sample(struct perf_sample_data *data, struct perf_event *event,
				    bool own)
{
	if (has_branch_stack(event))
		__lbr_stack_sample(data, event, own);
}
#else
static inline void lbr_stack_event_opened(struct perf_event *event) { }

static inline void lbr_stack_sample(struct perf_sample_data *data, struct perf_event *event,
				    bool own)
{
}
#endif

static inline void lbr_stack_show_task(struct task_struct *task)
{
	if (lbr_stack_in_use())
		__lbr_stack_show_task(task);
}

/* perf is about to use this CPU's hardware. Interrupts must be off. */
static inline void lbr_stack_yield(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_yield();
}

/* perf has made a claim that may hold on every CPU. */
static inline void lbr_stack_yield_where_busy(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_yield_where_busy();
}

/* Something has switched recording off behind our back. Safe in NMI. */
static inline void lbr_stack_reenable(void)
{
	if (lbr_stack_in_use())
		__lbr_stack_reenable();
}

#endif /* _LINUX_LBR_STACK_H */
