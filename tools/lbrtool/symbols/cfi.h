/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SYMBOLS_CFI_H
#define LBRTOOL_SYMBOLS_CFI_H

#include <elfutils/libdw.h>

#include "symbols/dso.h"

/* How to find the caller's value of one register. Without operations, there is no way. */
struct cfi_rule {
	Dwarf_Op *ops;
	size_t nr_ops;
	Dwarf_Op own_ops[3];
};

/* The unwind table's row for one instruction. */
struct cfi_row {
	Dwarf_Frame *frame;
	Dwarf_Op *cfa_ops;
	size_t nr_cfa_ops;
	unsigned int return_column;
	bool is_signal_frame;
	bool is_outermost;	/* the return address is undefined: there is no caller */
	size_t nr_rules;
	struct cfi_rule rules[];	/* by DWARF column */
};

/* Cached. NULL where the file has no CFI. @dso may be NULL. */
const struct cfi_row *dso_cfi_row(struct dso *dso, u64 offset);

#endif /* LBRTOOL_SYMBOLS_CFI_H */
