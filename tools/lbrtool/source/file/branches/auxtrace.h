/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hardware trace in a perf.data file. Its pieces are not in time order with
 * the records that explain them, so all is gathered first and decoded after.
 */
#ifndef LBRTOOL_SOURCE_FILE_BRANCHES_AUXTRACE_H
#define LBRTOOL_SOURCE_FILE_BRANCHES_AUXTRACE_H

#include "perfdata/perfdata.h"
#include "source/file/branches/threads.h"

#define AUX_MAX_BYTES	BIT(30)
#define AUX_MAX_BUFFERS	8192

enum aux_type {
	AUX_INTEL_PT = 1,
	AUX_INTEL_BTS = 2,
};

/* The words of an AUXTRACE_INFO record after its type. BTS has the first four. */
enum aux_info {
	AUX_INFO_PMU_TYPE = 0,
	AUX_INFO_TIME_SHIFT = 1,
	AUX_INFO_TIME_MULT = 2,
	AUX_INFO_TIME_ZERO = 3,
	AUX_INFO_PER_CPU = 9,
	AUX_INFO_TSC_CTC_N = 12,
	AUX_INFO_TSC_CTC_D = 13,
	AUX_INFO_NOMINAL_RATIO = 15,
	AUX_INFO_WORDS
};

/* Trace with nothing missing inside. */
struct aux_chunk {
	u8 *bytes;
	size_t size;
	u64 offset;	/* in the stream of its buffer */
	u64 tsc;	/* when it was copied out */
};

struct aux_switch {
	u64 time;
	pid_t tid;	/* that runs from then on */
};

/* One of the kernel's AUX buffers: a thread's, or else a CPU's. */
struct aux_buffer {
	pid_t tid;
	s32 cpu;
	struct aux_chunk *chunks;
	size_t nr_chunks;
	u64 *overflows;	/* the offsets at which it was full */
	size_t nr_overflows;
	struct aux_switch *switches;
	size_t nr_switches;
};

struct aux_trace {
	struct perfdata *data;
	struct trace_threads *threads;
	enum aux_type type;
	u64 info[AUX_INFO_WORDS];
	struct aux_buffer *buffers;
	size_t nr_buffers;
	u64 total_bytes;
	struct hashmap buffer_numbers;
	struct hashmap processes;
};

/* The attributes of the event that made the trace; zeroes if the file lacks it. */
struct perf_event_attr aux_attr(const struct aux_trace *aux);
/* All that a thread's process ever mapped. An address that meant two things has no file. */
const struct address_space *aux_space(struct aux_trace *aux, pid_t tid);

/* Each returns 0, or -1 after a message. */
int aux_decode_bts(struct aux_trace *aux);
int aux_decode_pt(struct aux_trace *aux);

#endif /* LBRTOOL_SOURCE_FILE_BRANCHES_AUXTRACE_H */
