/* SPDX-License-Identifier: GPL-2.0 */
/* What a stack event says: its frames, and how the kernel can know them again. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_COPY_H
#define LBRTOOL_SOURCE_COLLECT_BPF_COPY_H

#include "model/block.h"
#include "source/collect/bpf/shared.h"
#include "stack/unwind.h"

enum recognition {
	RECOGNIZE_NEVER,
	RECOGNIZE_BY_RECORD,
	RECOGNIZE_BY_PATTERN,
};

/* A raw_stack that owns its addresses. One free() frees it. */
struct owned_stack {
	struct raw_stack raw;
	enum recognition recognition;
	u64 addresses[];
};

/* False unless the event's copy has all these bytes. */
bool copy_read(const struct stack_event *event, u64 address, void *data, size_t size);
/* Its context is the event. */
struct unwind_target copy_target(const struct stack_event *event,
				 const struct address_space *space);

/* Only frames that are certain, or else flagged. @space may be NULL. */
struct owned_stack *copy_resolve(const struct stack_event *event,
				 const struct address_space *space);
struct owned_stack *owned_stack_from(const struct record *record, enum recognition recognition);
struct owned_stack *owned_stack_dup(const struct owned_stack *stack);

/*
 * Finds the words that decide the unwind: any stack with the same ip and sp
 * that has them, has the same frames. False if no pattern can say that.
 */
bool pattern_learn(struct pattern *pattern, const struct stack_event *event,
		   const struct address_space *space);
/* The test that the kernel makes, on a copy. */
bool pattern_holds(const struct pattern *pattern, const struct stack_event *event);

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_COPY_H */
