// SPDX-License-Identifier: GPL-2.0
/* Reading user code, an instruction at a time. */

#include <linux/math.h>
#include <linux/minmax.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include <asm/insn.h>
#include <asm/page_types.h>

#include "steps.h"

#define BREAKPOINT	0xcc
#define MAX_CALL_SIZE	7	/* without prefixes */

/* What a uprobe makes of a long no-op: "lea -128(%rsp), %rsp; call", and the callee pops that. */
#define PROBE_CALL	"\x48\x8d\x64\x24\x80\xe8"
#define PROBE_CALL_SIZE	10

/* Returns @size bytes of code, which stay valid until the next call, or NULL. */
const u8 *lbr_code_at(struct lbr_prover *prover, unsigned long addr, unsigned int size)
{
	unsigned long start = addr - prover->window_ip;
	unsigned int first;

	if (start < prover->window_size && size <= prover->window_size - start)
		return prover->window + start;

	/* Branches often go a little way back. The next page may not be there, nor be needed. */
	start = size > LBR_CODE_WINDOW / 2 ? addr : round_down(addr, LBR_CODE_WINDOW / 2);
	first = min_t(unsigned long, LBR_CODE_WINDOW, PAGE_SIZE - start % PAGE_SIZE);
	prover->window_ip = start;
	prover->window_size = 0;
	if (!lbr_stack_peek(prover->query, start, prover->window, first))
		return NULL;

	if (addr - start + size > first) {
		if (!lbr_stack_peek(prover->query, start + first, prover->window + first,
				    LBR_CODE_WINDOW - first))
			return NULL;
		first = LBR_CODE_WINDOW;
	}

	prover->window_size = first;
	return prover->window + (addr - start);
}

bool lbr_read_pointer(struct lbr_prover *prover, unsigned long addr, unsigned long *pointer)
{
	unsigned int size = prover->query->word_size;

	*pointer = 0;
	return !(addr % size) && lbr_stack_peek(prover->query, addr, pointer, size);
}

static __always_inline bool is_like_probe_call(const u8 *code, unsigned int size)
{
	return size >= PROBE_CALL_SIZE && !memcmp(code, PROBE_CALL, strlen(PROBE_CALL));
}

static noinline bool decode_slowly(struct lbr_prover *prover, unsigned long ip, struct lbr_op *op)
{
	unsigned int in_page = min_t(unsigned long, MAX_INSN_SIZE, PAGE_SIZE - ip % PAGE_SIZE);
	const u8 *code = lbr_code_at(prover, ip, in_page);
	bool is_64 = prover->query->word_size == 8;
	u8 original[MAX_INSN_SIZE];

	if (!code)
		return false;

	/* A debugger's or a uprobe's breakpoint hides an instruction that the file still has. */
	if (code[0] == BREAKPOINT && lbr_stack_peek_file(prover->query, ip, original, in_page))
		code = original;

	/* So does a uprobe's call. Without the file, nothing says where it leaves sp. */
	if (is_64 && is_like_probe_call(code, in_page)) {
		if (!prover->query->may_lock)
			prover->query->missing = ip;
		if (!lbr_stack_peek_file(prover->query, ip, original, in_page))
			return false;
		code = original;
	}

	if (lbr_classify(op, code, in_page, ip, is_64))
		return true;

	code = in_page < MAX_INSN_SIZE ? lbr_code_at(prover, ip, MAX_INSN_SIZE) : NULL;
	return code && lbr_classify(op, code, MAX_INSN_SIZE, ip, is_64);
}

/* Fails if the code cannot be read or decoded, or the budget is spent. */
bool lbr_decode(struct lbr_prover *prover, unsigned long ip, struct lbr_op *op)
{
	unsigned long start = ip - prover->window_ip;
	struct lbr_query *query = prover->query;

	if (query->budget <= 0)
		return false;

	query->budget--;
	if (start >= prover->window_size || prover->window_size - start < MAX_INSN_SIZE ||
	    prover->window[start] == BREAKPOINT ||
	    is_like_probe_call(prover->window + start, MAX_INSN_SIZE))
		return decode_slowly(prover, ip, op);

	return lbr_classify(op, prover->window + start, MAX_INSN_SIZE, ip, query->word_size == 8);
}

static bool is_call_of_length(struct lbr_prover *prover, unsigned long addr, unsigned int length,
			      struct lbr_op *op)
{
	const u8 *code = lbr_code_at(prover, addr - length, 1);

	return code && (*code == 0xe8 || *code == 0xff || *code == BREAKPOINT) &&
	       lbr_decode(prover, addr - length, op) && op->length == length &&
	       (op->kind == OP_CALL || op->kind == OP_CALL_INDIRECT);
}

/*
 * Finds the call that ends at @addr. Its length leaves out any prefix, which cannot
 * be told from the end of the instruction before.
 */
bool lbr_decode_call_before(struct lbr_prover *prover, unsigned long addr, struct lbr_op *op)
{
	unsigned int in_page = min_t(unsigned long, (addr - 1) % PAGE_SIZE + 1, MAX_CALL_SIZE);

	/* One read serves all the tries. The page before may not be there, nor be needed. */
	if (addr <= PAGE_SIZE || !lbr_code_at(prover, addr - in_page, in_page))
		return false;

	/* An indirect call and the bytes before it can spell a direct one that goes far off. */
	if (is_call_of_length(prover, addr, 5, op) && op->kind == OP_CALL &&
	    op->target - addr + SZ_128M < SZ_256M)
		return true;

	for (unsigned int length = 2; length <= MAX_CALL_SIZE; length++) {
		if (is_call_of_length(prover, addr, length, op))
			return true;
	}

	return false;
}

/* Does a uprobe's trampoline return to @addr? Then sp is not where the code there expects it. */
bool lbr_follows_probe_call(struct lbr_prover *prover, unsigned long addr)
{
	unsigned long start = addr - PROBE_CALL_SIZE;
	const u8 *code;
	struct lbr_op op;

	/* Such a call never crosses a page boundary. */
	if (start / PAGE_SIZE != (addr - 1) / PAGE_SIZE)
		return false;

	code = lbr_code_at(prover, start, PROBE_CALL_SIZE);
	return code && is_like_probe_call(code, PROBE_CALL_SIZE) &&
	       (!lbr_decode(prover, start, &op) || op.length == PROBE_CALL_SIZE);
}

/* 32-bit code learns its own address from "mov (%esp), %reg; ret", with sp at any alignment. */
bool lbr_is_pc_thunk(struct lbr_prover *prover, const struct lbr_op *op)
{
	const u8 *code;

	if (prover->query->word_size != 4 || op->kind != OP_CALL)
		return false;

	code = lbr_code_at(prover, op->target, 4);
	return code && code[0] == 0x8b && code[2] == 0x24 && code[3] == 0xc3;
}
