// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "perfdata/callchain.h"
#include "perfdata/recording.h"
#include "util/bytes.h"

#define RECORDING_MAGIC		0x006c6f6f7472626cULL	/* "lbrtool" */
#define RECORDING_EVENT_ID	1
#define RECORDING_EVENT_NAME	"blocked-ns"

/* First in the raw data. With perf's own size field it makes a word, so the rest is aligned. */
struct stored_sizes {
	u16 block;
	u16 waker;		/* 0 if there is none */
};

struct stored_stack {
	u32 flags;
	u8 source;
	u8 has_targets;
	u16 reserved;
};

/* Then a target for each user address of the call chain, if it has targets. */
struct stored_block {
	char comm[BLOCK_COMM_SIZE];
	u64 count;
	u64 runqueue_ns;
	u64 max_ns;
	u32 flags;
	char state;
	u8 reserved[3];
	struct stored_stack stack;
};

/* Then the kernel addresses, the user addresses, and the targets. */
struct stored_waker {
	s32 pid;
	s32 tid;
	u16 nr_kernel;
	u16 nr_user;
	u32 interrupt;
	struct stored_stack stack;
};

_Static_assert(sizeof(struct stored_block) == 56 && sizeof(struct stored_waker) == 24,
	       "recordings that exist have these sizes, and the reader asks for no more");

