/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_STACK_FINISH_H
#define LBRTOOL_STACK_FINISH_H

#include "stack/unwind.h"

/*
 * Makes the kernel's record of a dead or stopped thread ready for a view: finds
 * its files, and works out or checks its open calls. Of @target's registers,
 * the record supplies ip and sp.
 */
void history_finish_record(struct record *record, struct unwind_target *target);

#endif /* LBRTOOL_STACK_FINISH_H */
