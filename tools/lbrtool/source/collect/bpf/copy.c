// SPDX-License-Identifier: GPL-2.0
/* Turns a copy of a stack, and any branch entries that came with it, into frames. */
#include <stdlib.h>
#include <string.h>

#include "arch/arch.h"
#include "source/collect/bpf/copy.h"
#include "stack/build.h"
#include "stack/kernel_record.h"

bool copy_read(const struct stack_event *event, u64 address, void *data, size_t size)
{
	const u8 *copy = event->data + event->header.nr_entries * sizeof(struct lbr_stack_entry);
	u64 offset = address - event->copy_start;
	u64 first_page = event->copy_start / COPY_PAGE_SIZE;

	if (offset >= event->copy_size || size > event->copy_size - offset)
		return false;
	for (u64 page = address / COPY_PAGE_SIZE; page * COPY_PAGE_SIZE < address + size; page++)
		if (event->copy_holes & BIT(page - first_page))
			return false;
	memcpy(data, copy + offset, size);
	return true;
}

static bool read_event(void *event, u64 address, void *data, size_t size)
{
	return copy_read(event, address, data, size);
}

struct capture copy_capture(const struct stack_event *event, const struct address_space *space)
{
	static const struct address_space nothing_mapped;
	struct capture capture = {
		.space = space ?: &nothing_mapped,
		.read = read_event,
		.context = (void *)event,
		/* The kernel can know an unwound stack again by a pattern. */
		.policy = CAPTURE_PREFER_UNWIND,
	};

	arch_load_registers(arch_host(), &arch_host()->regset, &event->regs, &capture.registers);
	return capture;
}

/* A snapshot is the LBR as perf's driver reads it, which does not say how deep the stack is. */
static void read_snapshot(const struct stack_event *event, struct record *record)
{
	const struct lbr_stack_entry *entries = event->entries;

	*record = (struct record){
		.mode = LBR_STACK_MODE_CALL_STACK, .sp = event->regs.sp,
		.calls = { .flags = STACK_FLAG_END_UNKNOWN, .source = ORIGIN_LBR },
	};
	stack_add(&record->calls,
		  (struct frame){ .address = event->regs.ip, .origin = ORIGIN_LBR });
	for (u32 i = 0; i < event->header.nr_entries && entries[i].from; i++)
		record_add_entry(record, (struct frame){ entries[i].from, .target = entries[i].to },
				 false, false);
}

static void read_record(const struct stack_event *event, struct record *record)
{
	const struct lbr_stack_header *header = &event->header;

	if (event->branches_from == BRANCHES_SNAPSHOT)
		read_snapshot(event, record);
	/* The BPF program hashes the record correctly only if it has the layout that we know. */
	else if (event->branches_from == BRANCHES_RECORD &&
		 header->header_size == sizeof(*header) &&
		 header->entry_size == sizeof(*event->entries))
		free(record_parse(header, sizeof(*header) +
				  header->nr_entries * sizeof(*event->entries), record, NULL));
}

struct packed_stack *copy_resolve(const struct stack_event *event,
				  const struct address_space *space, enum recognition *recognition)
{
	struct capture capture = copy_capture(event, space);
	struct packed_stack *packed;
	struct record record = { };
	struct stack stack;

	read_record(event, &record);
	capture.record = &record;
	stack = stack_build(&capture);
	if (stack.source == ORIGIN_UNWIND)
		*recognition = RECOGNIZE_BY_PATTERN;
	/* Frames that the record lacks could change while its key stays the same. */
	else if (event->branches_from == BRANCHES_RECORD &&
		 !stack_count_callers(&stack, ORIGIN_UNWIND))
		*recognition = RECOGNIZE_BY_RECORD;
	else
		*recognition = RECOGNIZE_NEVER;
	if (!stack_count_callers(&stack, ORIGIN_LBR))
		stack.source = ORIGIN_BPF;
	packed = stack_pack(&stack);
	stack_clear(&stack);
	record_clear(&record);
	return packed;
}
