// SPDX-License-Identifier: GPL-2.0
/* What all recorders on an LBR share, whatever its kind. */

#include "ring.h"

const struct lbr_ring_ops *lbr_ring __ro_after_init;

DEFINE_STATIC_CALL_NULL(lbr_ring_enable, *lbr_ring->enable);
DEFINE_STATIC_CALL_NULL(lbr_ring_disable, *lbr_ring->disable);
DEFINE_STATIC_CALL_NULL(lbr_ring_read, *lbr_ring->read);
DEFINE_STATIC_CALL_NULL(lbr_ring_cut, *lbr_ring->cut);
DEFINE_STATIC_CALL_NULL(lbr_ring_peek, *lbr_ring->peek);
DEFINE_STATIC_CALL_NULL(lbr_ring_restore, *lbr_ring->restore);

DEFINE_PER_CPU(struct lbr_stack_branch[LBR_STACK_MAX_DEPTH], lbr_delta_buffer);

void __init lbr_ring_init(const struct lbr_ring_ops *ops)
{
	lbr_ring = ops;
	static_call_update(lbr_ring_enable, ops->enable);
	static_call_update(lbr_ring_disable, ops->disable);
	static_call_update(lbr_ring_read, ops->read);
	static_call_update(lbr_ring_cut, ops->cut);
	static_call_update(lbr_ring_peek, ops->peek);
	static_call_update(lbr_ring_restore, ops->restore);
}

bool lbr_ring_busy(void)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);

	/* On old CPUs, lbr_sel is shared with the sibling thread. */
	return cpuc->lbr_users || (cpuc->lbr_sel && atomic_read(&cpuc->lbr_sel->ref)) ||
	       atomic_read(&x86_pmu.lbr_exclusive[x86_lbr_exclusive_bts]) ||
	       atomic_read(&x86_pmu.lbr_exclusive[x86_lbr_exclusive_pt]);
}

void lbr_ring_claim(enum lbr_stack_mode mode)
{
	/* Or perf would think that the ring still holds its last task's stack. */
	__this_cpu_write(cpu_hw_events.last_task_ctx, NULL);
	lbr_ring->select(mode);
}

void lbr_ring_release(void)
{
	lbr_ring->reset();
}

void lbr_ring_enable(void)
{
	static_call(lbr_ring_enable)();
}

void lbr_ring_disable(void)
{
	static_call(lbr_ring_disable)();
}

static u64 filter_bits(unsigned int shift)
{
	/* The driver's table is absent, or has a negative entry, where there is no filter. */
	return x86_pmu.lbr_sel_map ? max(x86_pmu.lbr_sel_map[shift], 0) : 0;
}

/* The branches to record, from the driver's table for this CPU. */
u64 lbr_ring_intel_filter(enum lbr_stack_mode mode)
{
	return filter_bits(PERF_SAMPLE_BRANCH_USER_SHIFT) |
	       filter_bits(mode == LBR_STACK_MODE_CALL_STACK ? PERF_SAMPLE_BRANCH_CALL_STACK_SHIFT :
							       PERF_SAMPLE_BRANCH_ANY_SHIFT);
}
