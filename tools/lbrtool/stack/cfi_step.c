// SPDX-License-Identifier: GPL-2.0
/* Evaluates a row of CFI. libdw's own unwinder cannot start with registers unknown. */
#include <dwarf.h>

#include "stack/cursor.h"
#include "symbols/cfi.h"

#define MAX_OPERANDS	16
#define CALLEE_SAVED	(BIT(UNWIND_BX) | BIT(UNWIND_BP) | BIT(UNWIND_R12) | BIT(UNWIND_R13) | \
			 BIT(UNWIND_R14) | BIT(UNWIND_R15))
#define CALLEE_SAVED_32	(BIT(UNWIND_BX) | BIT(UNWIND_BP) | BIT(UNWIND_SI) | BIT(UNWIND_DI))

struct machine {
	const struct cursor *cursor;
	u64 cfa;
	u64 stack[MAX_OPERANDS];
	size_t depth;
	bool is_value;		/* the result, not its address */
};

/* Our place for a DWARF column, or UNWIND_NR_REGS. */
static enum unwind_reg reg_of_column(const struct cursor *cursor, u64 column)
{
	static const enum unwind_reg i386_regs[] = {
		UNWIND_AX, UNWIND_CX, UNWIND_DX, UNWIND_BX, UNWIND_SP, UNWIND_BP, UNWIND_SI,
		UNWIND_DI, UNWIND_IP,
	};

	if (cursor->word == sizeof(u32))
		return column < ARRAY_SIZE(i386_regs) ? i386_regs[column] : UNWIND_NR_REGS;
	return min_u64(column, UNWIND_NR_REGS);
}

static bool push(struct machine *machine, u64 value)
{
	if (machine->depth == MAX_OPERANDS)
		return false;
	machine->stack[machine->depth++] = value;
	return true;
}

static bool push_register(struct machine *machine, u64 column, u64 addend)
{
	const struct unwind_regs *regs = &machine->cursor->regs;
	enum unwind_reg reg = reg_of_column(machine->cursor, column);

	return reg < UNWIND_NR_REGS && (regs->known & BIT(reg)) &&
	       push(machine, regs->value[reg] + addend);
}

static bool binary_operation(struct machine *machine, u8 atom)
{
	u64 left, right;

	if (machine->depth < 2)
		return false;
	right = machine->stack[--machine->depth];
	left = machine->stack[--machine->depth];
	switch (atom) {
	case DW_OP_plus:
		return push(machine, left + right);
	case DW_OP_minus:
		return push(machine, left - right);
	case DW_OP_mul:
		return push(machine, left * right);
	case DW_OP_and:
		return push(machine, left & right);
	case DW_OP_shl:
		return push(machine, right < 64 ? left << right : 0);
	case DW_OP_ge:
		return push(machine, (s64)left >= (s64)right);
	default:
		return false;
	}
}

/* The operations that compilers, linkers and C libraries put in CFI. */
static bool execute(struct machine *machine, const Dwarf_Op *op)
{
	u64 *top = &machine->stack[machine->depth ? machine->depth - 1 : 0];

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_regx:
		machine->is_value = true;
		return push_register(machine, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(machine, machine->cfa);
	case DW_OP_stack_value:
		machine->is_value = true;
		return true;
	case DW_OP_plus_uconst:
		*top += op->number;
		return machine->depth;
	case DW_OP_deref:
		return machine->depth && cursor_read_word(machine->cursor, *top, top);
	case DW_OP_drop:
		return machine->depth && machine->depth--;
	default:
		return binary_operation(machine, op->atom);
	}
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t nr_ops, u64 *result)
{
	for (size_t i = 0; i < nr_ops; i++)
		if (!execute(machine, &ops[i]))
			return false;
	if (!machine->depth)
		return false;
	*result = machine->stack[machine->depth - 1];
	return machine->is_value || cursor_read_word(machine->cursor, *result, result);
}

bool cfi_apply(const struct cursor *cursor, const struct cfi_row *row, struct unwind_regs *caller)
{
	struct machine machine = { .cursor = cursor, .is_value = true };
	u64 cfa, value;

	if (!evaluate(&machine, row->cfa_ops, row->nr_cfa_ops, &cfa))
		return false;
	/* Not by CFI_SAME: libdw's defaults for x86-64 have rax where rbx belongs. */
	*caller = cursor->regs;
	caller->known &= cursor->word == sizeof(u32) ? CALLEE_SAVED_32 : CALLEE_SAVED;
	unwind_set_reg(caller, UNWIND_SP, cfa);

	for (unsigned int column = 0; column < UNWIND_NR_REGS; column++) {
		enum unwind_reg reg = column == row->return_column ? UNWIND_IP :
								     reg_of_column(cursor, column);
		const struct cfi_rule *rule = &row->rules[column];

		if (rule->kind != CFI_EXPRESSION || reg == UNWIND_NR_REGS)
			continue;
		machine = (struct machine){ .cursor = cursor, .cfa = cfa };
		caller->known &= ~BIT(reg);
		if (evaluate(&machine, rule->ops, rule->nr_ops, &value))
			unwind_set_reg(caller, reg, value);
	}
	return (caller->known & BIT(UNWIND_IP)) && (caller->known & BIT(UNWIND_SP));
}

bool cfi_uses_frame_pointer(const struct cursor *cursor, const struct cfi_row *row, s64 *offset)
{
	if (row->nr_cfa_ops != 1 || row->cfa_ops->atom != DW_OP_bregx ||
	    reg_of_column(cursor, row->cfa_ops->number) != UNWIND_BP)
		return false;
	*offset = (s64)row->cfa_ops->number2;
	return true;
}
