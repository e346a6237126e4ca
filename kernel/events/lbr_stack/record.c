// SPDX-License-Identifier: GPL-2.0
/* A record's lifetime, and the ring of the modes that keep branches. */

#include <linux/slab.h>

#include "internal.h"

atomic_long_t lbr_stack_nr_records;

static size_t record_size(int mode, u32 capacity)
{
	return struct_size_t(struct lbr_stack_record, entries,
			     mode == LBR_STACK_MODE_CALL_STACK ? 0 : capacity);
}

/* Returns -EAGAIN if nothing is armed any more, or -ENOMEM. */
struct lbr_stack_record *lbr_stack_alloc(struct task_struct *task, struct lbr_stack_shape shape,
					 bool is_child)
{
	const struct lbr_stack_recorder *recorder = lbr_stack_hw.recorders[shape.mode];
	size_t size = record_size(shape.mode, shape.capacity);
	struct user_struct *payer = NULL;
	struct lbr_stack_record *rec;

	if (!lbr_stack_hooks_tryget())
		return ERR_PTR(-EAGAIN);

	if (shape.limited) {
		payer = lbr_stack_lock_ring(task, size);
		if (!payer)
			goto put_hooks;
	}

	rec = lbr_stack_alloc_for(task, size);
	if (!rec)
		goto unlock_memory;

	*rec = (struct lbr_stack_record){
		.refs		= REFCOUNT_INIT(1),
		.mode		= shape.mode,
		.status		= LBR_STACK_STATUS_PENDING,
		.payer		= payer,
		.capacity	= shape.capacity,
	};
	seqcount_init(&rec->seq);
	lbr_stack_restart(rec);

	if (recorder->get && recorder->get())
		goto free;
	if (lbr_stack_has_calls(rec) && lbr_stack_calls_init(rec, task, is_child))
		goto put_recorder;

	atomic_long_inc(&lbr_stack_nr_records);
	return rec;

put_recorder:
	if (recorder->put)
		recorder->put();
free:
	lbr_stack_free_bytes(size);
	kvfree(rec);
unlock_memory:
	lbr_stack_unlock_memory(payer, size);
put_hooks:
	lbr_stack_hooks_put();
	return ERR_PTR(-ENOMEM);
}

struct lbr_stack_record *lbr_stack_get(struct task_struct *task)
{
	struct lbr_stack_record *rec;

	guard(rcu)();
	rec = rcu_dereference(task->lbr_stack);
	return rec && refcount_inc_not_zero(&rec->refs) ? rec : NULL;
}

static void lbr_stack_free_rcu(struct rcu_head *rcu)
{
	struct lbr_stack_record *rec = container_of(rcu, struct lbr_stack_record, rcu);

	/* Only now, or a user could have any number of rings wait for a grace period. */
	lbr_stack_unlock_memory(rec->payer, record_size(rec->mode, rec->capacity));
	if (rec->payer)
		atomic_dec(&lbr_stack_dying_rings);
	kvfree(rec->calls.frames);
	kvfree(rec);
}

/* May sleep. */
void lbr_stack_put(struct lbr_stack_record *rec)
{
	const struct lbr_stack_recorder *recorder;

	if (!rec || !refcount_dec_and_test(&rec->refs))
		return;

	recorder = lbr_stack_hw.recorders[rec->mode];
	if (recorder->put)
		recorder->put();
	if (lbr_stack_has_calls(rec))
		lbr_stack_calls_free(rec);

	lbr_stack_free_bytes(record_size(rec->mode, rec->capacity));
	if (rec->payer)
		atomic_inc(&lbr_stack_dying_rings);
	call_rcu_hurry(&rec->rcu, lbr_stack_free_rcu);
	atomic_long_dec(&lbr_stack_nr_records);
	lbr_stack_hooks_put();
}

/* The task has run unrecorded, so nothing that we hold is known to be true. */
void lbr_stack_restart(struct lbr_stack_record *rec)
{
	rec->nr = 0;
	rec->hw_cpu = -1;
	rec->since_ns = ktime_get_mono_fast_ns();
	if (lbr_stack_has_calls(rec))
		lbr_stack_calls_restart(rec);
}

/* Hardware told to skip the kernel still logs the branches into it and out of it. */
void lbr_stack_add_branches(struct lbr_stack_record *rec, const struct lbr_stack_delta *delta,
			    bool kernel)
{
	const struct lbr_stack_branch *branch, *end = delta->branches + delta->nr;
	u32 kept = 0;

	if (delta->lost)
		rec->nr = 0;

	WRITE_ONCE(rec->reserved, rec->pushed + delta->nr);
	/* Pairs with lbr_stack_copy(), which drops what we are about to overwrite. */
	smp_wmb();

	for (branch = delta->branches; branch < end; branch++) {
		if (!kernel && !lbr_stack_is_user_branch(branch->from, branch->to))
			continue;
		if (rec->capacity)
			lbr_stack_push(rec, branch->from, branch->to);
		kept++;
	}

	rec->pushed += kept;
	WRITE_ONCE(rec->reserved, rec->pushed);
}
