/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SYMBOLS_CFI_H
#define LBRTOOL_SYMBOLS_CFI_H

#include <elfutils/libdw.h>

#include "stack/unwind.h"

enum cfi_rule_kind {
	CFI_UNDEFINED,
	CFI_SAME,
	CFI_EXPRESSION,
};

/* How to find the caller's value of one register. */
struct cfi_rule {
	enum cfi_rule_kind kind;
	Dwarf_Op *ops;
	size_t nr_ops;
	Dwarf_Op own_ops[3];
};

/* The unwind table's row for one instruction. */
struct cfi_row {
	Dwarf_Frame *frame;
	Dwarf_Op *cfa_ops;
	size_t nr_cfa_ops;
	struct cfi_rule rules[UNWIND_NR_REGS];
	unsigned int return_column;
	bool is_signal_frame;
};

/* Cached. NULL where the file has no CFI. @dso may be NULL. */
const struct cfi_row *dso_cfi_row(struct dso *dso, u64 offset);

#endif /* LBRTOOL_SYMBOLS_CFI_H */
