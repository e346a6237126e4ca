// SPDX-License-Identifier: GPL-2.0
/* Following a task through fork, exec and exit. */

#include "internal.h"

/* A child on its parent's stack, or a copy of it, will return through the same calls. */
static void inherit_calls(struct lbr_stack_record *rec)
{
	struct lbr_stack_record *parent;

	guard(irqsave)();
	parent = lbr_stack_live();
	if (lbr_stack_has_calls(parent))
		lbr_stack_copy_calls(rec, parent);
}

static bool shares_calls(struct task_struct *child)
{
	return user_stack_pointer(task_pt_regs(child)) == user_stack_pointer(task_pt_regs(current));
}

/* Sets up a record that @task does not have yet. */
void lbr_stack_prepare(struct task_struct *task, struct lbr_stack_record *rec,
		       enum lbr_stack_occasion occasion)
{
	if (!lbr_stack_has_calls(rec) || occasion == LBR_STACK_SETTING_CHANGED)
		return;

	if (occasion == LBR_STACK_FORK && shares_calls(task))
		inherit_calls(rec);
	else
		rec->calls.late = false;
}

void __lbr_stack_fork(struct task_struct *child)
{
	lbr_stack_inherit_settings(child);

	/* What the parent proves now, neither it nor any later child has to prove again. */
	if (is_user_task(child) && shares_calls(child))
		lbr_stack_refresh(LBR_EFFORT_FULL);
	lbr_stack_renew(child, LBR_STACK_FORK);
}

void __lbr_stack_exec(void)
{
	lbr_stack_renew(current, LBR_STACK_EXEC_OR_EXIT);
}

/*
 * An exiting task wants no record. Renewing, unlike updating, always pins the task,
 * so no arming that began before PF_EXITING was set can end after this.
 */
void __lbr_stack_exit(void)
{
	lbr_stack_renew(current, LBR_STACK_EXEC_OR_EXIT);
	lbr_stack_forget_settings();
}
