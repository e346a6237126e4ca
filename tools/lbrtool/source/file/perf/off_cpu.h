/* SPDX-License-Identifier: GPL-2.0 */
/* The samples of perf record --off-cpu. Each is a block, or the total of one thread's stack. */
#ifndef LBRTOOL_SOURCE_FILE_PERF_OFF_CPU_H
#define LBRTOOL_SOURCE_FILE_PERF_OFF_CPU_H

#include "perfdata/perfdata.h"

bool is_off_cpu_event(const struct perfdata_event *event);
/*
 * Fills @block, whose stack is put in *@stack, which may be NULL. A total has no count and
 * no time, so it becomes one block with BLOCK_ESTIMATED. False if the sample is damaged.
 */
bool off_cpu_get_block(struct perfdata *perf, const struct perfdata_sample *sample,
		       struct block *block, struct packed_stack **stack);

#endif /* LBRTOOL_SOURCE_FILE_PERF_OFF_CPU_H */
