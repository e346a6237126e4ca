/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_STACK_UNWIND_H
#define LBRTOOL_STACK_UNWIND_H

#include "symbols/space.h"

#define UNWIND_MAX_FRAMES 4096

/* DWARF's numbers for x86-64. A 32-bit task's registers go in the same places. */
enum unwind_reg {
	UNWIND_AX, UNWIND_DX, UNWIND_CX, UNWIND_BX, UNWIND_SI, UNWIND_DI, UNWIND_BP, UNWIND_SP,
	UNWIND_R8, UNWIND_R9, UNWIND_R10, UNWIND_R11, UNWIND_R12, UNWIND_R13, UNWIND_R14,
	UNWIND_R15, UNWIND_IP, UNWIND_NR_REGS
};

struct unwind_regs {
	u64 value[UNWIND_NR_REGS];
	u32 known;		/* a bit for each; at least sp and ip */
};

static inline void unwind_set_reg(struct unwind_regs *regs, enum unwind_reg reg, u64 value)
{
	regs->value[reg] = value;
	regs->known |= BIT(reg);
}

/* A thread that stands still: a live one, a copy of its stack, or a core dump. */
struct unwind_target {
	const struct address_space *space;
	struct unwind_regs regs;
	/* False unless all @size bytes could be read. */
	bool (*read)(void *context, u64 address, void *data, size_t size);
	void *context;
};

/*
 * Appends the target's frames to the record, by CFI. It never guesses: where
 * the next frame is not certain it stops, and sets LBR_STACK_FLAG_TRUNCATED.
 * Returns true if it stopped where knowing more registers might have helped.
 */
bool unwind_stack(const struct unwind_target *target, struct record *record);

/*
 * Checks a record of the hardware's frames, the ip first, against the target's
 * stack. Drops the dead frames, and sets RECORD_FLAG_UNVERIFIED if unsure. With
 * @join, adds the frames that only unwinding finds.
 */
void verify_stack(const struct unwind_target *target, struct record *record, bool join);

#endif /* LBRTOOL_STACK_UNWIND_H */
