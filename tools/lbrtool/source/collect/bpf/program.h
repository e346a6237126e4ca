/* SPDX-License-Identifier: GPL-2.0 */
/* blocks.bpf.c in the kernel, set up for one recording. */
#ifndef LBRTOOL_SOURCE_COLLECT_BPF_PROGRAM_H
#define LBRTOOL_SOURCE_COLLECT_BPF_PROGRAM_H

#include "host/arming.h"
#include "host/perf_event.h"
#include "source/collect/bpf/shared.h"
#include "source/collect/collector.h"
#include "blocks.skel.h"

struct program {
	struct blocks_bpf *skeleton;
	struct temporary_arming arming;
	struct core_events call_stack_events;	/* for snapshots */
};

/* NULL, or the cause of the failure and its fix, to be freed. Close it in either case. */
char *program_start(struct program *program, const struct collector_options *options,
		    const struct ksyms *ksyms);
/* Returns 0 or -errno. */
int program_set_cgroup(struct blocks_bpf *skeleton, int cgroup_fd);
/* Stacks come from copies alone from here on, but for tasks that somebody else has armed. */
void program_rest_hardware(struct program *program);
/* Arms the target again. Snapshots cannot start again. */
void program_arm(struct program *program, const struct target *target);
/* Stops timing. The tables stay, and show who was blocked at this moment. */
void program_stop(struct program *program);
void program_close(struct program *program);

#endif /* LBRTOOL_SOURCE_COLLECT_BPF_PROGRAM_H */
