// SPDX-License-Identifier: GPL-2.0
/* Guessing where a function begins, when no call says so. */

#include <linux/bits.h>
#include <linux/math.h>
#include <linux/minmax.h>

#include <asm/page_types.h>

#include "steps.h"

#define CALLEE_SAVED	(BIT(X86_BX) | BIT(X86_BP) | GENMASK(15, 12))
#define LOOK_BACK	8
#define MIN_PADDED_ALIGNMENT	4

/* In instructions. */
#define MAX_BEFORE_PROLOGUE	24
#define MAX_PROLOGUE		48

/* Is this how a function begins, more often than not? */
bool lbr_is_prologue_op(const struct lbr_op *op)
{
	return op->kind == OP_PUSH && op->reg != NO_REG && BIT(op->reg) & CALLEE_SAVED;
}

/* The long forms of nop end in zeros. Those of 32-bit code are lea instructions. */
static bool ends_long_nop(const u8 *end, int word)
{
	for (int back = 3; back <= LOOK_BACK && !end[-1]; back++) {
		if (end[-back] == 0x0f ? end[1 - back] == 0x1f : word == 4 && end[-back] == 0x8d)
			return true;
	}

	return false;
}

/* Do the bytes before @ip look like the last instruction of a function, or like padding? */
static bool ends_function(const u8 *end, unsigned long ip, int word)
{
	if (!(ip % MIN_PADDED_ALIGNMENT) && (end[-1] == 0x90 || ends_long_nop(end, word)))
		return true;

	return end[-1] == 0xc3 || end[-1] == 0xcc || end[-1] == 0xf4 ||	/* ret, int3, hlt */
	       (end[-2] == 0x0f && end[-1] == 0x0b) ||			/* ud2 */
	       end[-5] == 0xe8 || end[-5] == 0xe9 || end[-2] == 0xeb ||	/* call, jmp */
	       (end[-2] == 0xff && (end[-1] & 0xf8) == 0xe0) ||		/* jmp *%reg */
	       (end[-6] == 0xff && (end[-5] == 0x25 || end[-5] == 0x15));	/* through a slot */
}

/*
 * Does the code at @ip build a frame? Arguments are pushed in the same way, but they
 * leave sp aligned, whereas a frame makes up for the return address.
 */
static bool builds_frame(struct lbr_prover *prover, unsigned long ip)
{
	int word = prover->query->word_size, idle = 0;
	struct lbr_frame_state state;
	struct lbr_op op;

	lbr_frame_start(&state);
	for (int i = 0; i < MAX_PROLOGUE && lbr_decode(prover, ip, &op); i++, ip += op.length) {
		if (op.kind == OP_POP || op.kind == OP_LEAVE || (!i && op.kind == OP_PADDING))
			return false;
		if (op.kind >= OP_CALL && (state.sp.offset || op.kind != OP_BRANCH) &&
		    !lbr_is_pc_thunk(prover, &op))
			break;

		lbr_frame_apply(&state, &op, word);
		if (lbr_has_frame_pointer(&state, word))
			return true;
		if (state.sp.offset > 0 || (!state.sp.offset && ++idle > MAX_BEFORE_PROLOGUE))
			return false;
	}

	return state.sp.origin == FROM_SP && lbr_is_frame_size(-state.sp.offset, word);
}

/* The nearest multiple of @alignment in [@limit, @ip) where a function may begin, or 0. */
unsigned long lbr_entry_before(struct lbr_prover *prover, unsigned long ip, unsigned long limit,
			       unsigned int alignment)
{
	while ((ip = round_down(ip - 1, alignment)) >= limit && prover->query->budget > 0) {
		unsigned long start = ip - LOOK_BACK;
		const u8 *code;

		/* The window fills upward, so place it for the bytes that come next. */
		if (start < prover->window_ip || ip > prover->window_ip + prover->window_size) {
			unsigned long low = max(ip - LBR_CODE_WINDOW, start & PAGE_MASK);

			prover->query->budget -= max(1U, LBR_CODE_WINDOW / 16 / alignment);
			if (!lbr_code_at(prover, low, ip - low))
				return 0;
		}

		code = lbr_code_at(prover, start, LOOK_BACK);
		if (code && ends_function(code + LOOK_BACK, ip, prover->query->word_size) &&
		    builds_frame(prover, ip))
			return ip;
	}

	return 0;
}
