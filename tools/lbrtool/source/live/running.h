/* SPDX-License-Identifier: GPL-2.0 */
/* /proc has no registers for a running thread, so it is watched for a moment. */
#ifndef LBRTOOL_SOURCE_LIVE_RUNNING_H
#define LBRTOOL_SOURCE_LIVE_RUNNING_H

#include "source/live/probe.h"

struct runner {
	const struct probe *probe;
	bool fell_asleep;	/* so a new probe would say more */

	/* From a perf sample. No register is known if there was none. */
	struct registers registers;
	u8 *stack;		/* from sp on; the caller frees it */
	size_t stack_size;
};

struct runner_wishes {
	bool sample;
	u64 cpu_ns;		/* how much CPU time it must use to count as running */
	u64 patience_ns;	/* what is left of the time that all watching may take */
};

/* Returns when each has fallen asleep, or has given what is wished for, or has taken too long. */
void runners_watch(struct runner *runners, size_t nr, pid_t pid, struct runner_wishes *wishes);
/* For struct capture. */
bool runner_read_stack(const struct runner *runner, u64 address, void *data, size_t size);

#endif /* LBRTOOL_SOURCE_LIVE_RUNNING_H */
