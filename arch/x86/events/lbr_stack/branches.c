// SPDX-License-Identifier: GPL-2.0
/*
 * Branches mode. Nothing is restored: a zero in the newest entry parts this
 * task's branches from those of whoever ran before.
 */

#include "ring.h"

static void branches_claim(void)
{
	lbr_ring_claim(LBR_STACK_MODE_BRANCHES);
}

static bool branches_load(const struct lbr_stack_load *task)
{
	static_call(lbr_ring_cut)();
	return false;
}

static void branches_collect(struct lbr_stack_delta *delta)
{
	lbr_delta_start(delta);
	delta->lost = static_call(lbr_ring_read)(delta) == LBR_MARK_LIMIT;
}

const struct lbr_stack_recorder lbr_recorder_branches = {
	.busy		= lbr_ring_busy,
	.claim		= branches_claim,
	.release	= lbr_ring_release,
	.enable		= lbr_ring_enable,
	.disable	= lbr_ring_disable,
	.load		= branches_load,
	.collect	= branches_collect,
};
