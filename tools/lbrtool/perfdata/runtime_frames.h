/* SPDX-License-Identifier: GPL-2.0 */
/* A runtime's frames have names and no addresses. A sample keeps them apart, at its end. */
#ifndef LBRTOOL_PERFDATA_RUNTIME_FRAMES_H
#define LBRTOOL_PERFDATA_RUNTIME_FRAMES_H

#include "model/block.h"
#include "perfdata/writer.h"
#include "util/bytes.h"

/* A stack as it is written. It owns the native part, and borrows the whole. */
struct split_stack {
	struct packed_stack *native;
	const struct packed_stack *whole;
	size_t nr_runtime;	/* the innermost ones, which fit in the sample */
};

struct split_stack runtime_frames_split(const struct packed_stack *stack);
void runtime_frames_put(struct perfdata_writer *writer, const struct split_stack *split);
/* Inserts them among the native frames of *@packed. */
void runtime_frames_take(struct bytes *raw, struct packed_stack **packed);

#endif /* LBRTOOL_PERFDATA_RUNTIME_FRAMES_H */
