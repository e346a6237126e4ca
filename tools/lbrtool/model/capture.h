/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A capture is what a source knows of one thread at one moment. The source only
 * gathers it; stack_build() decides what to trust, and makes the stack.
 */
#ifndef LBRTOOL_MODEL_CAPTURE_H
#define LBRTOOL_MODEL_CAPTURE_H

#include "model/record.h"
#include "model/space.h"

struct arch;

/* Every architecture has these three in these places, and numbers its others after them. */
enum { REGISTER_IP, REGISTER_SP, REGISTER_FP, MAX_REGISTERS = 33 };

struct registers {
	u64 value[MAX_REGISTERS];
	u64 known;		/* a bit for each */
};

static inline void registers_set(struct registers *registers, unsigned int index, u64 value)
{
	registers->value[index] = value;
	registers->known |= BIT(index);
}

/* Only the space is required. A capture owns nothing. */
struct capture {
	const struct address_space *space;
	const struct arch *arch;	/* for code in no known file; NULL means our own */
	const struct record *record;
	/* The frames of a sample or a recording, whose memory is gone. */
	const struct packed_stack *recorded;
	/* In a recording of release 1.0: the thread's whole stack when it was armed. */
	const struct stack *earlier;
	const struct stack *kernel;	/* kernel frames, to put in front */
	struct registers registers;

	/* Reads the thread's memory. False unless all @size bytes could be read. */
	bool (*read)(void *context, u64 address, void *data, size_t size);
	/* These two are costly, so they are asked only if a stack is not whole without them. */
	const struct address_space *(*all_mappings)(void *context);
	bool (*all_registers)(void *context, struct registers *registers);
	void *context;

	enum {
		CAPTURE_BEST,		/* use all there is */
		CAPTURE_RECORD_ONLY,	/* add no frames from the unwinder */
		/* The memory may be damaged, so the record outranks it. */
		CAPTURE_CRASHED,
		/* The unwinder's frames are preferred wherever they are as good. */
		CAPTURE_PREFER_UNWIND,
	} policy;
};

#endif /* LBRTOOL_MODEL_CAPTURE_H */
