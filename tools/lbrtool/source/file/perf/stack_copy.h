/* SPDX-License-Identifier: GPL-2.0 */
/* Unwinds the copies of stacks that perf record --call-graph dwarf puts in its samples. */
#ifndef LBRTOOL_SOURCE_FILE_PERF_STACK_COPY_H
#define LBRTOOL_SOURCE_FILE_PERF_STACK_COPY_H

#include "perfdata/perfdata.h"

static inline bool has_stack_copies(const struct perfdata_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_STACK_USER;
}

/*
 * The user frames of a sample of such an event, for the caller to free; or NULL. Sets
 * @was_too_short if the stack goes on past the most that perf was told to copy.
 */
struct packed_stack *stack_copy_unwind(struct perfdata *perf, const struct perfdata_sample *sample,
				       bool *was_too_short);

#endif /* LBRTOOL_SOURCE_FILE_PERF_STACK_COPY_H */
