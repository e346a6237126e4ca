// SPDX-License-Identifier: GPL-2.0
/* AMD's LbrExtV2. Entry 0 is always the newest, and there is no call-stack mode. */

#include "ring.h"

#define LBR_SELECT_SKIP_RING0	BIT(0)

#define LBR_TO_ERRONEOUS	BIT_ULL(61)	/* erratum 1452 */
#define LBR_TO_SPECULATIVE	BIT_ULL(62)
#define LBR_TO_VALID		BIT_ULL(63)	/* clear for a branch on a wrong path */

static unsigned int from_msr(unsigned int age)
{
	return MSR_AMD_SAMP_BR_FROM + 2 * age;
}

static unsigned int to_msr(unsigned int age)
{
	return from_msr(age) + 1;
}

static u64 address_in(u64 raw)
{
	return sign_extend64(raw, boot_cpu_data.x86_virt_bits - 1);
}

static void amd_select(enum lbr_stack_mode mode)
{
	lbr_wrmsr(MSR_AMD64_LBR_SELECT, LBR_SELECT_SKIP_RING0);
}

static void amd_enable(void)
{
	lbr_update_msr(MSR_AMD_DBG_EXTN_CFG, 0, DBG_EXTN_CFG_LBRV2EN);
}

static void amd_disable(void)
{
	lbr_update_msr(MSR_AMD_DBG_EXTN_CFG, DBG_EXTN_CFG_LBRV2EN, 0);
}

static u64 amd_read(struct lbr_stack_delta *delta)
{
	for (unsigned int age = 0; age < x86_pmu.lbr_nr; age++) {
		u64 from, to = lbr_rdmsr(to_msr(age));

		if (!(to & (LBR_TO_VALID | LBR_TO_SPECULATIVE)))
			return 0;

		/* Such an entry may hold any address, a low one too. */
		if ((to & (LBR_TO_VALID | LBR_TO_ERRONEOUS)) != LBR_TO_VALID)
			continue;

		from = address_in(lbr_rdmsr(from_msr(age)));
		lbr_delta_add_older(delta, from, address_in(to));
	}

	return LBR_MARK_LIMIT;
}

/* With neither flag set, the entry says that no branch was recorded. */
static void amd_cut(void)
{
	lbr_wrmsr(to_msr(0), 0);
}

const struct lbr_ring_ops lbr_ring_amd = {
	.select		= amd_select,
	.enable		= amd_enable,
	.disable	= amd_disable,
	.reset		= amd_pmu_lbr_reset,
	.read		= amd_read,
	.cut		= amd_cut,
};
