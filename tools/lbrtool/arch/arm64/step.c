// SPDX-License-Identifier: GPL-2.0
/* What one arm64 instruction does to sp and to x29, the frame pointer. */
#include "arch/arm64/arm64.h"

#define FP	29
#define SP	31
#define NOP	0xd503201f

static bool is(u32 word, u32 mask, u32 value)
{
	return (word & mask) == value;
}

static void set_depth(struct frame_layout *state, u32 reg, s64 depth)
{
	if (reg == SP)
		state->sp_depth = depth;
	if (reg == FP)
		layout_set_fp(state, depth);
}

static void move(struct frame_layout *state, u32 to, u32 from, s64 added)
{
	s64 depth = from == SP ? state->sp_depth : from == FP ? state->fp_depth : LAYOUT_UNKNOWN;

	set_depth(state, to, layout_deepen(depth, -added));
}

/* As a destination, 31 is the zero register here. */
static void overwrite(struct frame_layout *state, u32 reg)
{
	if (reg == FP)
		layout_set_fp(state, LAYOUT_UNKNOWN);
}

static void apply_load_or_store(struct frame_layout *state, u32 word)
{
	bool is_vector = word & BIT(26), is_pair = is(word, 0x3a000000, 0x28000000);
	u32 base = a64_field(word, 5, 5), size = a64_field(word, 30, 2);
	bool is_store = is_pair ? !(word & BIT(22)) : is(word, 0x3ac00000, 0x38000000) &&
						      (word & BIT(24) || !(word & BIT(21)));

	/* The forms that write the address back to their base. */
	if (is_pair && word & BIT(23))
		move(state, base, base,
		     a64_signed(word, 15, 7) * (4 << (is_vector ? size : size / 2)));
	else if (is(word, 0x3b200400, 0x38000400))
		move(state, base, base, a64_signed(word, 12, 9));
	else if (is(word, 0xbe800000, 0x0c800000) || is(word, 0xff200400, 0xd9200400))
		set_depth(state, base, LAYOUT_UNKNOWN);		/* of vector lists, and of tags */

	if (!is_store && !is_vector)
		overwrite(state, a64_field(word, 0, 5));
	if (!is_store && !is_vector && is_pair)
		overwrite(state, a64_field(word, 10, 5));
}

static bool may_write_sp(u32 word)
{
	return is(word, 0x3f000000, 0x11000000) ||	/* add, addg */
	       is(word, 0x3fe00000, 0x0b200000) ||	/* add of an extended register */
	       (is(word, 0x1f800000, 0x12000000) && a64_field(word, 29, 2) != 3) ||	/* and */
	       is(word, 0xffa0f000, 0x04205000);	/* addvl */
}

static void apply(struct frame_layout *state, u32 word)
{
	s64 immediate = (s64)a64_field(word, 10, 12) << (word & BIT(22) ? 12 : 0);
	u32 to = a64_field(word, 0, 5), from = a64_field(word, 5, 5);

	if (is(word, 0xbf800000, 0x91000000))
		move(state, to, from, word & BIT(30) ? -immediate : immediate);
	else if (is(word, 0x0a000000, 0x08000000))
		apply_load_or_store(state, word);
	else if (to == FP || may_write_sp(word))
		set_depth(state, to, LAYOUT_UNKNOWN);
}

struct code_step a64_step(const struct code *code, u64 offset, struct frame_layout *state)
{
	u32 word = a64_fetch(code, offset);
	struct code_step step = { .insn.length = A64_LENGTH, .is_padding = word == NOP };

	if (offset % A64_LENGTH || offset >= code->size)
		return (struct code_step){ };
	/* udf and brk */
	step.stops = !(word >> 16) || is(word, 0xffe0001f, 0xd4200000);
	if (!a64_decode_branch(code, offset, &step.insn))
		apply(state, word);
	return step;
}
