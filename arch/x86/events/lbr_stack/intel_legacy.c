// SPDX-License-Identifier: GPL-2.0
/* Intel's model-specific LBR, in each format that the perf driver knows. */

#include "intel_legacy.h"

unsigned int legacy_from_flag_bits __ro_after_init, legacy_to_flag_bits __ro_after_init;

u64 legacy_read_from_slot(struct lbr_stack_delta *delta, int tos)
{
	const unsigned int from_msr = x86_pmu.lbr_from, to_msr = x86_pmu.lbr_to;
	struct lbr_stack_branch *branch = delta->branches, *full = branch - legacy_depth();
	const unsigned int last = legacy_depth() - 1;
	u64 from;

	for (unsigned int slot = tos & last; ; slot = (slot - 1) & last) {
		from = legacy_address(lbr_rdmsr(from_msr + slot), legacy_from_flag_bits);
		if (from < LBR_MARK_LIMIT)
			break;

		branch--;
		branch->from = from;
		branch->to = legacy_address(lbr_rdmsr(to_msr + slot), legacy_to_flag_bits);
		if (branch == full) {
			from = LBR_MARK_LIMIT;
			break;
		}
	}

	delta->nr = delta->branches - branch;
	delta->branches = branch;
	return from;
}

/* The oldest format has both addresses in one register. */
static u64 legacy_read_packed(struct lbr_stack_delta *delta)
{
	int tos = legacy_tos();

	for (int slot = tos; slot > tos - legacy_depth(); slot--) {
		u64 both = lbr_rdmsr(x86_pmu.lbr_from + legacy_wrap(slot));

		if (lower_32_bits(both) < LBR_MARK_LIMIT)
			return lower_32_bits(both);
		lbr_delta_add_older(delta, lower_32_bits(both), upper_32_bits(both));
	}

	return LBR_MARK_LIMIT;
}

u64 legacy_select_value(enum lbr_stack_mode mode)
{
	return lbr_ring_intel_filter(mode) ^ (x86_pmu.lbr_sel_mask & ~LBR_SELECT_CALL_STACK);
}

static void legacy_select(enum lbr_stack_mode mode)
{
	if (x86_pmu.lbr_sel_map)
		lbr_wrmsr(MSR_LBR_SELECT, legacy_select_value(mode));
}

/* After a freeze, the PMI handler would switch only perf's own users on again. */
static void legacy_enable(void)
{
	lbr_update_msr(MSR_IA32_DEBUGCTLMSR, DEBUGCTLMSR_FREEZE_LBRS_ON_PMI, DEBUGCTLMSR_LBR);
}

static void legacy_disable(void)
{
	lbr_update_msr(MSR_IA32_DEBUGCTLMSR, DEBUGCTLMSR_LBR, 0);
}

static void legacy_reset(void)
{
	x86_pmu.lbr_reset();
}

static u64 legacy_read(struct lbr_stack_delta *delta)
{
	return legacy_read_from_slot(delta, legacy_tos());
}

static void legacy_cut(void)
{
	legacy_set_from(legacy_tos(), 0);
}

static u64 legacy_peek(unsigned int age)
{
	return legacy_from(legacy_tos() - age);
}

static void legacy_restore(unsigned int nr)
{
	int tos = legacy_tos();

	for (unsigned int age = 0; age < legacy_depth(); age++)
		legacy_set_from(tos - age, age < nr ? age + 1 : 0);
}

static struct lbr_ring_ops legacy_ops __ro_after_init = {
	.select		= legacy_select,
	.enable		= legacy_enable,
	.disable	= legacy_disable,
	.reset		= legacy_reset,
	.read		= legacy_read,
	.cut		= legacy_cut,
	.peek		= legacy_peek,
	.restore	= legacy_restore,
};

const struct lbr_ring_ops * __init lbr_ring_intel_legacy(void)
{
	if (x86_pmu.intel_cap.lbr_format == LBR_FORMAT_32)
		legacy_ops.read = legacy_read_packed;

	if (!x86_pmu.lbr_has_info && x86_pmu.lbr_from_flags)
		legacy_from_flag_bits = x86_pmu.lbr_has_tsx ? 3 : 1;
	if (x86_pmu.lbr_to_cycles)
		legacy_to_flag_bits = 16;
	return &legacy_ops;
}
