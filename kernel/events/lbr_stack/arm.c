// SPDX-License-Identifier: GPL-2.0
/*
 * Giving each task the record that its settings ask for. Whoever changes a
 * setting updates the tasks afterwards, and an update checks the settings again
 * until they hold, so the last change wins with no lock between them.
 */

#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/workqueue.h>

#include "internal.h"

struct change {
	struct lbr_stack_shape	shape;
	bool			renew;		/* even if the old record has that shape */
	struct lbr_stack_record	*resized;	/* the trace that @new continues */
	struct lbr_stack_record	*new;		/* on return, the record that is left over */
	bool			raced;
};

/* *@unlimited is cleared if an ordinary user chose the mode. */
static int wanted_mode(struct task_struct *task, bool *unlimited)
{
	int mode = lbr_stack_own_mode(task);

	if (!is_user_task(task) || task->flags & PF_EXITING)
		return LBR_STACK_MODE_OFF;
	if (READ_ONCE(lbr_stack_config.override))
		return READ_ONCE(lbr_stack_config.mode);

	if (mode != LBR_STACK_DEFAULT) {
		*unlimited = READ_ONCE(task->lbr_stack_settings.mode_unlimited);
		return mode;
	}

	mode = lbr_stack_cgroup_mode(task, unlimited);
	if (mode == LBR_STACK_DEFAULT)
		mode = READ_ONCE(lbr_stack_config.mode) ?: lbr_stack_watched_mode(task);
	return mode;
}

struct lbr_stack_shape lbr_stack_wanted_shape(struct task_struct *task)
{
	bool unlimited = true;
	struct lbr_stack_shape shape = { .mode = wanted_mode(task, &unlimited) };
	int entries = lbr_stack_own_bts_entries(task);

	switch (shape.mode) {
	case LBR_STACK_MODE_CALL_STACK:
		shape.capacity = READ_ONCE(lbr_stack_config.max_frames);
		break;
	case LBR_STACK_MODE_BRANCHES:
		shape.capacity = lbr_stack_hw.depth;
		break;
	case LBR_STACK_MODE_BTS:
		if (entries == LBR_STACK_DEFAULT || READ_ONCE(lbr_stack_config.override))
			entries = READ_ONCE(lbr_stack_config.bts_entries);
		else
			unlimited &= READ_ONCE(task->lbr_stack_settings.bts_entries_unlimited);
		shape.capacity = entries;
		shape.limited = !unlimited;
		break;
	}

	return shape;
}

/* Only a trace is resized. A call stack keeps the depth limit that it was made with. */
static bool has_shape(struct lbr_stack_record *rec, struct lbr_stack_shape shape)
{
	if (!rec)
		return shape.mode == LBR_STACK_MODE_OFF;

	return rec->mode == shape.mode &&
	       (rec->mode != LBR_STACK_MODE_BTS || rec->capacity == shape.capacity);
}

bool lbr_stack_fits(struct task_struct *task)
{
	/*
	 * Either whoever changed a setting sees the record that another update
	 * installs, or that update sees the setting on its next pass.
	 */
	smp_mb();
	guard(rcu)();
	return has_shape(rcu_dereference(task->lbr_stack), lbr_stack_wanted_shape(task));
}

static void lbr_stack_install(struct task_struct *task, struct lbr_stack_record *old, void *arg)
{
	struct lbr_stack_shape shape = lbr_stack_wanted_shape(task);
	struct change *change = arg;
	struct lbr_stack_record *new = change->new;

	if (!change->renew && has_shape(old, shape))
		return;

	/* The task may also have run another program since the record was made. */
	change->raced = shape.mode != change->shape.mode ||
			shape.capacity != change->shape.capacity ||
			(lbr_stack_has_calls(new) && new->calls.cache->mm != task->mm) ||
			(change->resized && change->resized != old);
	if (change->raced)
		return;

	/* The scheduler must call us for as long as a record can be attached. */
	if (WARN_ON_ONCE(new && !static_key_enabled(&lbr_stack_key)))
		return;

	if (change->resized)
		lbr_stack_finish_resize(new, old);
	if (old && new)
		new->captures = old->captures;

	WRITE_ONCE(task->lbr_stack_settings.no_memory, shape.mode && !new);
	rcu_assign_pointer(task->lbr_stack, new);
	change->new = old;
}

