/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Per-task branch records: steps.
 *
 * A call leaves its return address in a word of the user stack, its slot. A step
 * says where the slot of the running function is, for one address in that
 * function. The architecture proves a step from the program's instructions.
 */
#ifndef _LINUX_LBR_STACK_STEP_H
#define _LINUX_LBR_STACK_STEP_H

#include <linux/types.h>

enum lbr_step_kind {
	LBR_STEP_SP,		/* the slot is at sp + offset */
	LBR_STEP_FP,		/* it is at fp + offset */
	LBR_STEP_REALIGNED,	/* it is just below the address stored at fp + offset */
	LBR_STEP_REGISTER,	/* the return address is in register number offset */
	LBR_STEP_SIGNAL,	/* the interrupted registers are saved at sp + offset */
	LBR_STEP_OUTERMOST,	/* there is no caller, if the stack's top is at sp + offset */
	LBR_STEP_UNKNOWN,	/* a proof failed */
	LBR_STEP_NO_CALL,	/* no call returns to this address */
};

/**
 * struct lbr_step - how to get from a function to its caller
 * @offset: see enum lbr_step_kind
 * @saved_fp: where the caller's frame pointer is, from the slot. 0 if the function
 *	has left it in its register. With LBR_STEP_REALIGNED it is at fp.
 * @kind: an enum lbr_step_kind
 * @call_length: of the call that returns to this address, if one does
 * @direct: that call has its target in the instruction
 * @rewritable: the code can change with no new mapping, as a JIT compiler's does
 */
struct lbr_step {
	s32	offset;
	s16	saved_fp;
	u8	kind;
	u8	call_length:6,
		direct:1,
		rewritable:1;
} __aligned(8);

/**
 * struct lbr_place - a function's registers
 * @ip: where it goes on
 * @sp: its stack pointer, once any call that it has open has returned
 * @fp: its frame pointer register, whatever it uses that for
 * @in_call: @ip is a return address. Otherwise the function was interrupted there.
 */
struct lbr_place {
	unsigned long	ip;
	unsigned long	sp;
	unsigned long	fp;
	bool		in_call;
};

/**
 * struct lbr_query - a request to prove the step at one place in current
 * @place: the place
 * @top: where the thread's own stack begins
 * @word_size: 4 or 8
 * @may_lock: locks may be tried, so code that is not mapped can come from the page cache
 * @budget: how many more instructions may be decoded
 * @missing: out: code in a file that was needed and is not in memory, or 0
 * @step: out
 * @target: out: where the call that returns to @place went, if it is direct
 */
struct lbr_query {
	struct lbr_place	place;
	unsigned long		top;
	unsigned int		word_size;
	bool			may_lock;
	int			budget;
	unsigned long		missing;
	struct lbr_step		step;
	unsigned long		target;
};

/* For the architecture. None of these sleeps. A read must stay within one page. */
bool lbr_stack_peek(struct lbr_query *query, unsigned long addr, void *buf, size_t size);
bool lbr_stack_peek_file(struct lbr_query *query, unsigned long addr, void *buf, size_t size);
bool lbr_stack_peek_slot(const struct lbr_query *query, unsigned long slot, unsigned long *word);
bool lbr_stack_find_slot(const struct lbr_query *query, struct lbr_step step,
			 unsigned long *slot);
unsigned long lbr_stack_seen_target(unsigned long return_address);
unsigned long lbr_stack_seen_inside(unsigned long slot, unsigned long return_address);

/* From the architecture. @scratch has arch_lbr_stack_scratch_size bytes. */
extern const size_t arch_lbr_stack_scratch_size;
void arch_lbr_stack_prove(struct lbr_query *query, void *scratch);

#endif /* _LINUX_LBR_STACK_STEP_H */
