// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural LBR. It has no TOS: entry 0 is always the newest. */

#include <asm/fpu/xstate.h>

#include "ring.h"

/* The compacted format, with the LBR as its only component. */
struct lbr_xsave_area {
	struct fxregs_state	legacy;
	struct xstate_header	header;
	u64			ctl;
	u64			depth;
	u64			last_event[3];
	struct lbr_entry	entries[MAX_LBR_ENTRIES];
} __aligned(XSAVE_ALIGNMENT);

/* Used by their own CPU, with interrupts off. */
static DEFINE_PER_CPU(u64, arch_ctl);
static DEFINE_PER_CPU(struct lbr_xsave_area, saved_area);

/* A restore does not depend on the task, so one image serves for all. */
static struct lbr_xsave_area marked_area __ro_after_init;

static u64 ctl_for(enum lbr_stack_mode mode)
{
	return lbr_ring_intel_filter(mode) | ARCH_LBR_CTL_LBREN;
}

static void arch_select(enum lbr_stack_mode mode)
{
	__this_cpu_write(arch_ctl, ctl_for(mode));

	/* perf leaves this set, and would thaw the ring only for its own users. */
	lbr_update_msr(MSR_IA32_DEBUGCTLMSR, DEBUGCTLMSR_FREEZE_LBRS_ON_PMI, 0);
}

static void arch_enable(void)
{
	lbr_wrmsr(MSR_ARCH_LBR_CTL, __this_cpu_read(arch_ctl));
}

static void arch_disable(void)
{
	__intel_pmu_arch_lbr_disable();
}

static void arch_reset(void)
{
	x86_pmu.lbr_reset();
}

static void arch_cut(void)
{
	lbr_wrmsr(MSR_ARCH_LBR_FROM_0, 0);
}

static u64 arch_peek(unsigned int age)
{
	return lbr_rdmsr(MSR_ARCH_LBR_FROM_0 + age);
}

static u64 msr_read(struct lbr_stack_delta *delta)
{
	for (unsigned int age = 0; age < x86_pmu.lbr_nr; age++) {
		u64 from = arch_peek(age);

		if (from < LBR_MARK_LIMIT)
			return from;
		lbr_delta_add_older(delta, from, lbr_rdmsr(MSR_ARCH_LBR_TO_0 + age));
	}

	return LBR_MARK_LIMIT;
}

static void msr_restore(unsigned int nr)
{
	if (nr < x86_pmu.lbr_nr)
		arch_reset();

	for (unsigned int age = 0; age < nr; age++)
		lbr_wrmsr(MSR_ARCH_LBR_FROM_0 + age, age + 1);
}

static u64 xsaves_read(struct lbr_stack_delta *delta)
{
	struct lbr_xsave_area *area = this_cpu_ptr(&saved_area);

	xsaves((struct xregs_state *)area, XFEATURE_MASK_LBR);

	/* XSAVES does not write a component that is all zero. */
	if (!(area->header.xfeatures & XFEATURE_MASK_LBR))
		return 0;

	for (unsigned int age = 0; age < x86_pmu.lbr_nr; age++) {
		struct lbr_entry *entry = &area->entries[age];

		if (entry->from < LBR_MARK_LIMIT)
			return entry->from;
		lbr_delta_add_older(delta, entry->from, entry->to);
	}

	return LBR_MARK_LIMIT;
}

static void xrstors_restore(unsigned int nr)
{
	xrstors((struct xregs_state *)&marked_area, XFEATURE_MASK_LBR);
}

static struct lbr_ring_ops arch_ops __ro_after_init = {
	.select		= arch_select,
	.enable		= arch_enable,
	.disable	= arch_disable,
	.reset		= arch_reset,
	.read		= msr_read,
	.cut		= arch_cut,
	.peek		= arch_peek,
	.restore	= msr_restore,
};

static bool __init has_xsaves(void)
{
	static_assert(offsetof(struct lbr_xsave_area, entries) ==
		      sizeof(struct xregs_state) + sizeof(struct arch_lbr_state));

	return cpu_feature_enabled(X86_FEATURE_XSAVES) &&
	       xfeature_size(XFEATURE_LBR) ==
	       struct_size_t(struct arch_lbr_state, entries, x86_pmu.lbr_nr);
}

const struct lbr_ring_ops * __init lbr_ring_intel_arch(void)
{
	if (!has_xsaves())
		return &arch_ops;

	marked_area.header.xfeatures = XFEATURE_MASK_LBR;
	marked_area.header.xcomp_bv = XCOMP_BV_COMPACTED_FORMAT | XFEATURE_MASK_LBR;
	marked_area.ctl = ctl_for(LBR_STACK_MODE_CALL_STACK);
	marked_area.depth = x86_pmu.lbr_nr;
	for (unsigned int age = 0; age < x86_pmu.lbr_nr; age++)
		marked_area.entries[age].from = age + 1;

	arch_ops.read = xsaves_read;
	arch_ops.restore = xrstors_restore;
	return &arch_ops;
}
