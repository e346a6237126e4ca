/* SPDX-License-Identifier: GPL-2.0 */
/* The members that our BPF programs use. libbpf finds their offsets in the kernel's BTF. */
#ifndef LBRTOOL_HOST_BPF_TYPES_H
#define LBRTOOL_HOST_BPF_TYPES_H

#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#include "user-regs.h"

#define TASK_RUNNING		0x0000
#define TASK_INTERRUPTIBLE	0x0001
#define __TASK_STOPPED		0x0004
#define __TASK_TRACED		0x0008
#define TASK_DEAD		0x0080
#define TASK_NOLOAD		0x0400

#define PF_EXITING		0x00000004
#define PF_IO_WORKER		0x00000010
#define PF_KTHREAD		0x00200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct mm_struct {
	unsigned long start_stack;
};

struct atomic_word {
	long counter;
};

struct list_head {
	struct list_head *next;
};

struct mutex {
	struct atomic_word owner;
	struct list_head wait_list;
};

struct rw_semaphore {
	struct atomic_word count;
	struct atomic_word owner;
	struct list_head wait_list;
};

struct rq {
	__u64 clock;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct sched_info {
	unsigned long long run_delay;
	unsigned long long last_queued;
};

struct timespec64 {
	long long tv_sec;
};

struct task_struct {
	struct sched_entity se;
	struct sched_info sched_info;
	void *stack;
	unsigned int flags;
	struct mm_struct *mm;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long nvcsw;
	unsigned long nivcsw;
	char comm[16];
	struct mutex *blocked_on;	/* the one that it waits for */
	unsigned long blocker;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

static __always_inline struct pt_regs *task_pt_regs(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline long read_user_regs(struct user_regs *regs, struct task_struct *task)
{
	return bpf_probe_read_kernel(regs, sizeof(*regs), task_pt_regs(task));
}

/* A PID namespace, and how deep it is nested. */
struct pid_view {
	void *ns;
	unsigned int level;
};

static __always_inline struct upid *upid_at(struct pid *pid, unsigned int level)
{
	return (void *)pid->numbers + (unsigned long)level * bpf_core_type_size(struct upid);
}

static __always_inline struct pid_view current_pid_view(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	unsigned int level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	return (struct pid_view){ .ns = BPF_CORE_READ(upid, ns), .level = level };
}

/* The task's number as seen from @view, or 0 if it cannot be seen from there. */
static __always_inline int task_number(struct task_struct *task, const struct pid_view *view)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, view->level);

	if (BPF_CORE_READ(pid, level) < view->level || BPF_CORE_READ(upid, ns) != view->ns)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

#endif /* LBRTOOL_HOST_BPF_TYPES_H */
