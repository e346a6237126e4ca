/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the perf.data reader share. */
#ifndef LBRTOOL_PERFDATA_INTERNAL_H
#define LBRTOOL_PERFDATA_INTERNAL_H

#include "perfdata/inflate.h"
#include "perfdata/order.h"
#include "perfdata/perfdata.h"
#include "perfdata/stream.h"
#include "perfdata/tasks.h"
#include "symbols/ksyms.h"
#include "util/bytes.h"

struct perfdata {
	char *name;
	struct stream stream;
	bool pipe_mode;
	u64 data_end;		/* where the header says that the records end, or 0 */
	bool features_cut;	/* the file ends before its last header section does */

	struct perfdata_event **events;
	size_t nr_events;
	struct hashmap events_by_id;
	struct hashmap formats;	/* tracepoint id -> text */
	char *cpuid;

	struct inflater inflater;
	struct order order;
	struct tasks tasks;
	struct ksyms recorded_symbols;
	struct ksyms running_symbols;
	bool tried_running_symbols;
	char *kernel_anchor;	/* a symbol, usually _text, and its recorded address */
	u64 kernel_anchor_address;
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
int feature_parse(struct perfdata *data, u64 feature, struct cursor body);
int build_id_parse(struct perfdata *data, u16 misc, struct cursor body);

/* tracing.c */
int tracing_data_parse(struct perfdata *data, struct cursor body);

/* sample.c */
/* The event, pid, tid, cpu and time of any kernel record. The event is NULL if unknown. */
bool record_identify(const struct perfdata *data, const struct perf_event_header *record,
		     struct perfdata_sample *id);
bool sample_parse(const struct perfdata *data, const struct perf_event_header *record,
		  struct perfdata_sample *sample);

/* deliver.c */
int record_deliver(void *context, const struct perf_event_header *record);

#endif /* LBRTOOL_PERFDATA_INTERNAL_H */
