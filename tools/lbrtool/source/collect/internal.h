/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the recorder share. */
#ifndef LBRTOOL_SOURCE_COLLECT_INTERNAL_H
#define LBRTOOL_SOURCE_COLLECT_INTERNAL_H

#include "perfdata/recording.h"
#include "source/collect/recorder.h"
#include "source/collect/rings.h"
#include "symbols/ksyms.h"
#include "util/hashmap.h"

struct sideband {
	struct rings rings;
	u64 read_until;
	bool keep_all;		/* the target is not a family of processes */
	struct hashmap known;	/* the pids whose mappings are in the file */
};

struct sleepers {
	struct hashmap by_tid;
	bool searching;		/* then by_tid also has, as NULL, the threads that have run */
	struct hashmap running;	/* the tids that have yet to show a stack */
	unsigned int retries;
};

struct recorder {
	struct collector_options target;
	const struct collector_ops *ops;
	void *collector;
	struct perfdata_writer *writer;
	int epoll_fd;
	pid_t self;
	u64 start_ns;

	struct sideband sideband;
	struct sleepers sleepers;
	struct ksyms ksyms;
	struct hashmap kernel_addresses;	/* whose symbols are in the file */
	struct hashmap kernel_names;		/* -> address */

	u64 nr_blocks;
	u64 blocked_ns;
	struct hashmap losses;	/* what -> count */
};

/* collectors.c: @name may be NULL. */
int collector_open(struct recorder *recorder, const char *name);

/* sideband.c: the names and mappings of the target's tasks. */
int sideband_open(struct recorder *recorder);
/* Stores the records up to a time. */
void sideband_advance(struct recorder *recorder, u64 time_ns);
/* Stores, once, what /proc says of a process that the records have not told of. */
void sideband_describe(struct recorder *recorder, pid_t pid, u64 time_ns);
void sideband_close(struct sideband *sideband);

/* sleepers.c: the threads that were blocked before the collector could see them leave. */
void sleepers_find(struct recorder *recorder, pid_t pid);
/* Call now and then: tries again for the stacks of threads that were running. */
void sleepers_retry(struct recorder *recorder);
/* The collector has a block of this thread. */
void sleepers_forget(struct sleepers *sleepers, pid_t tid);
void sleepers_finish(struct recorder *recorder, u64 end_ns);
void sleepers_free(struct sleepers *sleepers);

/* store.c */
void store_block(struct recorder *recorder, const struct block *block);
/* An address within a kernel function, or 0. */
u64 store_kernel_address(struct recorder *recorder, const char *function);

#endif /* LBRTOOL_SOURCE_COLLECT_INTERNAL_H */
