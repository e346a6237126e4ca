// SPDX-License-Identifier: GPL-2.0
/* Who pays for the memory of records, and how much an ordinary user may have. */

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/slab.h>

#include "internal.h"

atomic_long_t lbr_stack_bytes;

/* Rings that a user still pays for, though they wait to be freed. */
atomic_t lbr_stack_dying_rings;

/* The task's memory cgroup pays, whoever arms it, but nothing is OOM-killed for it. */
void *lbr_stack_alloc_for(struct task_struct *task, size_t size)
{
	struct mem_cgroup *memcg, *old;
	void *memory;

	/* task_lock() keeps the mm, with no reference that we might have to drop last. */
	task_lock(task);
	memcg = get_mem_cgroup_from_mm(task->mm);
	task_unlock(task);

	old = set_active_memcg(memcg);
	memory = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	set_active_memcg(old);
	mem_cgroup_put(memcg);

	if (memory)
		atomic_long_add(size, &lbr_stack_bytes);
	return memory;
}

/* Memory from lbr_stack_alloc_for() is on its way to being freed. */
void lbr_stack_free_bytes(size_t size)
{
	atomic_long_sub(size, &lbr_stack_bytes);
}

/* What perf allows a user for its rings, though counted apart so that perf loses nothing. */
static unsigned long locked_page_limit(struct task_struct *task)
{
	if (sysctl_perf_event_paranoid < 0)
		return ULONG_MAX;

	return (sysctl_perf_event_mlock >> (PAGE_SHIFT - 10)) * num_online_cpus() +
	       (task_rlimit(task, RLIMIT_MEMLOCK) >> PAGE_SHIFT);
}

static bool lbr_stack_try_lock_pages(struct user_struct *user, size_t size, unsigned long limit)
{
	if (atomic_long_add_return(PFN_UP(size), &user->lbr_stack_pages) <= limit)
		return true;

	atomic_long_sub(PFN_UP(size), &user->lbr_stack_pages);
	return false;
}

/* Takes over the reference to @user. Returns @user, or NULL if they are at @limit. */
static struct user_struct *lbr_stack_lock_pages(struct user_struct *user, size_t size,
						unsigned long limit)
{
	if (lbr_stack_try_lock_pages(user, size, limit))
		return user;

	/*
	 * Rings that only wait for a grace period are no reason to fail. Only their user
	 * waits, or root's change to all tasks could take a grace period for each.
	 */
	if (user == current_user() && PFN_UP(size) <= limit &&
	    atomic_read(&lbr_stack_dying_rings)) {
		rcu_barrier();
		if (lbr_stack_try_lock_pages(user, size, limit))
			return user;
	}

	free_uid(user);
	return NULL;
}

/* Charges @task's user, and returns them or NULL. The ring that is replaced does not count. */
struct user_struct *lbr_stack_lock_ring(struct task_struct *task, size_t size)
{
	unsigned long limit = locked_page_limit(task);
	struct user_struct *user;

	scoped_guard(rcu) {
		struct lbr_stack_record *old = rcu_dereference(task->lbr_stack);

		user = get_uid(__task_cred(task)->user);
		if (old && old->payer == user)
			limit = size_add(limit, PFN_UP(struct_size(old, entries, old->capacity)));
	}

	return lbr_stack_lock_pages(user, size, limit);
}

/* Copies may take as much again, so that a user whose rings are at the limit can read them. */
struct user_struct *lbr_stack_lock_copy(size_t size)
{
	return lbr_stack_lock_pages(get_current_user(), size,
				    size_mul(2, locked_page_limit(current)));
}

void lbr_stack_unlock_memory(struct user_struct *user, size_t size)
{
	if (!user)
		return;

	atomic_long_sub(PFN_UP(size), &user->lbr_stack_pages);
	free_uid(user);
}
