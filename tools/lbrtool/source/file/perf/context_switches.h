/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The blocks in perf record -e context-switches. A sample has only the stack of a thread that
 * leaves its CPU. The records of --switch-events add when it returns, and if it was preempted.
 */
#ifndef LBRTOOL_SOURCE_FILE_PERF_CONTEXT_SWITCHES_H
#define LBRTOOL_SOURCE_FILE_PERF_CONTEXT_SWITCHES_H

#include "perfdata/perfdata.h"
#include "util/hashmap.h"

/* Set the first group, and zero the rest. */
struct context_switches {
	struct perfdata *perf;
	void (*emit)(void *context, const struct block *block);
	void *context;

	u64 nr_estimated;
	u64 nr_unsampled;	/* switches that perf took no sample of */

	u64 nr_losses;
	bool has_switch_records;
	bool has_idle_task;	/* then the samples are of every task on their CPUs */
	struct hashmap threads;
	struct hashmap last_switches;	/* CPU -> a time */
};

bool is_context_switch_event(const struct perfdata_event *event);
/* Feed both, in time order. */
void context_switches_sample(struct context_switches *switches,
			     const struct perfdata_sample *sample);
void context_switches_record(struct context_switches *switches,
			     const struct perf_event_header *record,
			     const struct perfdata_sample *id);
/* The thread of this record is seen running. Ends its block, if nothing else has. */
void context_switches_running(struct context_switches *switches, const struct perfdata_sample *id);
/* Emits the threads that are still off the CPU. */
void context_switches_finish(struct context_switches *switches, u64 end_ns);
void context_switches_free(struct context_switches *switches);

#endif /* LBRTOOL_SOURCE_FILE_PERF_CONTEXT_SWITCHES_H */
