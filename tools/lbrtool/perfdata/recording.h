/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How lbrtool record keeps blocks in perf.data: as call-chain samples of one
 * event, whose period is the length in nanoseconds. What perf has no field for
 * is in the raw data. Documentation/lbr-stack/record.rst has the layout.
 */
#ifndef LBRTOOL_PERFDATA_RECORDING_H
#define LBRTOOL_PERFDATA_RECORDING_H

#include "model/block.h"
#include "perfdata/perfdata.h"
#include "perfdata/writer.h"

/* The structures grow at their end. This changes only if that is not enough. */
#define RECORDING_VERSION 1

/* The attribute bits that the side-band events need, for their records to be copied as they are. */
#define RECORDING_ID_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

struct perf_event_attr recording_attr(void);
void recording_add_event(struct perfdata_writer *writer);
void recording_put_block(struct perfdata_writer *writer, const struct block *block);
/* A count of zero marks a moment: there is one at the start, and one at an orderly end. */
void recording_put_loss(struct perfdata_writer *writer, u64 count, u64 time_ns);
void recording_put_kernel_symbol(struct perfdata_writer *writer, u64 address, u32 size,
				 const char *name);
/* In these two, a time of 0 is before the recording began. */
void recording_put_comm(struct perfdata_writer *writer, pid_t pid, pid_t tid, const char *comm,
			u64 time_ns);
const struct perf_event_header *recording_put_mapping(struct perfdata_writer *writer, pid_t pid,
						      const struct mapping *mapping, u64 time_ns);

/* 0 if the event is not ours. */
u64 recording_version(const struct perfdata_event *event);
bool recording_is_mark(const struct perf_event_header *record);
/* The results point into the sample. The waker's comm is left empty. False if it is damaged. */
bool recording_get_block(const struct perfdata_sample *sample, struct block *block,
			 struct waker *waker);

#endif /* LBRTOOL_PERFDATA_RECORDING_H */
