// SPDX-License-Identifier: GPL-2.0
#include <sys/utsname.h>

#include "perfdata/name_keeper.h"
#include "perfdata/recording.h"
#include "symbols/ksyms.h"
#include "util/alloc.h"
#include "util/duration.h"

/* A reader sorts two rounds at a time, so a round must outlast a collector's delay. */
#define ROUND_NS	(1500 * NSEC_PER_MSEC)
#define ROUND_BYTES	(4UL << 20)
#define ROUND_DRAINS	2

static struct recording_sink *file_of(struct block_sink *sink)
{
	return (struct recording_sink *)sink;
}

/* Whether the key was new. */
static bool first_sight(struct hashmap *seen, u64 key)
{
	size_t before = seen->count;

	hashmap_insert(seen, &key, sizeof(key));
	return seen->count > before;
}

/* The kernel moves at each boot, so the file carries the few of its symbols that it needs. */
static void put_kernel_symbol(struct recording_sink *file, struct ksyms *ksyms, u64 address)
{
	const struct ksym *symbol;

	if (!ksyms || !first_sight(&file->kernel_addresses, address))
		return;
	symbol = ksyms_find(ksyms, address);
	if (symbol && (address == symbol->address ||
		       first_sight(&file->kernel_addresses, symbol->address)))
		recording_put_kernel_symbol(file->writer, symbol->address, symbol->size,
					    symbol->name);
}

/* /proc gives kernel frames by name. Returns an address that has that name, or 0. */
static u64 kernel_address(struct recording_sink *file, struct ksyms *ksyms, u32 name)
{
	struct hashmap_entry *entry = hashmap_insert(&file->kernel_names, &name, sizeof(name));

	if (!entry->value && ksyms)
		entry->value = (void *)ksyms_address(ksyms, frame_name_of(name)->function);
	/* One byte in, so that it can stand for a return address. */
	return entry->value ? (uintptr_t)entry->value + 1 : 0;
}

/* A copy of the stack without native frames that lack addresses. The caller frees it. */
static struct packed_stack *prepare_stack(struct recording_sink *file,
					  const struct packed_stack *stack, struct ksyms *ksyms)
{
	struct packed_stack *copy = xmalloc(packed_size(stack->nr_frames));

	*copy = (struct packed_stack){ .flags = stack->flags, .source = stack->source };
	for (size_t i = 0; i < stack->nr_frames; i++) {
		struct packed_frame frame = stack->frames[i];

		if (frame.domain == FRAME_KERNEL && !frame.address && frame.name)
			frame.address = kernel_address(file, ksyms, frame.name);
		if (frame.domain != FRAME_RUNTIME && frame.name && !frame.address)
			continue;
		if (frame.domain == FRAME_KERNEL)
			put_kernel_symbol(file, ksyms, frame.address - (copy->nr_frames > 0));
		copy->frames[copy->nr_frames++] = frame;
	}
	return copy;
}

static void write_block(struct block_sink *sink, const struct block *found)
{
	struct recording_sink *file = file_of(sink);
	struct packed_stack *stack = prepare_stack(file, found->stack, found->space->kernel);
	struct packed_stack *waker_stack = NULL;
	struct block block = *found;
	struct waker waker;

	block.stack = stack;
	if (block.waker) {
		waker = *block.waker;
		waker_stack = prepare_stack(file, waker.stack, waker.space->kernel);
		waker.stack = waker_stack;
		block.waker = &waker;
	}
	recording_put_block(file->writer, &block);
	name_keeper_add_block(file->names, &block);
	free(stack);
	free(waker_stack);
}

static void write_task(struct block_sink *sink, const struct task_event *event)
{
	name_keeper_add_task(file_of(sink)->names, event);
	recording_put_task(file_of(sink)->writer, event);
}

static void write_loss(struct block_sink *sink, u64 count, u64 time_ns)
{
	recording_put_loss(file_of(sink)->writer, count, time_ns);
}

static void write_begin(struct block_sink *sink, u64 time_ns)
{
	file_of(sink)->round_ns = time_ns;
	write_loss(sink, 0, time_ns);
}

static void write_end(struct block_sink *sink, u64 time_ns, bool cut_short)
{
	if (!cut_short)
		write_loss(sink, 0, time_ns);
}

static void end_round_if_due(struct block_sink *sink, u64 time_ns)
{
	struct recording_sink *file = file_of(sink);

	name_keeper_poll(file->names);
	if (++file->round_drains < ROUND_DRAINS ||
	    (time_ns - file->round_ns < ROUND_NS &&
	     writer_size(file->writer) - file->round_bytes < ROUND_BYTES))
		return;
	writer_end_round(file->writer);
	file->round_ns = time_ns;
	file->round_bytes = writer_size(file->writer);
	file->round_drains = 0;
}

void recording_sink_open(struct recording_sink *file, int fd, bool is_stream)
{
	struct utsname machine;

	*file = (struct recording_sink){
		.sink = {
			.begin = write_begin, .end = write_end, .block = write_block,
			.task = write_task, .loss = write_loss, .drained = end_round_if_due,
		},
		.writer = writer_new(fd, is_stream),
		.names = name_keeper_new(),
	};
	recording_add_event(file->writer);
	if (uname(&machine))
		return;
	writer_add_text_feature(file->writer, PERFDATA_FEATURE_HOSTNAME, machine.nodename);
	writer_add_text_feature(file->writer, PERFDATA_FEATURE_OSRELEASE, machine.release);
	writer_add_text_feature(file->writer, PERFDATA_FEATURE_ARCH, machine.machine);
}

int recording_sink_close(struct recording_sink *file)
{
	name_keeper_finish(file->names, file->writer);
	hashmap_clear(&file->kernel_addresses, NULL);
	hashmap_clear(&file->kernel_names, NULL);
	return writer_close(file->writer);
}
