// SPDX-License-Identifier: GPL-2.0
/* Evaluates a row of CFI. libdw's own unwinder cannot start with registers unknown. */
#include <dwarf.h>

#include "stack/cursor.h"
#include "symbols/cfi.h"

#define MAX_OPERANDS	16

struct evaluator {
	const struct cursor *cursor;
	u64 cfa;
	u64 stack[MAX_OPERANDS];
	size_t depth;
	bool is_value;		/* the result, not its address */
};

static unsigned int reg_of_column(const struct cursor *cursor, u64 column)
{
	const struct register_map *dwarf = &cursor->arch->dwarf;

	return column < dwarf->count ? dwarf->registers[column] : NO_REGISTER;
}

static bool push(struct evaluator *state, u64 value)
{
	if (state->depth == MAX_OPERANDS)
		return false;
	state->stack[state->depth++] = value;
	return true;
}

static bool push_register(struct evaluator *state, u64 column, u64 addend)
{
	const struct registers *regs = &state->cursor->regs;
	unsigned int reg = reg_of_column(state->cursor, column);

	return reg < NO_REGISTER && (regs->known & BIT(reg)) &&
	       push(state, regs->value[reg] + addend);
}

static bool binary_operation(struct evaluator *state, u8 atom)
{
	u64 left, right;

	if (state->depth < 2)
		return false;
	right = state->stack[--state->depth];
	left = state->stack[--state->depth];
	switch (atom) {
	case DW_OP_plus:
		return push(state, left + right);
	case DW_OP_minus:
		return push(state, left - right);
	case DW_OP_mul:
		return push(state, left * right);
	case DW_OP_and:
		return push(state, left & right);
	case DW_OP_shl:
		return push(state, right < 64 ? left << right : 0);
	case DW_OP_ge:
		return push(state, (s64)left >= (s64)right);
	default:
		return false;
	}
}

/* The operations that compilers, linkers and C libraries put in CFI. */
static bool execute(struct evaluator *state, const Dwarf_Op *op)
{
	u64 *top = &state->stack[state->depth ? state->depth - 1 : 0];

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(state, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(state, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(state, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(state, op->number, op->number2);
	case DW_OP_regx:
		state->is_value = true;
		return push_register(state, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(state, state->cfa);
	case DW_OP_stack_value:
		state->is_value = true;
		return true;
	case DW_OP_plus_uconst:
		*top += op->number;
		return state->depth;
	case DW_OP_deref:
		return state->depth && cursor_read_word(state->cursor, *top, top);
	case DW_OP_drop:
		return state->depth && state->depth--;
	default:
		return binary_operation(state, op->atom);
	}
}

static bool evaluate(struct evaluator *state, const Dwarf_Op *ops, size_t nr_ops, u64 *result)
{
	for (size_t i = 0; i < nr_ops; i++)
		if (!execute(state, &ops[i]))
			return false;
	if (!state->depth)
		return false;
	*result = state->stack[state->depth - 1];
	return state->is_value || cursor_read_word(state->cursor, *result, result);
}

bool cfi_apply(const struct cursor *cursor, const struct cfi_row *row, struct registers *caller)
{
	struct evaluator state = { .cursor = cursor, .is_value = true };
	u64 cfa, value;

	if (!evaluate(&state, row->cfa_ops, row->nr_cfa_ops, &cfa))
		return false;
	/* libdw's default rules for x86-64 keep rax in place of rbx, so they are not used. */
	*caller = cursor->regs;
	caller->known &= cursor->arch->callee_saved;
	registers_set(caller, REGISTER_SP, cfa);

	for (unsigned int column = 0; column < row->nr_rules; column++) {
		unsigned int reg = column == row->return_column ? REGISTER_IP :
								     reg_of_column(cursor, column);
		const struct cfi_rule *rule = &row->rules[column];

		state = (struct evaluator){ .cursor = cursor, .cfa = cfa };
		/* A function that has not saved its link register still has it. */
		if (reg == REGISTER_IP && !rule->nr_ops && cursor->arch->link_register &&
		    push_register(&state, column, 0))
			registers_set(caller, reg, state.stack[0]);
		if (!rule->nr_ops || reg == NO_REGISTER)
			continue;
		caller->known &= ~BIT(reg);
		if (evaluate(&state, rule->ops, rule->nr_ops, &value))
			registers_set(caller, reg, value);
	}
	caller->value[REGISTER_IP] &= ~cursor->arch->return_signature;
	return (caller->known & BIT(REGISTER_IP)) && (caller->known & BIT(REGISTER_SP));
}

bool cfi_uses_frame_pointer(const struct cursor *cursor, const struct cfi_row *row, s64 *offset)
{
	if (row->nr_cfa_ops != 1 || row->cfa_ops->atom != DW_OP_bregx ||
	    reg_of_column(cursor, row->cfa_ops->number) != REGISTER_FP)
		return false;
	*offset = (s64)row->cfa_ops->number2;
	return true;
}
