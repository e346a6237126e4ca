// SPDX-License-Identifier: GPL-2.0
/*
 * The branch trace store. Under page-table isolation only perf's per-CPU buffer is
 * mapped while user code runs, so the hardware writes there, and the buffer is
 * drained into the task's ring at each switch and at its threshold interrupt.
 */

#include <linux/nmi.h>

#include <asm/apic.h>

#include "ring.h"

#define BTS_BITS (DEBUGCTLMSR_TR | DEBUGCTLMSR_BTS | DEBUGCTLMSR_BTINT | \
		  DEBUGCTLMSR_BTS_OFF_OS | DEBUGCTLMSR_BTS_OFF_USR)

/* Used by its own CPU, with interrupts off and from NMI. */
struct bts_state {
	bool	tracing;
	bool	nmi_owed;	/* we drained a buffer whose interrupt may be on its way */
};

static DEFINE_PER_CPU(struct bts_state, bts_state);

static struct debug_store *debug_store(void)
{
	return __this_cpu_read(cpu_hw_events.ds);
}

static bool is_past_threshold(struct debug_store *ds)
{
	return READ_ONCE(ds->bts_index) >= ds->bts_interrupt_threshold;
}

static int bts_get(void)
{
	int err = x86_reserve_hardware();

	if (!err && !x86_pmu.bts_active) {
		x86_release_hardware();
		err = -ENOMEM;
	}
	return err;
}

/* perf's two users of BTS and all its users of the LBR are counted there. */
static bool bts_busy(void)
{
	for (int what = 0; what < x86_lbr_exclusive_max; what++) {
		if (atomic_read(&x86_pmu.lbr_exclusive[what]))
			return true;
	}

	return false;
}

static void bts_unmask_interrupt(void)
{
	apic_write(APIC_LVTPC, APIC_DM_NMI);
}

/* Tracing runs from load to collect only, so between tasks there is nothing to switch. */
static void bts_nothing(void)
{
}

/* This also makes the records and the index visible. */
static void bts_stop(void)
{
	struct bts_state *state = this_cpu_ptr(&bts_state);

	if (!state->tracing)
		return;

	lbr_update_msr(MSR_IA32_DEBUGCTLMSR, BTS_BITS, 0);
	if (is_past_threshold(debug_store()) && !in_nmi())
		state->nmi_owed = true;
	barrier();
	state->tracing = false;
}

static bool bts_load(const struct lbr_stack_load *task)
{
	u64 bits = DEBUGCTLMSR_TR | DEBUGCTLMSR_BTS | DEBUGCTLMSR_BTINT;
	struct debug_store *ds = debug_store();

	ds->bts_index = ds->bts_buffer_base;
	__this_cpu_write(bts_state.tracing, true);
	lbr_update_msr(MSR_IA32_DEBUGCTLMSR, BTS_BITS,
		       task->kernel ? bits : bits | DEBUGCTLMSR_BTS_OFF_OS);
	return false;
}

static void bts_collect(struct lbr_stack_delta *delta)
{
	struct debug_store *ds = debug_store();
	unsigned long index;

	bts_stop();
	index = READ_ONCE(ds->bts_index);
	ds->bts_index = ds->bts_buffer_base;

	/* A full buffer has dropped the newest records, so the rest lead nowhere. */
	delta->lost = index >= ds->bts_absolute_maximum;
	delta->branches = (struct lbr_stack_branch *)(unsigned long)ds->bts_buffer_base;
	if (!delta->lost)
		delta->nr = (struct lbr_stack_branch *)index - delta->branches;
}

const struct lbr_stack_recorder lbr_recorder_bts = {
	.get		= bts_get,
	.put		= x86_release_hardware,
	.busy		= bts_busy,
	.claim		= bts_unmask_interrupt,
	.release	= bts_stop,
	.enable		= bts_nothing,
	.disable	= bts_nothing,
	.load		= bts_load,
	.collect	= bts_collect,
};

/* perf's handler ignores a buffer that has no event. */
static int bts_nmi(unsigned int type, struct pt_regs *regs)
{
	struct bts_state *state = this_cpu_ptr(&bts_state);
	bool due = state->tracing && is_past_threshold(debug_store());

	if (!due && !state->nmi_owed)
		return NMI_DONE;

	state->nmi_owed = false;
	if (due)
		lbr_stack_drain();

	bts_unmask_interrupt();
	return NMI_HANDLED;
}

int __init lbr_bts_init(void)
{
	return register_nmi_handler(NMI_LOCAL, bts_nmi, 0, "lbr_stack");
}