static int lbr_stack_try_change(struct task_struct *task, struct lbr_stack_record *old,
				enum lbr_stack_occasion occasion)
{
	struct change change = {
		.shape	= lbr_stack_wanted_shape(task),
		.renew	= occasion != LBR_STACK_SETTING_CHANGED,
	};
	int err = 0;

	if (!change.renew && old && old->mode == change.shape.mode) {
		if (old->mode != LBR_STACK_MODE_BTS)
			return -EAGAIN;
		change.resized = old;
	}

	if (change.shape.mode != LBR_STACK_MODE_OFF) {
		change.new = lbr_stack_alloc(task, change.shape, occasion == LBR_STACK_FORK);
		err = PTR_ERR_OR_ZERO(change.new);
		if (err == -EAGAIN || (err && change.resized))
			return err;

		if (err)
			change.new = NULL;
		else if (change.resized)
			lbr_stack_start_resize(change.new, old);
		else
			lbr_stack_prepare(task, change.new, occasion);
	}

	lbr_stack_edit(task, lbr_stack_install, &change);

	if (lbr_stack_has_calls(change.new))
		lbr_stack_cancel_work(task, change.new);
	lbr_stack_put(change.new);
	return change.raced ? -EAGAIN : err;
}

int lbr_stack_renew(struct task_struct *task, enum lbr_stack_occasion occasion)
{
	while (occasion != LBR_STACK_SETTING_CHANGED || !lbr_stack_fits(task)) {
		struct lbr_stack_record *old = lbr_stack_get(task);
		int err = lbr_stack_try_change(task, old, occasion);

		lbr_stack_put(old);
		if (!err)
			occasion = LBR_STACK_SETTING_CHANGED;
		else if (err != -EAGAIN)
			return err;
		cond_resched();
	}

	return 0;
}

static struct task_struct *get_next_task(int *nr, struct task_struct *process)
{
	struct pid *pid;

	guard(rcu)();
	while ((pid = find_ge_pid(*nr, &init_pid_ns))) {
		struct task_struct *task = pid_task(pid, PIDTYPE_PID);

		*nr = pid_nr(pid) + 1;
		if (task && (!process || same_thread_group(task, process)))
			return get_task_struct(task);
	}

	return NULL;
}

/*
 * Calls @fn, which may sleep, on @task, its process, or every task if it is NULL.
 * Tasks born meanwhile may be missed: they look at the settings themselves.
 * Returns the first error, but does not stop at it.
 */
int lbr_stack_visit_tasks(struct task_struct *task, enum pid_type scope,
			  lbr_stack_visit_fn fn, void *arg)
{
	struct task_struct *next;
	int nr = 1, first_err = 0;

	if (task && (scope == PIDTYPE_PID || get_nr_threads(task) == 1))
		return fn(task, arg);

	while ((next = get_next_task(&nr, task))) {
		int err = fn(next, arg);

		first_err = first_err ?: err;
		put_task_struct(next);
		cond_resched();
	}

	return first_err;
}

static int lbr_stack_visit_update(struct task_struct *task, void *unused)
{
	return lbr_stack_update(task);
}

int lbr_stack_update_tasks(struct task_struct *task, enum pid_type scope)
{
	return lbr_stack_visit_tasks(task, scope, lbr_stack_visit_update, NULL);
}

/* A ring that an ordinary user chose and cannot have must not fail root's change. */
static int lbr_stack_visit_system(struct task_struct *task, void *unused)
{
	int err = lbr_stack_update(task);

	return err && lbr_stack_wanted_shape(task).limited ? 0 : err;
}

int lbr_stack_update_all(void)
{
	return lbr_stack_visit_tasks(NULL, PIDTYPE_MAX, lbr_stack_visit_system, NULL);
}

static void lbr_stack_update_work(struct work_struct *unused)
{
	lbr_stack_update_all();
}

void lbr_stack_update_all_later(void)
{
	static DECLARE_WORK(work, lbr_stack_update_work);

	queue_work(system_unbound_wq, &work);
}
