// SPDX-License-Identifier: GPL-2.0
/*
 * Call-stack mode by plain save and restore. It relies only on what perf does: a
 * call pushes an entry, and a return zeroes it.
 *
 * The restore writes a number in place of each frame. With addresses there would
 * be no telling an old frame from a new call at the same site, nor how the ring
 * lines up with a stack that is deeper than it. The first number that the save
 * comes to says how many frames have returned.
 */

#include "ring.h"

/* The ring since its last restore. Used by its own CPU, with interrupts off. */
struct restored_ring {
	unsigned int	marks;		/* how many were written; 0 if it is unusable */
	unsigned int	returns;	/* as of the last collect */
	unsigned int	calls;
};

static DEFINE_PER_CPU(struct restored_ring, restored_ring);

static void full_claim(void)
{
	__this_cpu_write(restored_ring.marks, 0);
	lbr_ring_claim(LBR_STACK_MODE_CALL_STACK);
}

/* Does the ring still have nearly all the room, either way, that a restore would give? */
static bool is_still_good(const struct restored_ring *ring)
{
	unsigned int slack = x86_pmu.lbr_nr / 8, age;

	if (!ring->marks || ring->returns > slack || ring->calls > slack)
		return false;

	/* Deep calls overwrite the oldest marks first, and a sleep state zeroes all. */
	age = min_t(unsigned int, ring->marks - ring->returns + ring->calls, x86_pmu.lbr_nr) - 1;
	return static_call(lbr_ring_peek)(age) == age - ring->calls + ring->returns + 1;
}

static bool full_load(const struct lbr_stack_load *task)
{
	struct restored_ring *ring = this_cpu_ptr(&restored_ring);

	if (task->same && is_still_good(ring))
		return false;

	/* One more than there are frames, to be found once all of them have returned. */
	*ring = (struct restored_ring){
		.marks = min_t(unsigned int, task->depth, x86_pmu.lbr_nr - 1) + 1,
	};
	static_call(lbr_ring_restore)(ring->marks);
	return true;
}

static void full_collect(struct lbr_stack_delta *delta)
{
	struct restored_ring *ring = this_cpu_ptr(&restored_ring);
	u64 mark;

	lbr_delta_start(delta);
	mark = static_call(lbr_ring_read)(delta);

	delta->lost = mark <= ring->returns || mark > ring->marks;
	if (!delta->lost) {
		/* The calls of the last collect that are still open were read again. */
		delta->returns = ring->calls + (mark - 1 - ring->returns);
		ring->returns = mark - 1;
	}
	ring->calls = delta->nr;

	if (delta->lost)
		ring->marks = 0;
}

const struct lbr_stack_recorder lbr_recorder_calls_full = {
	.busy		= lbr_ring_busy,
	.claim		= full_claim,
	.release	= lbr_ring_release,
	.enable		= lbr_ring_enable,
	.disable	= lbr_ring_disable,
	.load		= full_load,
	.collect	= full_collect,
};
