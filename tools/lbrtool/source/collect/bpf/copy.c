// SPDX-License-Identifier: GPL-2.0
/* Turns a copy of a stack, and any branch entries that came with it, into frames. */
#include <string.h>

#include "source/collect/bpf/copy.h"
#include "source/live/registers.h"
#include "util/alloc.h"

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

struct unwind_target copy_target(const struct stack_event *event,
				 const struct address_space *space)
{
	static const struct address_space nothing_mapped;
	struct unwind_target target = {
		.space = space ?: &nothing_mapped,
		.read = read_event,
		.context = (void *)event,
	};

	regs_from_kernel(&target.regs, &event->regs);
	return target;
}

static bool has_call_stack(const struct stack_event *event)
{
	const struct lbr_stack_header *header = &event->header;

	if (event->branches_from == BRANCHES_SNAPSHOT)
		return true;
	/* The key of a record is only a hash of it if the layout is the one we know. */
	return event->branches_from == BRANCHES_RECORD && header->version == LBR_STACK_VERSION &&
	       header->header_size == sizeof(*header) &&
	       header->entry_size == sizeof(struct lbr_stack_entry);
}

static struct frame *add_frame(struct record *record, const struct address_space *space,
			       u64 address, enum frame_kind kind)
{
	struct frame *frame = record_add_frame(record);

	*frame = (struct frame){ .address = address, .kind = kind, .origin = ORIGIN_LBR };
	space_resolve(space, frame);
	return frame;
}

static void load_record(const struct stack_event *event, const struct address_space *space,
			struct record *record)
{
	const struct lbr_stack_entry *entries = event->entries;

	record->flags = event->header.flags;
	for (u32 i = 0; i < event->header.nr_entries; i++) {
		bool signal = entries[i].kind == LBR_STACK_KIND_SIGNAL;

		add_frame(record, space, entries[i].from,
			  signal ? FRAME_SIGNAL : FRAME_CALL)->target = entries[i].to;
		if ((entries[i].flags & LBR_STACK_ENTRY_GAP) && !record->gap_after)
			record->gap_after = record->nr_frames - 1;
	}
}

/* A snapshot does not say how deep it is: what follows its entries is left from earlier ones. */
static void load_snapshot(const struct stack_event *event, const struct address_space *space,
			  struct record *record)
{
	const struct lbr_stack_entry *entries = event->entries;

	record->flags = LBR_STACK_FLAG_TRUNCATED;
	for (u32 i = 0; i < event->header.nr_entries && entries[i].from; i++) {
		struct frame *frame = add_frame(record, space, entries[i].from, FRAME_CALL);

		frame->target = entries[i].to;
		if (dso_is_outermost(frame->dso, frame->offset))
			break;
	}
}

static size_t count_frames(const struct record *record, enum origin origin)
{
	size_t count = 0;

	for (size_t i = 1; i < record->nr_frames; i++)
		count += record->frames[i].origin == origin && record->frames[i].kind != FRAME_IP;
	return count;
}

static struct owned_stack *new_stack(size_t nr_frames, bool with_targets)
{
	struct owned_stack *stack;

	stack = xcalloc(1, sizeof(*stack) + nr_frames * (1 + with_targets) * sizeof(u64));
	stack->raw.user = stack->addresses;
	stack->raw.nr_user = nr_frames;
	stack->raw.targets = with_targets ? stack->addresses + nr_frames : NULL;
	return stack;
}

struct owned_stack *owned_stack_dup(const struct owned_stack *stack)
{
	const struct raw_stack *raw = &stack->raw;
	struct owned_stack *copy = new_stack(raw->nr_user, raw->targets);
	size_t nr_words = raw->nr_user * (raw->targets ? 2 : 1);

	memcpy(copy->addresses, stack->addresses, nr_words * sizeof(u64));
	copy->raw.flags = raw->flags;
	copy->raw.source = raw->source;
	copy->recognition = stack->recognition;
	return copy;
}

struct owned_stack *owned_stack_from(const struct record *record, enum recognition recognition)
{
	bool by_hardware = count_frames(record, ORIGIN_LBR);
	bool as_calls = by_hardware && !count_frames(record, ORIGIN_UNWIND);
	size_t nr = min_u64(record->nr_frames, BLOCK_MAX_FRAMES);
	struct owned_stack *stack;

	/* A raw stack cannot say where its gap is, so it ends there. */
	if (record->flags & LBR_STACK_FLAG_GAP)
		nr = min_u64(nr, record->gap_after + 1);
	stack = new_stack(nr, as_calls);
	for (size_t i = 0; i < nr; i++) {
		const struct frame *frame = &record->frames[i];

		stack->addresses[i] = as_calls || !i ? frame->address : frame_chain_address(frame);
		if (as_calls)
			stack->addresses[nr + i] = frame->target;
	}
	stack->raw.flags = record->flags | (nr < record->nr_frames ? LBR_STACK_FLAG_TRUNCATED : 0);
	stack->raw.source = by_hardware ? ORIGIN_LBR : ORIGIN_BPF;
	stack->recognition = recognition;
	return stack;
}

/* Chooses between the stack by CFI alone, and the hardware's after it was @checked. */
static struct owned_stack *choose(const struct stack_event *event, const struct record *unwound,
				  const struct record *checked)
{
	bool is_record = event->branches_from == BRANCHES_RECORD;
	/* Frames that the record lacks could change while its key stays the same. */
	bool has_key = is_record && !count_frames(checked, ORIGIN_UNWIND);
	bool all_alive = count_frames(checked, ORIGIN_LBR) == event->header.nr_entries;

	if (has_key && all_alive && !checked->flags)
		return owned_stack_from(checked, RECOGNIZE_BY_RECORD);
	if (!unwound->flags || checked->nr_frames <= unwound->nr_frames ||
	    (!is_record && (checked->flags & RECORD_FLAG_UNVERIFIED)))
		return owned_stack_from(unwound, RECOGNIZE_BY_PATTERN);
	return owned_stack_from(checked, has_key ? RECOGNIZE_BY_RECORD : RECOGNIZE_NEVER);
}

struct owned_stack *copy_resolve(const struct stack_event *event,
				 const struct address_space *space)
{
	struct unwind_target target = copy_target(event, space);
	struct record unwound = { }, checked = { };
	struct owned_stack *stack;

	unwind_stack(&target, &unwound);
	if (has_call_stack(event)) {
		add_frame(&checked, target.space, event->regs.ip, FRAME_IP);
		if (event->branches_from == BRANCHES_RECORD)
			load_record(event, target.space, &checked);
		else
			load_snapshot(event, target.space, &checked);
		verify_stack(&target, &checked, true);
		stack = choose(event, &unwound, &checked);
	} else {
		stack = owned_stack_from(&unwound, RECOGNIZE_BY_PATTERN);
	}
	record_clear(&unwound);
	record_clear(&checked);
	return stack;
}
