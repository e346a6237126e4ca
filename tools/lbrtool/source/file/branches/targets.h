/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_FILE_BRANCHES_TARGETS_H
#define LBRTOOL_SOURCE_FILE_BRANCHES_TARGETS_H

#include "model/record.h"

/*
 * Without perf record -d, a BTS sample says only where its branch came from.
 * Fills in the targets: a direct branch has its own in the code, and any other
 * went to the straight run of code that ends in the next one. Drops a branch
 * for which neither is known. Returns how many targets are estimates.
 */
size_t targets_infer(struct record *record);

#endif /* LBRTOOL_SOURCE_FILE_BRANCHES_TARGETS_H */
