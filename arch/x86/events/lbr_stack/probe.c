// SPDX-License-Identifier: GPL-2.0
/* Which recorders this CPU gets, from what the perf driver found. */

#include "ring.h"

static void __init lbr_probe_intel(struct lbr_stack_hw *hw)
{
	bool legacy = !cpu_feature_enabled(X86_FEATURE_ARCH_LBR);

	hw->source = legacy ? LBR_STACK_SOURCE_INTEL_LBR : LBR_STACK_SOURCE_INTEL_ARCH_LBR;
	lbr_ring_init(legacy ? lbr_ring_intel_legacy() : lbr_ring_intel_arch());

	if (x86_pmu_has_lbr_callstack()) {
		hw->recorders[LBR_STACK_MODE_CALL_STACK] = &lbr_recorder_calls_full;
		if (legacy && lbr_calls_fast_probe())
			hw->fast_calls = &lbr_recorder_calls_fast;
	}

	if (x86_pmu.bts && !lbr_bts_init())
		hw->recorders[LBR_STACK_MODE_BTS] = &lbr_recorder_bts;
}

void __init arch_lbr_stack_probe(struct lbr_stack_hw *hw)
{
	if (!x86_pmu.lbr_nr || x86_pmu.lbr_nr > LBR_STACK_MAX_DEPTH)
		return;

	if (IS_ENABLED(CONFIG_CPU_SUP_INTEL) && boot_cpu_data.x86_vendor == X86_VENDOR_INTEL) {
		lbr_probe_intel(hw);
	} else if (IS_ENABLED(CONFIG_CPU_SUP_AMD) && cpu_feature_enabled(X86_FEATURE_AMD_LBR_V2)) {
		hw->source = LBR_STACK_SOURCE_AMD_LBR_V2;
		lbr_ring_init(&lbr_ring_amd);
	} else {
		return;
	}

	hw->depth = x86_pmu.lbr_nr;
	hw->recorders[LBR_STACK_MODE_BRANCHES] = &lbr_recorder_branches;
}
