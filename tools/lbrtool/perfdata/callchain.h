/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_PERFDATA_CALLCHAIN_H
#define LBRTOOL_PERFDATA_CALLCHAIN_H

#include "model/block.h"
#include "perfdata/perfdata.h"

/* Points the kernel and user halves of @stack into the sample's call chain. */
static inline void callchain_split(const struct perfdata_sample *sample, struct raw_stack *stack)
{
	const u64 *chain = sample->callchain;

	for (size_t end = sample->nr_callchain, at = end; at--;) {
		if (chain[at] < (u64)PERF_CONTEXT_MAX)
			continue;
		if (chain[at] == (u64)PERF_CONTEXT_KERNEL) {
			stack->kernel = chain + at + 1;
			stack->nr_kernel = end - at - 1;
		} else if (chain[at] == (u64)PERF_CONTEXT_USER) {
			stack->user = chain + at + 1;
			stack->nr_user = end - at - 1;
		}
		end = at;
	}
}

#endif /* LBRTOOL_PERFDATA_CALLCHAIN_H */
