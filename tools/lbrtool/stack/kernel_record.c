// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/snapshot.h"
#include "stack/kernel_record.h"
#include "util/alloc.h"

/* As first released. The structures may grow, but notes of these sizes stay readable. */
#define FIRST_HEADER_SIZE	72
#define FIRST_ENTRY_SIZE	24

#define KNOWN_FLAGS	(LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_GAP | LBR_STACK_FLAG_PARTIAL | \
			 LBR_STACK_FLAG_STALE | LBR_STACK_FLAG_FROZEN)

static char *check_header(const struct lbr_stack_header *header, size_t size)
{
	u64 entries_size = (u64)header->nr_entries * header->entry_size;

	if (!header->version)
		return xstrdup("its version is 0");
	if (header->version > LBR_STACK_VERSION)
		return xasprintf("it has version %u, and this lbrtool reads up to version %u",
				 header->version, LBR_STACK_VERSION);
	if (header->header_size < FIRST_HEADER_SIZE || header->header_size > size)
		return xasprintf("its header claims %u of its %zu bytes", header->header_size,
				 size);
	if (header->entry_size < FIRST_ENTRY_SIZE)
		return xasprintf("its entries claim %u bytes each, and need %u", header->entry_size,
				 FIRST_ENTRY_SIZE);
	if (header->nr_entries > HISTORY_MAX_BRANCHES)
		return xasprintf("it claims %u entries, and the limit is %lu", header->nr_entries,
				 HISTORY_MAX_BRANCHES);
	if (entries_size != size - header->header_size)
		return xasprintf("it claims %u entries of %u bytes, and has %zu bytes for them",
				 header->nr_entries, header->entry_size,
				 size - header->header_size);
	if (!mode_name(header->mode))
		return xasprintf("its mode, %u, is unknown", header->mode);
	if (!status_name(header->status))
		return xasprintf("its status, %u, is unknown", header->status);
	if (header->nr_entries &&
	    (header->status != LBR_STACK_STATUS_OK || header->mode == LBR_STACK_MODE_OFF))
		return xasprintf("it has entries, with mode %s and status %s",
				 mode_name(header->mode), status_name(header->status));
	if (header->tid <= 0)
		return xasprintf("its thread id is %d", header->tid);
	return NULL;
}

static void add_call(struct record *record, const struct lbr_stack_entry *entry)
{
	*record_add_frame(record) = (struct frame){
		.address = entry->from, .target = entry->to, .origin = ORIGIN_LBR,
		.kind = entry->kind == LBR_STACK_KIND_SIGNAL ? FRAME_SIGNAL : FRAME_CALL,
	};
	if ((entry->flags & LBR_STACK_ENTRY_GAP) && !record->gap_after) {
		record->flags |= LBR_STACK_FLAG_GAP;
		record->gap_after = record->nr_frames - 1;
	}
}

static void add_branch(struct record *record, const struct lbr_stack_entry *entry)
{
	*record_add_branch(record) = (struct branch){
		.from = { .address = entry->from, .origin = ORIGIN_LBR },
		.to = { .address = entry->to, .origin = ORIGIN_LBR },
		.after_gap = entry->flags & LBR_STACK_ENTRY_GAP,
	};
}

char *note_parse(const void *data, size_t size, struct record *record)
{
	struct lbr_stack_header header = {};
	const u8 *entries;
	char *problem;

	if (size < FIRST_HEADER_SIZE)
		return xasprintf("it has %zu bytes, and its header needs %u", size,
				 FIRST_HEADER_SIZE);
	memcpy(&header, data, FIRST_HEADER_SIZE);
	problem = check_header(&header, size);
	if (problem)
		return problem;

	record->tid = header.tid;
	record->source = ORIGIN_LBR;
	record->mode = header.mode;
	record->status = header.status;
	record->flags = header.flags & KNOWN_FLAGS;
	record->cpu = header.cpu;
	record->time_ns = header.time_ns;
	record->seq = header.seq;
	record->sp = header.sp;
	record->branches_seen = header.branches;
	if (header.status != LBR_STACK_STATUS_OK)
		return NULL;

	*record_add_frame(record) = (struct frame){ .address = header.ip, .origin = ORIGIN_LBR };
	entries = (const u8 *)data + header.header_size;
	for (size_t i = 0; i < header.nr_entries; i++) {
		struct lbr_stack_entry entry = {};

		memcpy(&entry, entries + i * header.entry_size, FIRST_ENTRY_SIZE);
		if (header.mode == LBR_STACK_MODE_CALL_STACK)
			add_call(record, &entry);
		else
			add_branch(record, &entry);
	}
	return NULL;
}
