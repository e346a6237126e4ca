/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of Intel's model-specific LBR. A slot may be any integer: they wrap. */
#ifndef _ARCH_X86_EVENTS_LBR_STACK_INTEL_LEGACY_H
#define _ARCH_X86_EVENTS_LBR_STACK_INTEL_LEGACY_H

#include "ring.h"

#define LBR_SELECT_SKIP_RING0	BIT(0)
#define LBR_SELECT_SKIP_USER	BIT(1)
#define LBR_SELECT_CALL_STACK	BIT(9)	/* the one bit that switches something on */

/* Signed, since slots are compared before they are wrapped. */
static __always_inline int legacy_depth(void)
{
	return x86_pmu.lbr_nr;
}

static __always_inline int legacy_wrap(int slot)
{
	return slot & (legacy_depth() - 1);
}

/* The slot of the newest entry. */
static __always_inline int legacy_tos(void)
{
	return legacy_wrap(lbr_rdmsr(x86_pmu.lbr_tos));
}

static __always_inline void legacy_set_from(int slot, u64 value)
{
	lbr_wrmsr(x86_pmu.lbr_from + legacy_wrap(slot), value);
}

/* CPUs with no INFO registers keep flags in the top bits of an address: this many. */
extern unsigned int legacy_from_flag_bits, legacy_to_flag_bits;

static __always_inline u64 legacy_address(u64 raw, unsigned int flag_bits)
{
	return (s64)(raw << flag_bits) >> flag_bits;
}

/* Not for the packed format, whose CPUs have no call-stack mode. */
static __always_inline u64 legacy_from(int slot)
{
	return legacy_address(lbr_rdmsr(x86_pmu.lbr_from + legacy_wrap(slot)),
			      legacy_from_flag_bits);
}

u64 legacy_select_value(enum lbr_stack_mode mode);
u64 legacy_read_from_slot(struct lbr_stack_delta *delta, int tos);

#endif /* _ARCH_X86_EVENTS_LBR_STACK_INTEL_LEGACY_H */
