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
#include "util/hashmap.h"

/* The structures grow at their end. This changes only if that is not enough. */
#define RECORDING_VERSION 1

struct perf_event_attr recording_attr(void);
void recording_add_event(struct perfdata_writer *writer);
/* Native frames must have addresses: their names are not stored here. */
void recording_put_block(struct perfdata_writer *writer, const struct block *block);
/* A count of zero marks a moment: there is one at the start, and one at an orderly end. */
void recording_put_loss(struct perfdata_writer *writer, u64 count, u64 time_ns);
void recording_put_kernel_symbol(struct perfdata_writer *writer, u64 address, u32 size,
				 const char *name);
void recording_put_task(struct perfdata_writer *writer, const struct task_event *event);

/* 0 if the event is not ours. */
u64 recording_version(const struct perfdata_event *event);
bool recording_is_mark(const struct perf_event_header *record);

/* Room for the block of one sample after another. Zero it first, and free both stacks last. */
struct read_block {
	struct block block;
	struct waker waker;
	struct packed_stack *stack, *waker_stack;
};

/* Leaves out the spaces and the waker's comm. False if the sample is damaged. */
bool recording_get_block(const struct perfdata_sample *sample, struct read_block *read);

/* recording_sink.c: the block sink that writes a recording. */
struct recording_sink {
	struct block_sink sink;
	struct perfdata_writer *writer;		/* which the caller may flush */
	struct hashmap kernel_addresses;	/* whose symbols are in the file */
	struct hashmap kernel_names;		/* frame name -> address */
	struct name_keeper *names;
	u64 round_ns, round_bytes;		/* when and where this round began */
	unsigned int round_drains;
};

/* @fd stays the caller's. Unless @is_stream, it is an empty regular file. */
void recording_sink_open(struct recording_sink *file, int fd, bool is_stream);
/* Returns 0, or the errno of the first write that failed. */
int recording_sink_close(struct recording_sink *file);

#endif /* LBRTOOL_PERFDATA_RECORDING_H */
