// SPDX-License-Identifier: GPL-2.0
/* The trace of perf's intel_bts event is the hardware's own records. */
#include <string.h>

#include "source/file/branches/auxtrace.h"

struct bts_record {
	u64 from;
	u64 to;
	u64 flags;
};

#define BTS_FLAG_PREDICTED BIT(4)

/* The driver pads the buffer with zeroes. The only real branch from address 0 is a fault. */
static bool is_padding(const struct bts_record *record)
{
	return !record->from && (!is_kernel_address(record->to) ||
				 (record->flags & ~BTS_FLAG_PREDICTED));
}

static void decode_chunk(struct aux_trace *aux, pid_t tid, const struct aux_chunk *chunk)
{
	struct trace_thread *thread = trace_thread_get(aux->threads, tid);
	const struct address_space *space = aux_space(aux, tid);
	bool user_only = aux_attr(aux).exclude_kernel;
	struct bts_record record;

	thread->gap = true;
	for (size_t at = 0; at + sizeof(record) <= chunk->size;) {
		memcpy(&record, chunk->bytes + at, sizeof(record));
		if (is_padding(&record)) {
			at += sizeof(record.from);
			continue;
		}
		/* Even so, the hardware logs each entry to the kernel, and each exit. */
		if (!user_only || !(is_kernel_address(record.from) || is_kernel_address(record.to)))
			trace_add_branch(aux->threads, thread, space, record.from, record.to,
					 BRANCH_UNKNOWN);
		at += sizeof(record);
	}
}

int aux_decode_bts(struct aux_trace *aux)
{
	for (size_t i = 0; i < aux->nr_buffers; i++)
		for (size_t j = 0; j < aux->buffers[i].nr_chunks; j++)
			decode_chunk(aux, aux->buffers[i].tid, &aux->buffers[i].chunks[j]);
	return 0;
}
