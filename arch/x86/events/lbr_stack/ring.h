/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ARCH_X86_EVENTS_LBR_STACK_RING_H
#define _ARCH_X86_EVENTS_LBR_STACK_RING_H

#include <linux/lbr_stack_hw.h>
#include <linux/static_call.h>

#include "../perf_event.h"

/*
 * A FROM below this is no branch: it is zero, or a mark that we wrote. Nothing
 * runs from the first page, and a task that does so confuses only its own record.
 */
#define LBR_MARK_LIMIT	256

/**
 * struct lbr_ring_ops - one kind of LBR. An entry's age is 0 for the newest.
 * @select: set the filter for a mode
 * @enable: start recording
 * @disable: stop recording
 * @reset: clear every entry
 * @read: add entries to @delta, newest first, up to the first FROM that is no
 *	branch. Returns that, or LBR_MARK_LIMIT if the whole ring held branches.
 * @cut: make the newest entry no branch
 * @peek: the FROM of one entry. Call-stack mode only.
 * @restore: set the FROM of the newest @nr entries to their age plus one. The
 *	others get zero, or more of the same. Call-stack mode only.
 */
struct lbr_ring_ops {
	void	(*select)(enum lbr_stack_mode mode);
	void	(*enable)(void);
	void	(*disable)(void);
	void	(*reset)(void);
	u64	(*read)(struct lbr_stack_delta *delta);
	void	(*cut)(void);
	u64	(*peek)(unsigned int age);
	void	(*restore)(unsigned int nr);
};

extern const struct lbr_ring_ops *lbr_ring;

/* Those that a context switch calls. */
DECLARE_STATIC_CALL(lbr_ring_enable, *lbr_ring->enable);
DECLARE_STATIC_CALL(lbr_ring_disable, *lbr_ring->disable);
DECLARE_STATIC_CALL(lbr_ring_read, *lbr_ring->read);
DECLARE_STATIC_CALL(lbr_ring_cut, *lbr_ring->cut);
DECLARE_STATIC_CALL(lbr_ring_peek, *lbr_ring->peek);
DECLARE_STATIC_CALL(lbr_ring_restore, *lbr_ring->restore);

void lbr_ring_init(const struct lbr_ring_ops *ops);

extern const struct lbr_ring_ops lbr_ring_amd;
const struct lbr_ring_ops *lbr_ring_intel_legacy(void);
const struct lbr_ring_ops *lbr_ring_intel_arch(void);

extern const struct lbr_stack_recorder lbr_recorder_branches;
extern const struct lbr_stack_recorder lbr_recorder_calls_full;
extern const struct lbr_stack_recorder lbr_recorder_calls_fast;
extern const struct lbr_stack_recorder lbr_recorder_bts;

bool lbr_calls_fast_probe(void);
int lbr_bts_init(void);

/* What the LBR recorders share. */
bool lbr_ring_busy(void);
void lbr_ring_claim(enum lbr_stack_mode mode);
void lbr_ring_release(void);
void lbr_ring_enable(void);
void lbr_ring_disable(void);
u64 lbr_ring_intel_filter(enum lbr_stack_mode mode);

DECLARE_PER_CPU(struct lbr_stack_branch[LBR_STACK_MAX_DEPTH], lbr_delta_buffer);

/* The buffer fills from its end, so that the oldest entry comes first. */
static __always_inline void lbr_delta_start(struct lbr_stack_delta *delta)
{
	delta->branches = *this_cpu_ptr(&lbr_delta_buffer) + LBR_STACK_MAX_DEPTH;
}

static __always_inline void lbr_delta_add_older(struct lbr_stack_delta *delta, u64 from, u64 to)
{
	struct lbr_stack_branch *branch = --delta->branches;

	branch->from = from;
	branch->to = to;
	delta->nr++;
}

/* With no tracepoint, which would cost as many instructions again. */
static __always_inline u64 lbr_rdmsr(unsigned int msr)
{
	return __rdmsr(msr);
}

static __always_inline void lbr_wrmsr(unsigned int msr, u64 value)
{
	native_wrmsrq(msr, value);
}

static __always_inline void lbr_update_msr(unsigned int msr, u64 clear, u64 set)
{
	u64 old = lbr_rdmsr(msr), new = (old & ~clear) | set;

	if (new != old)
		lbr_wrmsr(msr, new);
}

#endif /* _ARCH_X86_EVENTS_LBR_STACK_RING_H */
