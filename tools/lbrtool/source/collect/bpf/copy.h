/* SPDX-License-Identifier: GPL-2.0 */
/* What a stack event says: its frames, and how the kernel can know them again. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_COPY_H
#define LBRTOOL_SOURCE_COLLECT_BPF_COPY_H

#include "model/capture.h"
#include "source/collect/bpf/shared.h"

enum recognition {
	RECOGNIZE_NEVER,
	RECOGNIZE_BY_RECORD,
	RECOGNIZE_BY_PATTERN,
};

/* False unless the event's copy has all these bytes. */
bool copy_read(const struct stack_event *event, u64 address, void *data, size_t size);
/* The event's registers and memory, without its branches. The context is the event. */
struct capture copy_capture(const struct stack_event *event, const struct address_space *space);
/* The event's stack, for the caller to free. @space may be NULL. */
struct packed_stack *copy_resolve(const struct stack_event *event,
				  const struct address_space *space, enum recognition *recognition);

/*
 * Finds the words that decide the unwind: any stack with the same ip and sp
 * that has them, has the same frames. False if no pattern can say that.
 */
bool pattern_learn(struct pattern *pattern, const struct stack_event *event,
		   const struct address_space *space);
/* The test that the kernel makes, on a copy. */
bool pattern_holds(const struct pattern *pattern, const struct stack_event *event);

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_COPY_H */
