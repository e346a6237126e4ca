// SPDX-License-Identifier: GPL-2.0
/* perf_event.lbr_mode. Like a task's, a cgroup's mode is stored plus one. */

#include <linux/cgroup.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "internal.h"

/* Keeps each cgroup's two settings together. A mode that arms holds the hooks on. */
static DEFINE_SPINLOCK(lbr_mode_lock);

static struct perf_cgroup *cgroup_of(struct cgroup_subsys_state *css)
{
	return container_of(css, struct perf_cgroup, css);
}

static int mode_of(struct cgroup_subsys_state *css)
{
	return READ_ONCE(cgroup_of(css)->lbr_stack_mode) - 1;
}

int lbr_stack_cgroup_mode(struct task_struct *task, bool *unlimited)
{
	struct cgroup_subsys_state *css;

	guard(rcu)();
	for (css = task_css(task, perf_event_cgrp_id); css; css = css->parent) {
		int mode = mode_of(css);

		if (mode != LBR_STACK_DEFAULT) {
			*unlimited = READ_ONCE(cgroup_of(css)->lbr_stack_unlimited);
			return mode;
		}
	}

	return LBR_STACK_DEFAULT;
}

struct moved_task {
	struct callback_head	work;
	struct task_struct	*task;
};

static void lbr_stack_update_moved(struct callback_head *work)
{
	struct moved_task *moved = container_of(work, struct moved_task, work);

	lbr_stack_update(moved->task);
	put_task_struct(moved->task);
	kfree(moved);
}

static bool update_before_return(struct task_struct *task)
{
	struct moved_task *moved;

	if (!is_user_task(current))
		return false;

	moved = kmalloc_obj(*moved, GFP_KERNEL | __GFP_NOWARN);
	if (!moved)
		return false;

	moved->task = get_task_struct(task);
	init_task_work(&moved->work, lbr_stack_update_moved);
	if (!task_work_add(current, &moved->work, TWA_RESUME))
		return true;

	put_task_struct(task);
	kfree(moved);
	return false;
}

/*
 * The mover holds locks that stop every fork and exit, and a charged allocation can
 * sleep for seconds. So it makes the records on its way back to user space.
 */
void lbr_stack_cgroup_attach(struct cgroup_taskset *tset)
{
	struct cgroup_subsys_state *css;
	struct task_struct *task;

	if (!lbr_stack_in_use())
		return;

	cgroup_taskset_for_each(task, css, tset) {
		if (!lbr_stack_fits(task) && !update_before_return(task))
			lbr_stack_update_all_later();
	}
}

void lbr_stack_cgroup_free(struct cgroup_subsys_state *css)
{
	if (mode_of(css) > LBR_STACK_MODE_OFF)
		lbr_stack_hooks_put();
}

static int lbr_mode_show(struct seq_file *m, void *unused)
{
	seq_printf(m, "%s\n", lbr_stack_mode_name(mode_of(seq_css(m))));
	return 0;
}

/* The writer may be an ordinary user, who must not wait for other tasks or get their errors. */
static int lbr_stack_visit_member(struct task_struct *task, void *cgroup)
{
	bool is_member;

	rcu_read_lock();
	is_member = task_under_cgroup_hierarchy(task, cgroup);
	rcu_read_unlock();

	if (!is_member || lbr_stack_own_mode(task) != LBR_STACK_DEFAULT)
		return 0;
	return lbr_stack_update(task);
}

static ssize_t lbr_mode_write(struct kernfs_open_file *of, char *buf, size_t count, loff_t pos)
{
	bool unlimited = lbr_stack_is_unlimited(of->file);
	int mode, old, err = lbr_stack_parse_mode(buf, &mode);

	/* A delegated cgroup's files belong to an ordinary user. */
	if (!err && mode > LBR_STACK_MODE_OFF)
		err = lbr_stack_may_arm(of->file);
	if (err)
		return err;

	if (mode > LBR_STACK_MODE_OFF) {
		err = lbr_stack_hooks_get();
		if (err)
			return err;
	}

	scoped_guard(spinlock, &lbr_mode_lock) {
		old = mode_of(of_css(of));
		WRITE_ONCE(cgroup_of(of_css(of))->lbr_stack_unlimited, unlimited);
		WRITE_ONCE(cgroup_of(of_css(of))->lbr_stack_mode, mode + 1);
	}
	if (old > LBR_STACK_MODE_OFF)
		lbr_stack_hooks_put();

	/* Pairs with lbr_stack_fits(): a task that joins now is seen here, or sees the mode. */
	smp_mb();
	err = lbr_stack_visit_tasks(NULL, PIDTYPE_MAX, lbr_stack_visit_member, of_css(of)->cgroup);
	return err ?: count;
}

static struct cftype files[] = {
	{
		.name		= "lbr_mode",
		.flags		= CFTYPE_NOT_ON_ROOT,
		.seq_show	= lbr_mode_show,
		.write		= lbr_mode_write,
	},
	{ }
};

static int __init lbr_stack_cgroup_init(void)
{
	return cgroup_add_dfl_cftypes(&perf_event_cgrp_subsys, files);
}
device_initcall(lbr_stack_cgroup_init);
