// SPDX-License-Identifier: GPL-2.0
/*
 * Proving the steps that a walk lacks. Each proof runs with preemption off and has a
 * budget of instructions to decode. What a capture has no time for is done when the
 * task next returns to user space, where its stack is still the same.
 */

#include <linux/jiffies.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include <asm/lbr_stack.h>
#include <asm/syscall.h>

#include "internal.h"

/* In decoded instructions. A proof takes about 150, and 99 in 100 take under 3,000. */
#define PROOF_BUDGET	16384
#define WALK_COST	16

static const int budgets[] = {
	[LBR_EFFORT_BRIEF]	= 512,
	[LBR_EFFORT_TRACING]	= PROOF_BUDGET,
	[LBR_EFFORT_FULL]	= 8 * PROOF_BUDGET,
};

/* A failed proof is tried again after this long, and then after twice as long, up to a limit. */
#define FIRST_RETRY	(HZ / 50)
#define MAX_DOUBLINGS	12

/* @memory is set once. @in_use guards it against an interrupt or a probe. */
struct lbr_scratch {
	void	*memory;
	bool	in_use;
};

static DEFINE_PER_CPU(struct lbr_scratch, lbr_scratch);

/* Comes before the first record, and never twice at once. */
int lbr_stack_learn_init(void)
{
	int cpu;

	if (!lbr_stack_hw.recorders[LBR_STACK_MODE_CALL_STACK])
		return 0;

	for_each_possible_cpu(cpu) {
		struct lbr_scratch *scratch = per_cpu_ptr(&lbr_scratch, cpu);

		if (scratch->memory)
			continue;

		scratch->memory = kvmalloc_node(arch_lbr_stack_scratch_size,
						GFP_KERNEL | __GFP_NOWARN, cpu_to_node(cpu));
		if (!scratch->memory)
			return -ENOMEM;
	}

	return 0;
}

int lbr_stack_budget(enum lbr_effort effort)
{
	return budgets[effort];
}

static void lbr_stack_work(struct callback_head *work)
{
	struct lbr_stack_record *rec = container_of(work, struct lbr_stack_record, calls.work);

	if (!(current->flags & PF_EXITING)) {
		unsigned long missing;

		if (lbr_step_cache_is_crowded(rec->calls.cache))
			lbr_step_cache_grow(rec->calls.cache);
		lbr_stack_refresh(LBR_EFFORT_FULL);

		missing = xchg(&rec->calls.missing, 0);
		if (missing)
			lbr_stack_read_ahead(missing);
	}

	WRITE_ONCE(work->func, NULL);
	lbr_stack_put(rec);
}

static void lbr_stack_queue_work(struct lbr_stack_record *rec)
{
	struct callback_head *work = &rec->calls.work;

	/* The task may have lost the record to an interrupt, and then its last reference. */
	guard(irqsave)();
	if (work->func || lbr_stack_owned(current) != rec)
		return;

	init_task_work(work, lbr_stack_work);
	if (!task_work_add(current, work, TWA_RESUME))
		refcount_inc(&rec->refs);
}

/* A task that never wakes would otherwise keep a record that it has lost. */
void lbr_stack_cancel_work(struct task_struct *task, struct lbr_stack_record *rec)
{
	if (READ_ONCE(rec->calls.work.func) && task_work_cancel(task, &rec->calls.work))
		lbr_stack_put(rec);
}

/* A tick or a fault can stop a task anywhere, so such a place is not worth a cache entry. */
static bool is_passing_place(struct lbr_stack_record *rec, const struct lbr_place *place)
{
	struct pt_regs *regs = task_pt_regs(current);

	return !place->in_call && place->sp == user_stack_pointer(regs) &&
	       syscall_get_nr(current, regs) == -1 && place->ip != rec->calls.sampled_ip;
}

static void lbr_stack_remember(struct lbr_stack_record *rec, const struct lbr_query *query)
{
	struct lbr_known_step known = { .step = query->step };
	u64 key = lbr_step_key(&query->place);
	struct lbr_calls *calls = &rec->calls;
	struct lbr_step_entry before;

	if (is_passing_place(rec, &query->place)) {
		guard(irqsave)();
		calls->leaf_ip = query->place.ip;
		calls->leaf_sp = query->place.sp;
		calls->leaf_step = query->step;
		return;
	}

	if (lbr_step_failed(known.step)) {
		if (lbr_step_find(rcu_dereference_sched(calls->cache->table), key, &before) &&
		    lbr_step_failed(before.known.step))
			known.step.saved_fp = min(before.known.step.saved_fp + 1, MAX_DOUBLINGS);
		known.step.offset = jiffies + (FIRST_RETRY << known.step.saved_fp);
	}

	if (known.step.direct)
		known.target = query->target - query->place.ip;
	if (known.step.kind != LBR_STEP_NO_CALL) {
		pagefault_disable();
		known.code = lbr_code_hash(query->place.ip);
		pagefault_enable();
	}

	lbr_step_cache_add(calls->cache, key, known);
}

/**
 * lbr_stack_learn() - Prove the step at a place in current, or find that there is none
 * @rec: current's record. Preemption must be off.
 * @place: where a walk stopped
 * @effort: of the capture
 * @budget: what is left of the capture's
 *
 * Return: whether the next walk will get past @place.
 */
bool lbr_stack_learn(struct lbr_stack_record *rec, const struct lbr_place *place,
		     enum lbr_effort effort, int *budget)
{
	struct lbr_scratch *scratch = this_cpu_ptr(&lbr_scratch);
	const int allowed = min(*budget, PROOF_BUDGET);
	struct lbr_query query = {
		.place		= *place,
		.top		= lbr_stack_top(),
		.word_size	= lbr_stack_word_size(task_pt_regs(current)),
		.may_lock	= effort != LBR_EFFORT_BRIEF,
		.budget		= allowed,
	};
	bool settled = false;

	if (!scratch->in_use && allowed > 0) {
		scratch->in_use = true;
		barrier();
		arch_lbr_stack_prove(&query, scratch->memory);
		barrier();
		scratch->in_use = false;

		/* A proof that was cut short may have missed a better answer, or any. */
		*budget -= allowed - query.budget + WALK_COST;
		settled = (query.budget > 0 || allowed == PROOF_BUDGET) &&
			  (query.may_lock || !query.missing);
	}

	if (settled) {
		query.step.rewritable = lbr_stack_is_rewritable(place->ip);
		lbr_stack_remember(rec, &query);
		this_cpu_write(lbr_stack_news.proven_sp, place->sp);
	}
	if (settled && lbr_step_failed(query.step) && query.missing)
		WRITE_ONCE(rec->calls.missing, query.missing);

	if (settled ? READ_ONCE(rec->calls.missing) || lbr_step_cache_is_crowded(rec->calls.cache) :
		      effort != LBR_EFFORT_FULL && !is_passing_place(rec, place))
		lbr_stack_queue_work(rec);
	return settled;
}
