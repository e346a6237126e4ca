/* SPDX-License-Identifier: GPL-2.0 */
/* Proving steps from x86 user code. Documentation/lbr-stack/stacks.rst has the method. */
#ifndef _ARCH_X86_EVENTS_LBR_STACK_STEPS_H
#define _ARCH_X86_EVENTS_LBR_STACK_STEPS_H

#include <linux/lbr_stack_step.h>
#include <linux/sizes.h>

/* As instructions number them. */
enum { X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI, X86_R11 = 11, NO_REG = 16 };

/* What an instruction does to the flow of control, or to sp or bp. */
enum lbr_op_kind {
	OP_OTHER,
	OP_PADDING,
	OP_PUSH,		/* reg, or the word at base + value, or something else */
	OP_POP,			/* reg */
	OP_ADDRESS,		/* reg = base + value */
	OP_LOAD,		/* reg = the word at base + value */
	OP_STORE,		/* the word at base + value = reg */
	OP_LEAVE,
	OP_PROBE_TEST,		/* cmp %r11, %rsp */
	OP_SPOIL_SP,		/* sp gets a value that we cannot know */
	OP_CALL,		/* of target */
	OP_CALL_INDIRECT,
	OP_BRANCH,		/* to target, or not */
	OP_JUMP,		/* to target */
	OP_JUMP_SLOT,		/* to the address stored at target, as in a PLT */
	OP_JUMP_INDIRECT,
	OP_RETURN,
	OP_STOP,		/* execution does not go on */
};

struct lbr_op {
	u8		kind;
	u8		length;
	u8		reg;
	u8		base;
	s32		value;
	unsigned long	target;
};

/* An address, or a register's value, in terms of the registers where a search began. */
enum lbr_origin {
	FROM_SP,		/* sp + offset */
	FROM_BP,		/* bp + offset */
	STORED_FROM_SP,		/* the word at sp + offset */
	STORED_FROM_BP,		/* the word at bp + offset */
	FROM_NOWHERE,
};

struct lbr_value {
	s32	origin:4,
		offset:28;
};

/**
 * struct lbr_frame_state - what the instructions on one path have done
 * @sp: the stack pointer
 * @bp: the frame pointer register, as far as we follow it
 * @bp_home: where bp was saved, or FROM_NOWHERE
 * @bp_saved: what was saved there
 * @call_sp: sp at the last call that the path passed, or FROM_NOWHERE
 * @probe_end: r11, where a loop that touches each page of a large frame will stop
 * @realign_reg: holds sp as it was before the function realigned it, or NO_REG
 * @realigned: it has, and FROM_SP now counts from a copy of its return address
 * @realign_home: where @realign_reg was saved, from that copy; 0 until then
 */
struct lbr_frame_state {
	struct lbr_value	sp;
	struct lbr_value	bp;
	struct lbr_value	bp_home;
	struct lbr_value	bp_saved;
	struct lbr_value	call_sp;
	struct lbr_value	probe_end;
	u8			realign_reg;
	bool			realigned;
	s16			realign_home;
};

/**
 * struct lbr_block - an address where a search has been, or has yet to go
 * @ip: the address
 * @entry: of the function, in a search from an entry
 * @state: on the first path that came here
 * @done: the search has been here
 * @swept: no branch is known to lead here
 * @may_be_next: another function may begin here
 * @doubt: how many calls the path has passed in cold code, where most never return
 */
struct lbr_block {
	unsigned long		ip;
	unsigned long		entry;
	struct lbr_frame_state	state;
	u8			done:1,
				swept:1,
				may_be_next:1;
	u8			doubt;
};

#define LBR_MAX_FUNCTION	SZ_128K
#define LBR_MAX_BLOCKS		768
#define LBR_CODE_WINDOW		1024

