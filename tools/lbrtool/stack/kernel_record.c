// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stack/kernel_record.h"
#include "symbols/dso.h"
#include "util/alloc.h"

/* As first released. The structures may grow, but notes of these sizes stay readable. */
#define FIRST_HEADER_SIZE	72
#define FIRST_ENTRY_SIZE	24

#define KNOWN_FLAGS		(STACK_FLAGS_SHORT | LBR_STACK_FLAG_GAP | STACK_FLAGS_OLD)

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
	if (header->nr_entries > RECORD_MAX_BRANCHES)
		return xasprintf("it claims %u entries, and the limit is %lu", header->nr_entries,
				 RECORD_MAX_BRANCHES);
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

void record_add_entry(struct record *record, struct frame from, bool is_signal, bool gap_follows)
{
	from.origin = ORIGIN_LBR;
	if (record->mode != LBR_STACK_MODE_CALL_STACK) {
		*array_add(record->branches, record->nr_branches) = (struct branch){
			.from = from,
			.to = { .address = from.target, .origin = ORIGIN_LBR },
			.after_gap = gap_follows,
		};
		record->branches[record->nr_branches - 1].from.target = 0;
		return;
	}
	from.kind = is_signal ? FRAME_SIGNAL : FRAME_CALL;
	from.gap_follows = gap_follows;
	if (gap_follows)
		record->calls.flags |= LBR_STACK_FLAG_GAP;
	stack_add(&record->calls, from);
}

void record_set_proven(struct record *record, u64 nr_proven)
{
	record->proven = record->mode == LBR_STACK_MODE_CALL_STACK &&
			 nr_proven + 1 == record->calls.nr_frames &&
			 !(record->calls.flags & (STACK_FLAG_UNVERIFIED | LBR_STACK_FLAG_GAP));
}

void record_resolve(struct record *record, const struct address_space *space)
{
	for (size_t i = 0; i < record->calls.nr_frames; i++)
		space_resolve(space, &record->calls.frames[i]);
	for (size_t i = 0; i < record->nr_branches; i++) {
		space_resolve(space, &record->branches[i].from);
		space_resolve(space, &record->branches[i].to);
	}
}

char *record_parse(const void *data, size_t size, struct record *record, pid_t *tid)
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

	if (tid)
		*tid = header.tid;
	*record = (struct record){
		.mode = header.mode, .status = header.status, .time_ns = header.time_ns,
		.sp = header.sp, .branches_seen = header.branches,
		.calls = { .flags = header.flags & KNOWN_FLAGS, .source = ORIGIN_LBR },
	};
	/* LBR_STACK_FLAG_UNPROVEN becomes unverified here too. */
	if (header.flags & ~KNOWN_FLAGS)
		record->calls.flags |= UNKNOWN_RECORD_FLAG;
	if (header.status != LBR_STACK_STATUS_OK)
		return NULL;

	stack_add(&record->calls, (struct frame){ .address = header.ip, .origin = ORIGIN_LBR });
	entries = (const u8 *)data + header.header_size;
	for (size_t i = 0; i < header.nr_entries; i++) {
		struct lbr_stack_entry entry = {};

		memcpy(&entry, entries + i * header.entry_size, FIRST_ENTRY_SIZE);
		record_add_entry(record,
				 (struct frame){ .address = entry.from, .target = entry.to },
				 entry.kind == LBR_STACK_KIND_SIGNAL,
				 entry.flags & LBR_STACK_ENTRY_GAP);
	}
	record_set_proven(record, header.nr_proven);
	return NULL;
}
