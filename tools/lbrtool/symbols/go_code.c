// SPDX-License-Identifier: GPL-2.0
/* Makes symbols and rows of call frame information from a Go program's own table. */
#include <dwarf.h>

#include "symbols/cfi.h"
#include "symbols/go_table.h"
#include "symbols/internal.h"
#include "util/alloc.h"

void symtab_add_go(struct dso *dso)
{
	const struct go_table *table = dso_go_table(dso);
	struct go_function function;
	u64 start;

	for (u64 i = 0; table && i < table->nr_functions; i++)
		if (go_function_by_index(table, i, &function) && function.frame_sizes &&
		    dso_vaddr_to_offset(dso, function.entry, &start))
			symtab_add(&dso->symtab, function.name, start, function.size);
}

/* These two start the scheduler afresh on the thread's own stack, and it never returns. */
static bool is_outermost(const struct go_function *function)
{
	return function->flags & GO_IS_OUTERMOST || !strcmp(function->name, "runtime.mcall") ||
	       !strcmp(function->name, "runtime.morestack");
}

/* A call pushes the return address. With a link register, it is at the bottom of a frame. */
static struct cfi_row *make_row(const struct arch *arch, s32 frame_size, bool outermost)
{
	struct cfi_row *row = xcalloc(1, sizeof(*row) + arch->dwarf.count * sizeof(*row->rules));
	unsigned int sp = arch_column_of(arch, REGISTER_SP);
	u64 pushed = arch->link_register ? 0 : sizeof(u64);
	struct cfi_rule *rule;

	*row = (struct cfi_row){
		.nr_cfa_ops = 1, .return_column = arch_return_column(arch),
		.is_outermost = outermost, .nr_rules = arch->dwarf.count,
	};
	/* A Go function saves no register. Dropping from an empty stack makes each one unknown. */
	for (rule = row->rules; rule < row->rules + row->nr_rules; rule++)
		*rule = (struct cfi_rule){ rule->own_ops, 1, { { .atom = DW_OP_drop } } };
	rule = &row->rules[sp];
	rule->nr_ops = 0;
	rule->own_ops[0] = (Dwarf_Op) { DW_OP_bregx, sp, frame_size + pushed, 0 };
	row->cfa_ops = rule->own_ops;
	rule = &row->rules[row->return_column];
	rule->nr_ops = pushed || frame_size;
	rule->own_ops[0] = (Dwarf_Op) { DW_OP_bregx, sp, pushed ? frame_size : 0, 0 };
	return row;
}

bool go_cfi_row(struct dso *dso, u64 offset, const struct cfi_row **row)
{
	struct go_table *table = dso_go_table(dso);
	struct go_function function;
	s32 frame_size;
	u64 vaddr;

	*row = table ? hashmap_get(&table->rows, &offset, sizeof(offset)) : NULL;
	if (*row || !table)
		return *row;
	if (!dso_offset_to_vaddr(dso, offset, &vaddr) || !go_function_at(table, vaddr, &function))
		return false;
	frame_size = go_frame_size(table, &function, vaddr);
	if (is_outermost(&function) ||
	    (frame_size >= 0 && !(function.flags & GO_SWITCHES_STACKS))) {
		struct cfi_row *made = make_row(table->arch, frame_size, is_outermost(&function));

		hashmap_insert(&table->rows, &offset, sizeof(offset))->value = made;
		*row = made;
	}
	return true;
}
