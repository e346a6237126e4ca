/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the recorder share. */
#ifndef LBRTOOL_SOURCE_COLLECT_INTERNAL_H
#define LBRTOOL_SOURCE_COLLECT_INTERNAL_H

#include "source/collect/recorder.h"
#include "source/collect/rings.h"
#include "symbols/ksyms.h"
#include "util/hashmap.h"

struct sideband {
	struct rings rings;
	u64 read_until;
	bool keep_all;		/* the target is not a family of processes */
	struct hashmap known;	/* the pids whose mappings the sink has */
};

struct sleepers {
	struct hashmap by_tid;
	bool searching;		/* then by_tid also has, as NULL, the threads that have run */
};

struct recorder {
	const struct collector_options *options;
	const struct collector_ops *ops;
	void *collector;
	struct block_sink *sink;
	int epoll_fd;
	pid_t self;
	struct pid_list first_processes;	/* those of the target at the start */
	struct sideband sideband;
	struct sleepers sleepers;
	struct ksyms ksyms;
	struct recorder_totals totals;
};

/* recorder.c: passes a block to the sink, if the options want it. */
void recorder_pass_block(struct recorder *recorder, const struct block *found);

/* sideband.c: the names and mappings of the target's tasks. */
int sideband_open(struct recorder *recorder);
/* Passes on the changes up to a time. */
void sideband_advance(struct recorder *recorder, u64 time_ns);
/* Passes on, once, what /proc says of a process that no event has described. */
void sideband_describe(struct recorder *recorder, pid_t pid, u64 time_ns);
void sideband_close(struct sideband *sideband);

/* sleepers.c: the threads that were blocked before the collector could see them leave. */
void sleepers_find(struct recorder *recorder, pid_t pid);
/* The collector has a block of this thread. */
void sleepers_forget(struct sleepers *sleepers, pid_t tid);
void sleepers_finish(struct recorder *recorder, u64 end_ns);
void sleepers_free(struct sleepers *sleepers);

#endif /* LBRTOOL_SOURCE_COLLECT_INTERNAL_H */
