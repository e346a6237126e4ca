/* SPDX-License-Identifier: GPL-2.0 */
/* From perf's call chains to packed stacks. */
#ifndef LBRTOOL_PERFDATA_CALLCHAIN_H
#define LBRTOOL_PERFDATA_CALLCHAIN_H

#include "model/block.h"
#include "perfdata/perfdata.h"

/* Both halves are innermost first: an ip, and then the callers. */
struct callchain {
	const u64 *kernel, *user;
	size_t nr_kernel, nr_user;
	const u64 *cookie;	/* in place of the user half, if that is deferred */
};

/* The result points into the sample. */
struct callchain callchain_of(const struct perfdata_sample *sample);
/*
 * Makes *@stack, which may be NULL, the chain's stack, with room for @extra more frames.
 * The callers are return addresses; with @targets they are calls, and user[i] went to
 * targets[i]. Very deep halves keep one frame past BLOCK_MAX_FRAMES, so that the cut shows.
 */
void callchain_pack(struct packed_stack **stack, struct callchain chain, const u64 *targets,
		    enum origin source, size_t extra);
/* The same for a chain that the kernel found by frame pointers. */
void callchain_pack_by_frame_pointers(struct packed_stack **stack, struct callchain chain);
/*
 * The same for a sample's LBR call stack, or if it has none, its call chain. Calls that
 * the kernel has proven get STACK_FLAG_CHECKED.
 */
void callchain_pack_sample(const struct perfdata_sample *sample, struct packed_stack **stack);

#endif /* LBRTOOL_PERFDATA_CALLCHAIN_H */
