/* SPDX-License-Identifier: GPL-2.0 */
/* From the address of a global variable to its name. */
#ifndef LBRTOOL_SYMBOLS_VARIABLES_H
#define LBRTOOL_SYMBOLS_VARIABLES_H

#include "model/space.h"

/* "lock" or "table+40", for the caller to free; NULL if no symbol of a file covers @address. */
char *variable_name(const struct address_space *space, u64 address);
/* Drops what was read of each file. Call it before dso_free_all(). */
void variables_forget(void);

#endif /* LBRTOOL_SYMBOLS_VARIABLES_H */
