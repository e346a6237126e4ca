/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the perf.data reader share. */
#ifndef LBRTOOL_PERFDATA_INTERNAL_H
#define LBRTOOL_PERFDATA_INTERNAL_H

#include "perfdata/perfdata.h"
#include "perfdata/stream.h"
#include "symbols/ksyms.h"
#include "util/hashmap.h"

/*
 * Sorts records by time. Each CPU has its own ring, and a round is one pass
 * over them all. Nothing read after a round can be older than the newest
 * record of the round before it, so only two rounds are ever held.
 * Set the first three, and zero the rest.
 */
struct order {
	int (*deliver)(void *context, const struct perf_event_header *record);
	void *context;
	size_t max_bytes;	/* past this, the older half goes out unasked */

	struct order_item *items;
	size_t nr_items, capacity;
	bool unsorted;
	struct order_chunk *filling;
	struct order_chunk *spare;
	size_t bytes;
	u64 sequence;
	u64 newest;
	u64 newest_of_last_round;
};

/* Each returns 0, or the first other result of deliver(). */
int order_add(struct order *order, const struct perf_event_header *record, u64 time);
int order_end_round(struct order *order);
int order_flush(struct order *order, u64 last_time);
void order_free(struct order *order);

/* Exited tasks are kept a while: one still switches out, and wakes its parent, after its exit. */
#define TASKS_KEPT_AFTER_EXIT 1024

/* The threads and address spaces that a recording's side-band records describe. */
struct tasks {
	struct hashmap by_tid;
	struct hashmap processes;	/* by pid */
	struct hashmap build_ids;	/* path -> struct dso_id */
	struct ksyms *kernel;		/* for each address space */
	bool of_running_kernel;		/* or at least, of the same release */
	u64 recorded_ns;		/* as in struct dso_id */
	bool is_live;			/* the records come straight from the kernel */
	bool is_own_recording;		/* its mappings were looked at while they existed */
	bool keep_exited;
	pid_t exited[TASKS_KEPT_AFTER_EXIT];
	size_t nr_exits;
};

struct perfdata_task *tasks_get(struct tasks *tasks, pid_t pid, pid_t tid);
void tasks_apply(struct tasks *tasks, const struct task_event *event);
/* Finds the file of a mapping. @file has the path, and the build id if the record had one. */
struct mapping tasks_identify(struct tasks *tasks, const struct perfdata_mmap_body *map,
			      struct dso_id *file);
void tasks_set_build_id(struct tasks *tasks, const char *path, const u8 *id, size_t size);
/* Only the build id of the result is set. NULL if the path has none. */
const struct dso_id *tasks_build_id(const struct tasks *tasks, const char *path);
void tasks_free(struct tasks *tasks);

/* One file of perf record --threads. It takes the place of the main file while it is read. */
struct perfdata_part {
	struct stream stream;
	struct inflater inflater;
	u64 time;		/* of its last record so far; UINT64_MAX at its end */
};

struct perfdata {
	struct stream stream;
	bool pipe_mode;
	u64 data_end;		/* where the header says that the records end, or 0 */
	bool features_cut;	/* the file ends before its last header section does */

	struct perfdata_event **events;
	size_t nr_events;
	struct hashmap events_by_id;
	struct hashmap formats;	/* tracepoint id -> text */

	struct perfdata_part *parts;
	size_t nr_parts;
	u64 fed_time;		/* of the last record that went to be sorted */

	struct inflater inflater;
	struct order order;
	struct tasks tasks;
	struct ksyms recorded_symbols;
	struct ksyms running_symbols;
	bool tried_running_symbols;
	char *kernel_anchor;	/* a symbol, usually _text, and its recorded address */
	u64 kernel_anchor_address;
	u64 text_start, text_size;	/* of the running kernel, without its modules */
	u64 kernel_shift;

	const struct perfdata_handlers *handlers;
	void *context;
	struct perfdata_summary summary;
	u64 lost_in_rings, lost_samples;
	u64 *aligned;		/* room for one record */
};

/* Says that the file is damaged, and about where. Returns -1. */
__printf(2, 3) int perfdata_damaged(const struct perfdata *data, const char *fmt, ...);

/* events.c */
struct perfdata_event *event_by_id(const struct perfdata *data, u64 id);
void event_set_name(struct perfdata_event *event, const char *name);
void events_free(struct perfdata *data);

/* header.c */
int header_read(struct perfdata *data);

/* features.c */
int feature_parse(struct perfdata *data, u64 feature, struct bytes body);
int build_id_record_parse(struct perfdata *data, u16 misc, struct bytes body);

/* tracing.c */
int tracing_data_parse(struct perfdata *data, struct bytes body);

/* sample.c */
/* The event, pid, tid, cpu and time of any kernel record. The event is NULL if unknown. */
bool record_identify(const struct perfdata *data, const struct perf_event_header *record,
		     struct perfdata_sample *id);
bool sample_parse(const struct perfdata *data, const struct perf_event_header *record,
		  struct perfdata_sample *sample);

/* deliver.c */
int record_deliver(void *context, const struct perf_event_header *record);
/* The fallback of recorded_symbols: the running kernel's, if it is the recorded one. */
const struct ksym *find_running_symbol(void *context, u64 address);

#endif /* LBRTOOL_PERFDATA_INTERNAL_H */
