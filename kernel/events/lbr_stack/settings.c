// SPDX-License-Identifier: GPL-2.0
/* The settings of the system and of each task. No lock is held while records are made. */

#define pr_fmt(fmt) "lbr_stack: " fmt

#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/security.h>

#include "internal.h"

struct lbr_stack_hw lbr_stack_hw __ro_after_init;

struct lbr_stack_config lbr_stack_config __read_mostly = {
	.bts_entries	= 4096,
	.max_frames	= 128,
};

/*
 * The rule for a user-only perf event on one's own task. Level 3 is not upstream,
 * but the distributions that have it mean it to keep users from the PMU.
 */
int lbr_stack_may_arm(struct file *file)
{
	if (sysctl_perf_event_paranoid > 2 && !file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN))
		return -EACCES;

	return security_perf_event_open(PERF_SECURITY_OPEN);
}

bool lbr_stack_is_unlimited(struct file *file)
{
	return !security_capable(file->f_cred, &init_user_ns, CAP_IPC_LOCK, CAP_OPT_NOAUDIT);
}

int lbr_stack_set_system_mode(int mode)
{
	int err = mode ? lbr_stack_hooks_get() : 0;

	if (err)
		return err;

	if (xchg(&lbr_stack_config.mode, mode))
		lbr_stack_hooks_put();
	return lbr_stack_update_all();
}

int lbr_stack_set_system_bts_entries(int entries)
{
	int old = xchg(&lbr_stack_config.bts_entries, entries), err = lbr_stack_update_all();

	if (err)
		cmpxchg(&lbr_stack_config.bts_entries, entries, old);
	return err;
}

/* One of a task's two settings. */
struct own_setting {
	int	value;
	bool	unlimited;
};

/* Under task_lock(). An exiting task has dropped its hold on the hooks for good. */
static void store_mode(struct task_struct *task, struct own_setting mode)
{
	int old = lbr_stack_own_mode(task);

	if (mode.value > LBR_STACK_MODE_OFF &&
	    (task->flags & PF_EXITING || !lbr_stack_hooks_tryget()))
		mode.value = LBR_STACK_DEFAULT;

	WRITE_ONCE(task->lbr_stack_settings.mode_unlimited, mode.unlimited);
	WRITE_ONCE(task->lbr_stack_settings.mode, mode.value + 1);
	if (old > LBR_STACK_MODE_OFF)
		lbr_stack_hooks_put();
}

static void store_bts_entries(struct task_struct *task, struct own_setting entries)
{
	WRITE_ONCE(task->lbr_stack_settings.bts_entries_unlimited, entries.unlimited);
	WRITE_ONCE(task->lbr_stack_settings.bts_entries, entries.value + 1);
}

static struct own_setting own_mode(struct task_struct *task)
{
	return (struct own_setting){
		lbr_stack_own_mode(task), READ_ONCE(task->lbr_stack_settings.mode_unlimited)
	};
}

static struct own_setting own_bts_entries(struct task_struct *task)
{
	return (struct own_setting){
		lbr_stack_own_bts_entries(task),
		READ_ONCE(task->lbr_stack_settings.bts_entries_unlimited)
	};
}

/* Under tasklist_lock, a new thread is either listed after its parent, or yet to copy from it. */
static void lbr_stack_store(struct task_struct *task, enum pid_type scope,
			    void (*fn)(struct task_struct *, struct own_setting),
			    struct own_setting setting)
{
	struct task_struct *thread;

	read_lock(&tasklist_lock);
	if (scope == PIDTYPE_PID) {
		task_lock(task);
		fn(task, setting);
		task_unlock(task);
	} else {
		for_each_thread(task, thread) {
			task_lock(thread);
			fn(thread, setting);
			task_unlock(thread);
		}
	}
	read_unlock(&tasklist_lock);
}

int lbr_stack_set_mode(struct task_struct *task, enum pid_type scope, int mode, bool unlimited)
{
	bool arms = mode > LBR_STACK_MODE_OFF;
	int err = arms ? lbr_stack_hooks_get() : 0;

	if (err)
		return err;

	lbr_stack_store(task, scope, store_mode, (struct own_setting){ mode, unlimited });
	if (arms)
		lbr_stack_hooks_put();
	return lbr_stack_update_tasks(task, scope);
}

int lbr_stack_set_bts_entries(struct task_struct *task, enum pid_type scope, int entries,
			      bool unlimited)
{
	struct own_setting old = own_bts_entries(task);
	int err;

	lbr_stack_store(task, scope, store_bts_entries, (struct own_setting){ entries, unlimited });
	err = lbr_stack_update_tasks(task, scope);
	if (err)
		lbr_stack_store(task, scope, store_bts_entries, old);
	return err;
}

/* A write for the whole process may have come since the task was copied. */
void lbr_stack_inherit_settings(struct task_struct *child)
{
	task_lock(child);
	store_mode(child, own_mode(current));
	store_bts_entries(child, own_bts_entries(current));
	task_unlock(child);
}

void lbr_stack_forget_settings(void)
{
	const struct own_setting none = { LBR_STACK_DEFAULT };

	task_lock(current);
	store_mode(current, none);
	store_bts_entries(current, none);
	task_unlock(current);
}

/* The hardware is not known yet when the command line is parsed. */
static char *boot_mode;
core_param(lbr_stack, boot_mode, charp, 0);

static void __init apply_boot_mode(void)
{
	int mode, err = lbr_stack_parse_mode(boot_mode, &mode);

	if (err == -EOPNOTSUPP)
		pr_err("this CPU lacks mode '%s'; see /sys/kernel/lbr_stack/available_modes\n",
		       boot_mode);
	else if (err || mode == LBR_STACK_DEFAULT)
		pr_err("unknown mode '%s'; use off, call-stack, branches or bts\n", boot_mode);
	else
		lbr_stack_set_system_mode(mode);
}

static int __init lbr_stack_init(void)
{
	int err;

	arch_lbr_stack_probe(&lbr_stack_hw);
	err = lbr_stack_switch_init();
	if (err) {
		lbr_stack_hw = (struct lbr_stack_hw){ };
		return err;
	}

	lbr_stack_config.fast_path = lbr_stack_hw.fast_calls;

	if (boot_mode)
		apply_boot_mode();

	return lbr_stack_sysfs_init();
}
subsys_initcall(lbr_stack_init);