/**
 * struct lbr_prover - the working memory of one proof
 * @query: the request
 * @window_ip: the address of @window
 * @window_size: how much of @window is valid
 * @window: a copy of user code
 * @way_out: the return that the search for one found, or else the place
 * @nr_onward: @blocks up to here are those of the search for a return
 * @nr_blocks: the others are those of the search from an entry
 * @blocks: see above
 */
struct lbr_prover {
	struct lbr_query	*query;
	unsigned long		window_ip;
	unsigned int		window_size;
	u8			window[LBR_CODE_WINDOW];
	unsigned long		way_out;
	unsigned int		nr_onward;
	unsigned int		nr_blocks;
	struct lbr_block	blocks[LBR_MAX_BLOCKS];
};

/* The ABI aligns sp to 16 bytes at a call, so a frame and its slot are a multiple of that. */
static inline bool lbr_is_frame_size(int bytes, int word)
{
	return bytes >= 0 && !((bytes + word) % 16);
}

/* classify.c */
bool lbr_classify(struct lbr_op *op, const u8 *code, unsigned int size, unsigned long ip,
		  bool is_64);

/* decode.c */
const u8 *lbr_code_at(struct lbr_prover *prover, unsigned long addr, unsigned int size);
bool lbr_decode(struct lbr_prover *prover, unsigned long ip, struct lbr_op *op);
bool lbr_decode_call_before(struct lbr_prover *prover, unsigned long addr, struct lbr_op *op);
bool lbr_follows_probe_call(struct lbr_prover *prover, unsigned long addr);
bool lbr_read_pointer(struct lbr_prover *prover, unsigned long addr, unsigned long *pointer);
bool lbr_is_pc_thunk(struct lbr_prover *prover, const struct lbr_op *op);

/* entry.c */
bool lbr_is_prologue_op(const struct lbr_op *op);
unsigned long lbr_entry_before(struct lbr_prover *prover, unsigned long ip, unsigned long limit,
			       unsigned int alignment);

/* special.c */
bool lbr_is_restorer(struct lbr_prover *prover, unsigned long ip);
bool lbr_is_signal_return(struct lbr_prover *prover, struct lbr_step *step);
bool lbr_is_vfork_return(struct lbr_prover *prover, struct lbr_step *step);

/* frame.c */
void lbr_frame_start(struct lbr_frame_state *state);
void lbr_frame_apply(struct lbr_frame_state *state, const struct lbr_op *op, int word);
bool lbr_has_frame_pointer(const struct lbr_frame_state *state, int word);
bool lbr_step_at_return(const struct lbr_frame_state *state, struct lbr_step *step);
bool lbr_step_from_entry(const struct lbr_frame_state *entered,
			 const struct lbr_frame_state *onward, int word, struct lbr_step *step);

/* search.c */
enum lbr_reach {
	NOT_REACHED,
	MAY_REACH,	/* some path could not be followed */
	FITS,		/* the search is not conclusive, but bears out the return that was found */
	REACHED,
};

/**
 * struct lbr_entry_search - does the function at @entry, or one that it jumps to, hold the place?
 * @entry: where to start
 * @slot: where the step must lead, or 0 for anywhere
 * @guessed: @entry may be no entry, so follow only sure paths, and look for a contradiction
 * @direct: the path must come to the place itself, and not only meet the onward search
 * @step: out: the place's step, if it was REACHED
 * @doubt: out: that of the path to it
 */
struct lbr_entry_search {
	unsigned long	entry;
	unsigned long	slot;
	bool		guessed;
	bool		direct;
	struct lbr_step	step;
	unsigned int	doubt;
};

bool lbr_is_indirect_thunk(struct lbr_prover *prover, unsigned long ip);
void lbr_start_onward(struct lbr_prover *prover);
bool lbr_search_return(struct lbr_prover *prover, struct lbr_step *step, bool *in_doubt);
enum lbr_reach lbr_search_from_entry(struct lbr_prover *prover, struct lbr_entry_search *search);

#endif /* _ARCH_X86_EVENTS_LBR_STACK_STEPS_H */
