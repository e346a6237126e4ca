// SPDX-License-Identifier: GPL-2.0
/*
 * The static key. Each record holds it on, and so does each setting and perf event
 * that arms a task. So a task never has a record that the scheduler does not attend to.
 */

#include <linux/workqueue.h>

#include "internal.h"

/* The key is on while this is not 0. It leaves 0 and comes to 0 only under the mutex. */
static atomic_t lbr_stack_users;
static DEFINE_MUTEX(lbr_stack_key_mutex);

DEFINE_STATIC_KEY_FALSE(lbr_stack_key);
EXPORT_SYMBOL_GPL(lbr_stack_key);

/* Succeeds if the hooks are on, and keeps them so. Does not sleep. */
bool lbr_stack_hooks_tryget(void)
{
	return atomic_inc_not_zero(&lbr_stack_users);
}

int lbr_stack_hooks_get(void)
{
	int err;

	if (lbr_stack_hooks_tryget())
		return 0;

	guard(mutex)(&lbr_stack_key_mutex);

	err = lbr_stack_learn_init();
	if (err)
		return err;

	static_branch_enable(&lbr_stack_key);
	atomic_inc(&lbr_stack_users);
	return 0;
}

static void lbr_stack_hooks_off(struct work_struct *unused)
{
	if (!atomic_dec_and_mutex_lock(&lbr_stack_users, &lbr_stack_key_mutex))
		return;

	WARN_ON_ONCE(atomic_long_read(&lbr_stack_nr_records));
	lbr_stack_release_all();
	static_branch_disable(&lbr_stack_key);
	mutex_unlock(&lbr_stack_key_mutex);
}

/* Each flip of the key interrupts every CPU, so the last hold lasts another second. */
void lbr_stack_hooks_put(void)
{
	static DECLARE_DELAYED_WORK(off_work, lbr_stack_hooks_off);

	if (!atomic_add_unless(&lbr_stack_users, -1, 1))
		schedule_delayed_work(&off_work, HZ);
}