struct perf_event_attr recording_attr(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		.config1 = RECORDING_MAGIC,
		.config2 = RECORDING_VERSION,
		.sample_period = 1,
		.sample_type = RECORDING_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

void recording_add_event(struct perfdata_writer *writer)
{
	struct perf_event_attr attr = recording_attr();

	writer_add_event(writer, &attr, RECORDING_EVENT_ID, RECORDING_EVENT_NAME);
}

u64 recording_version(const struct perfdata_event *event)
{
	if (event->attr.type != PERF_TYPE_SOFTWARE || event->attr.config1 != RECORDING_MAGIC)
		return 0;
	return event->attr.config2;
}

static struct raw_stack within_limits(struct raw_stack stack)
{
	if (stack.nr_user > BLOCK_MAX_FRAMES)
		stack.flags |= LBR_STACK_FLAG_TRUNCATED;
	stack.nr_user = min_u64(stack.nr_user, BLOCK_MAX_FRAMES);
	stack.nr_kernel = min_u64(stack.nr_kernel, BLOCK_MAX_FRAMES);
	return stack;
}

static struct stored_stack describe(const struct raw_stack *stack)
{
	return (struct stored_stack){ stack->flags, stack->source, !!stack->targets, 0 };
}

static size_t targets_size(const struct raw_stack *stack)
{
	return stack->targets ? stack->nr_user * sizeof(u64) : 0;
}

static void put_callchain(struct perfdata_writer *writer, const struct raw_stack *stack)
{
	writer_put_u64(writer, stack->nr_kernel + !!stack->nr_kernel +
			       stack->nr_user + !!stack->nr_user);
	if (stack->nr_kernel)
		writer_put_u64(writer, PERF_CONTEXT_KERNEL);
	writer_put(writer, stack->kernel, stack->nr_kernel * sizeof(u64));
	if (stack->nr_user)
		writer_put_u64(writer, PERF_CONTEXT_USER);
	writer_put(writer, stack->user, stack->nr_user * sizeof(u64));
}

static void put_waker(struct perfdata_writer *writer, const struct waker *waker,
		      const struct raw_stack *stack)
{
	struct stored_waker stored = {
		waker->pid, waker->tid, stack->nr_kernel, stack->nr_user, waker->interrupt,
		describe(stack),
	};

	writer_put(writer, &stored, sizeof(stored));
	writer_put(writer, stack->kernel, stack->nr_kernel * sizeof(u64));
	writer_put(writer, stack->user, stack->nr_user * sizeof(u64));
	writer_put(writer, stack->targets, targets_size(stack));
}

static void put_raw(struct perfdata_writer *writer, const struct block *block,
		    const struct raw_stack *stack)
{
	struct stored_sizes sizes = { .block = sizeof(struct stored_block) };
	struct stored_block stored = {
		.count = block->count, .runqueue_ns = block->runqueue_ns, .max_ns = block->max_ns,
		.flags = block->flags, .state = block->state, .stack = describe(stack),
	};
	u32 size = sizeof(sizes) + sizeof(stored) + targets_size(stack);
	struct raw_stack waking = {};

	memcpy(stored.comm, block->comm, strnlen(block->comm, sizeof(stored.comm) - 1));
	if (block->waker) {
		waking = within_limits(block->waker->stack);
		sizes.waker = sizeof(struct stored_waker);
		size += sizes.waker + (waking.nr_kernel + waking.nr_user) * sizeof(u64) +
			targets_size(&waking);
	}
	writer_put(writer, &size, sizeof(size));
	writer_put(writer, &sizes, sizeof(sizes));
	writer_put(writer, &stored, sizeof(stored));
	writer_put(writer, stack->targets, targets_size(stack));
	if (block->waker)
		put_waker(writer, block->waker, &waking);
}

static void put_id(struct perfdata_writer *writer, pid_t pid, pid_t tid, u64 time_ns, u32 cpu)
{
	writer_put_pair(writer, pid, tid);
	writer_put_u64(writer, time_ns);
	writer_put_pair(writer, cpu, 0);
}

void recording_put_block(struct perfdata_writer *writer, const struct block *block)
{
	struct raw_stack stack = within_limits(block->stack);
	bool in_user = stack.nr_user || !stack.nr_kernel;

	/* With the user's address, perf's flat view lists the calls that block, not __schedule. */
	writer_begin(writer, PERF_RECORD_SAMPLE,
		     in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL);
	if (in_user)
		writer_put_u64(writer, stack.nr_user ? stack.user[0] : 0);
	else
		writer_put_u64(writer, stack.kernel[0]);
	put_id(writer, block->pid, block->tid, block->end_ns, block->cpu);
	writer_put_u64(writer, block->length_ns);
	put_callchain(writer, &stack);
	put_raw(writer, block, &stack);
	writer_end(writer);
}

void recording_put_loss(struct perfdata_writer *writer, u64 count, u64 time_ns)
{
	writer_begin(writer, PERF_RECORD_LOST_SAMPLES, 0);
	writer_put_u64(writer, count);
	put_id(writer, -1, -1, time_ns, 0);
	writer_end(writer);
}

bool recording_is_mark(const struct perf_event_header *record)
{
	struct cursor body = cursor_over_body(record);

	return record->type == PERF_RECORD_LOST_SAMPLES && !cursor_u64(&body);
}

void recording_put_kernel_symbol(struct perfdata_writer *writer, u64 address, u32 size,
				 const char *name)
{
	struct perfdata_ksymbol_body symbol = { address, size, PERF_RECORD_KSYMBOL_TYPE_OOL, 0 };

	writer_begin(writer, PERF_RECORD_KSYMBOL, 0);
	writer_put(writer, &symbol, sizeof(symbol));
	writer_put_string(writer, name);
	put_id(writer, -1, -1, 0, 0);
	writer_end(writer);
}

void recording_put_comm(struct perfdata_writer *writer, pid_t pid, pid_t tid, const char *comm,
			u64 time_ns)
{
	writer_begin(writer, PERF_RECORD_COMM, 0);
	writer_put_pair(writer, pid, tid);
	writer_put_string(writer, comm);
	put_id(writer, pid, tid, time_ns, 0);
	writer_end(writer);
}

const struct perf_event_header *recording_put_mapping(struct perfdata_writer *writer, pid_t pid,
						      const struct mapping *mapping, u64 time_ns)
{
	struct perfdata_mmap_body map = {
		pid, pid, mapping->start, mapping->end - mapping->start, mapping->offset,
	};
	struct perfdata_mmap2_body more = { .prot = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE };
	const char *hex = mapping->dso ? dso_build_id(mapping->dso) : NULL;

	for (; hex && hex[0] && hex[1] && more.build_id_size < BUILD_ID_MAX; hex += 2)
		more.build_id[more.build_id_size++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL,
							      16);
	writer_begin(writer, PERF_RECORD_MMAP2,
		     PERF_RECORD_MISC_USER | (hex ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
	writer_put(writer, &map, sizeof(map));
	writer_put(writer, &more, sizeof(more));
	writer_put_string(writer, mapping->dso ? dso_path(mapping->dso) : "//anon");
	put_id(writer, pid, pid, time_ns, 0);
	return writer_end(writer);
}

/* Takes a structure of @size bytes, of which this version knows @known. */
static void take_struct(struct cursor *raw, void *to, size_t known, size_t size)
{
	cursor_copy(raw, to, known);
	cursor_take(raw, size - known);
	raw->overrun |= size % sizeof(u64) != 0;
}

static void take_stack_details(struct cursor *raw, const struct stored_stack *stored,
			       struct raw_stack *stack)
{
	stack->flags = stored->flags;
	stack->source = stored->source <= ORIGIN_UNWIND ? stored->source : ORIGIN_NONE;
	if (stored->has_targets)
		stack->targets = cursor_take_array(raw, stack->nr_user, sizeof(u64));
}

static void take_waker(struct cursor *raw, size_t size, struct waker *waker)
{
	struct stored_waker stored;

	take_struct(raw, &stored, sizeof(stored), size);
	*waker = (struct waker){
		.pid = stored.pid, .tid = stored.tid, .interrupt = stored.interrupt,
		.stack = { .nr_kernel = stored.nr_kernel, .nr_user = stored.nr_user },
	};
	waker->stack.kernel = cursor_take_array(raw, stored.nr_kernel, sizeof(u64));
	waker->stack.user = cursor_take_array(raw, stored.nr_user, sizeof(u64));
	take_stack_details(raw, &stored.stack, &waker->stack);
}

bool recording_get_block(const struct perfdata_sample *sample, struct block *block,
			 struct waker *waker)
{
	struct cursor raw = cursor_over(sample->raw.data, sample->raw.size);
	struct stored_block stored;
	struct stored_sizes sizes;

	cursor_copy(&raw, &sizes, sizeof(sizes));
	take_struct(&raw, &stored, sizeof(stored), sizes.block);
	*block = (struct block){
		.pid = sample->pid, .tid = sample->tid, .cpu = sample->cpu, .state = stored.state,
		.flags = stored.flags, .end_ns = sample->time, .length_ns = sample->period,
		.runqueue_ns = stored.runqueue_ns, .count = stored.count, .max_ns = stored.max_ns,
	};
	memcpy(block->comm, stored.comm, sizeof(block->comm) - 1);
	callchain_split(sample, &block->stack);
	take_stack_details(&raw, &stored.stack, &block->stack);
	if (sizes.waker) {
		take_waker(&raw, sizes.waker, waker);
		block->waker = waker;
	}
	return !raw.overrun;
}
