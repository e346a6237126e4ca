// SPDX-License-Identifier: GPL-2.0
/*
 * Call-stack mode with no restore, for an LBR that has a TOS register.
 *
 * Each task gets the same blank ring: zeros, and two marks opposite each other. A call
 * raises TOS and writes that slot; a return zeroes the slot and lowers TOS. So at
 * the switch the entries that are neither are the new frames, and TOS gives the
 * change in depth, modulo the size of the ring. A mark that survives settles that,
 * since TOS cannot have passed it in either direction.
 *
 * Blanking the ring again takes only the slots that were touched, so the cost
 * follows the frames that changed and not the depth of the stack. More marks would
 * survive more often, but each costs two accesses, and a lap loses only some targets.
 */

#include "intel_legacy.h"

#define NR_MARKS	2
#define MARK		1

/* Used by its own CPU, with interrupts off. */
struct blank_ring {
	bool	valid;
	int	tos;
};

static DEFINE_PER_CPU(struct blank_ring, blank_ring);

static __always_inline int mark_spacing(void)
{
	return (unsigned int)legacy_depth() / NR_MARKS;
}

static __always_inline bool is_marked(int slot)
{
	return !(slot & (mark_spacing() - 1));
}

static __always_inline int next_mark(int slot)
{
	return (slot | (mark_spacing() - 1)) + 1;
}

static void fast_claim(void)
{
	__this_cpu_write(blank_ring.valid, false);
	lbr_ring_claim(LBR_STACK_MODE_CALL_STACK);
}

static bool fast_load(const struct lbr_stack_load *task)
{
	struct blank_ring *ring = this_cpu_ptr(&blank_ring);

	/* A deep sleep state zeroes every entry, and TOS. */
	if (ring->valid && (!task->slept || legacy_from(0) == MARK))
		return false;

	for (int slot = 0; slot < legacy_depth(); slot++)
		legacy_set_from(slot, is_marked(slot) ? MARK : 0);
	ring->tos = legacy_tos();
	ring->valid = true;
	return true;
}

/* The nearest mark above @start that survives, or 0. It counts on from @start, unwrapped. */
static __always_inline int find_ceiling(int start)
{
	for (int slot = next_mark(start); slot <= start + legacy_depth(); slot += mark_spacing()) {
		if (legacy_from(slot) == MARK)
			return slot;
	}

	return 0;
}

static void fast_collect(struct lbr_stack_delta *delta)
{
	struct blank_ring *ring = this_cpu_ptr(&blank_ring);
	int start = ring->tos, ceiling = find_ceiling(start);
	int floor = ceiling - legacy_depth();
	int top = floor + legacy_wrap(legacy_tos() - floor);
	int lowest;

	lbr_delta_start(delta);
	legacy_read_from_slot(delta, top);
	lowest = top - delta->nr;

	/* Calls and returns cannot take lowest past start, so another user wrote to the ring. */
	if (ceiling && lowest > start) {
		delta->lost = true;
		ring->valid = false;
		return;
	}

	/* If no mark survived, the task went all the way round, and each mark is due again. */
	if (ceiling) {
		delta->returns = start - lowest;
	} else {
		delta->lost = true;
		ceiling = lowest + 1 + legacy_depth();
	}

	for (int slot = lowest + 1; slot <= top; slot++)
		legacy_set_from(slot, is_marked(slot) ? MARK : 0);
	for (int slot = next_mark(top); slot < ceiling; slot += mark_spacing())
		legacy_set_from(slot, MARK);
	ring->tos = legacy_wrap(top);
}

const struct lbr_stack_recorder lbr_recorder_calls_fast = {
	.busy		= lbr_ring_busy,
	.claim		= fast_claim,
	.release	= lbr_ring_release,
	.enable		= lbr_ring_enable,
	.disable	= lbr_ring_disable,
	.load		= fast_load,
	.collect	= fast_collect,
};

/* Zeroes the entry of its own call, and then returns into that. It must call nothing. */
static noinline notrace int __init return_from_empty_slot(void)
{
	int tos = legacy_wrap(lbr_rdmsr(x86_pmu.lbr_tos));

	lbr_wrmsr(x86_pmu.lbr_from + tos, 0);
	lbr_wrmsr(x86_pmu.lbr_to + tos, 0);
	return tos;
}

/*
 * No manual says that TOS falls on a return into an empty slot, and perf never
 * depends on it. So try it in the kernel, once from each slot of an empty ring.
 */
bool __init lbr_calls_fast_probe(void)
{
	u64 select = legacy_select_value(LBR_STACK_MODE_CALL_STACK);
	bool falls = true;

	if (legacy_depth() < 2 * NR_MARKS)
		return false;

	guard(irqsave)();
	if (lbr_ring_busy())
		return false;

	lbr_ring_release();
	lbr_wrmsr(MSR_LBR_SELECT, select ^ (LBR_SELECT_SKIP_RING0 | LBR_SELECT_SKIP_USER));
	lbr_ring_enable();

	for (int slot = 0; slot < legacy_depth(); slot++) {
		lbr_wrmsr(x86_pmu.lbr_tos, slot);
		falls &= return_from_empty_slot() == legacy_wrap(slot + 1);
		falls &= legacy_wrap(lbr_rdmsr(x86_pmu.lbr_tos)) == slot;
	}

	lbr_ring_disable();
	lbr_wrmsr(MSR_LBR_SELECT, 0);
	lbr_ring_release();
	return falls;
}
