/* SPDX-License-Identifier: GPL-2.0 */
/* A language runtime adds its own functions to a stack, once the native frames are known. */
#ifndef LBRTOOL_STACK_RUNTIME_RUNTIME_H
#define LBRTOOL_STACK_RUNTIME_RUNTIME_H

#include "model/capture.h"

struct runtime {
	/* Whether this runtime runs the captured thread. It is asked for every stack. */
	bool (*recognizes)(const struct capture *capture);
	/*
	 * Inserts frames of domain FRAME_RUNTIME, each with a name, among the native ones.
	 * A capture from a recording has no registers and no memory.
	 */
	void (*add_frames)(const struct capture *capture, struct stack *stack);
};

/* Ends with NULL. */
extern const struct runtime * const runtimes[];

#endif /* LBRTOOL_STACK_RUNTIME_RUNTIME_H */
