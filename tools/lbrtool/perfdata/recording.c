// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <time.h>

#include "perfdata/callchain.h"
#include "perfdata/recording.h"
#include "perfdata/runtime_frames.h"
#include "util/alloc.h"
#include "util/bytes.h"

#define RECORDING_MAGIC		0x006c6f6f7472626cULL	/* "lbrtool" */
#define RECORDING_EVENT_ID	1
#define RECORDING_EVENT_NAME	"blocked-ns"
/* With a block's own frames, this many still fit in a record of 64 KiB. */
#define WAKER_MAX_FRAMES	256

/* The start of the raw data. With perf's u32 size it fills a word, which aligns the rest. */
struct stored_sizes {
	u16 block;
	u16 waker;		/* 0 if there is none */
};

struct stored_stack {
	u32 flags;
	u8 source;
	u8 has_targets;
	u8 has_frames;
	u8 reserved;
};

/* Second. If the stack has_targets, one for each user address of the chain follows. */
struct stored_block {
	char comm[BLOCK_COMM_SIZE];
	u64 count;
	u64 runqueue_ns;
	u64 max_ns;
	u32 flags;
	char state;
	u8 has_runtime_frames;	/* they come after all else */
	u8 reserved[2];
	struct stored_stack stack;
};

/* Third, if there is a waker. Its kernel addresses, user addresses and targets follow. */
struct stored_waker {
	s32 pid;
	s32 tid;
	u16 nr_kernel;
	u16 nr_user;
	u32 interrupt;
	struct stored_stack stack;
};

/*
 * Last, for each stack that has_frames: all of its user frames, as struct packed_frame.
 * A call chain cannot hold gaps, signal frames, or calls mixed with return addresses.
 */
struct stored_frames {
	u32 flags;
	u32 count;
};

/* How one stack is written. */
struct stack_plan {
	const struct packed_frame *kernel, *user;
	size_t nr_kernel;
	size_t nr_chained;	/* the user frames before the first gap */
	struct stored_stack stack;
	struct stored_frames frames;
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
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			       PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_RAW,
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

static struct stack_plan plan_stack(const struct packed_stack *stack, size_t limit)
{
	struct stack_plan plan = { stack->frames, stack->frames, .frames.flags = stack->flags };
	const struct packed_frame *end = stack->frames + stack->nr_frames;
	bool all_calls = true, all_returns = true, plain = true;

	while (plan.user < end && plan.user->domain == FRAME_KERNEL)
		plan.user++;
	plan.nr_kernel = min_u64(plan.user - plan.kernel, limit);
	plan.frames.count = min_u64(end - plan.user, limit);
	if (plan.user + plan.frames.count < end)
		plan.frames.flags |= LBR_STACK_FLAG_TRUNCATED;
	for (size_t i = 0; i < plan.frames.count; i++) {
		const struct packed_frame *frame = &plan.user[i];

		all_calls &= !i || frame->kind == FRAME_CALL;
		all_returns &= !i || (frame->kind == FRAME_RETURN && !frame->target);
		plain &= frame->origin == stack->source && !frame->gap_follows;
		plan.nr_chained += plan.nr_chained == i && !(i && frame[-1].gap_follows);
	}
	plan.stack = (struct stored_stack){
		plan.frames.flags, stack->source, .has_targets = all_calls && !all_returns,
		.has_frames = !plain || !(all_calls || all_returns),
	};
	if (plan.nr_chained < plan.frames.count)
		plan.stack.flags |= LBR_STACK_FLAG_TRUNCATED;
	return plan;
}

static void put_kernel_chain(struct perfdata_writer *writer, const struct stack_plan *plan)
{
	for (size_t i = 0; i < plan->nr_kernel; i++)
		writer_put_u64(writer, plan->kernel[i].address);
}

/* Without targets, a reader steps back a byte from each caller, as from a return address. */
static void put_user_chain(struct perfdata_writer *writer, const struct stack_plan *plan)
{
	for (size_t i = 0; i < plan->nr_chained; i++)
		writer_put_u64(writer,
			       plan->user[i].address + (i && !plan->stack.has_targets &&
							plan->user[i].kind != FRAME_RETURN));
}

static void put_targets(struct perfdata_writer *writer, const struct stack_plan *plan)
{
	for (size_t i = 0; plan->stack.has_targets && i < plan->nr_chained; i++)
		writer_put_u64(writer, plan->user[i].target);
}

static void put_frames(struct perfdata_writer *writer, const struct stack_plan *plan)
{
	if (!plan->stack.has_frames)
		return;
	writer_put(writer, &plan->frames, sizeof(plan->frames));
	writer_put(writer, plan->user, plan->frames.count * sizeof(*plan->user));
}

static void put_callchain(struct perfdata_writer *writer, const struct stack_plan *plan)
{
	writer_put_u64(writer, plan->nr_kernel + !!plan->nr_kernel +
		       plan->nr_chained + !!plan->nr_chained);
	if (plan->nr_kernel)
		writer_put_u64(writer, PERF_CONTEXT_KERNEL);
	put_kernel_chain(writer, plan);
	if (plan->nr_chained)
		writer_put_u64(writer, PERF_CONTEXT_USER);
	put_user_chain(writer, plan);
}

static void put_raw(struct perfdata_writer *writer, const struct block *block,
		    const struct stack_plan *plan, const struct split_stack *split)
{
	const struct waker *waker = block->waker;
	struct stored_sizes sizes = {
		sizeof(struct stored_block), waker ? sizeof(struct stored_waker) : 0,
	};
	struct stored_block stored = {
		.count = block->count, .runqueue_ns = block->runqueue_ns, .max_ns = block->max_ns,
		.flags = block->flags, .state = block->state, .stack = plan->stack,
		.has_runtime_frames = split->nr_runtime > 0,
	};
	size_t start = writer_begin_sized(writer);
	struct stack_plan waking = { };

	memcpy(stored.comm, block->comm, strnlen(block->comm, sizeof(stored.comm) - 1));
	writer_put(writer, &sizes, sizeof(sizes));
	writer_put(writer, &stored, sizeof(stored));
	put_targets(writer, plan);
	if (waker) {
		waking = plan_stack(waker->stack, WAKER_MAX_FRAMES);
		writer_put(writer, &(struct stored_waker){
			waker->pid, waker->tid, waking.nr_kernel, waking.nr_chained,
			waker->interrupt, waking.stack,
		}, sizes.waker);
		put_kernel_chain(writer, &waking);
		put_user_chain(writer, &waking);
		put_targets(writer, &waking);
	}
	put_frames(writer, plan);
	put_frames(writer, &waking);
	if (stored.has_runtime_frames)
		runtime_frames_put(writer, split);
	writer_end_sized(writer, start);
}

static void put_id(struct perfdata_writer *writer, pid_t pid, pid_t tid, u64 time_ns, u32 cpu)
{
	writer_put_pair(writer, pid, tid);
	writer_put_u64(writer, time_ns);
	writer_put_pair(writer, cpu, 0);
}

void recording_put_block(struct perfdata_writer *writer, const struct block *block)
{
	struct split_stack split = runtime_frames_split(block->stack);
	struct stack_plan plan = plan_stack(split.native, BLOCK_MAX_FRAMES);
	bool in_user = plan.nr_chained || !plan.nr_kernel;

	/* With the user's address, perf's flat view lists the calls that block, not __schedule. */
	writer_begin(writer, PERF_RECORD_SAMPLE,
		     in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL);
	if (in_user)
		writer_put_u64(writer, plan.nr_chained ? plan.user->address : 0);
	else
		writer_put_u64(writer, plan.kernel->address);
	put_id(writer, block->pid, block->tid, block->end_ns, block->cpu);
	writer_put_u64(writer, block->length_ns);
	put_callchain(writer, &plan);
	put_raw(writer, block, &plan, &split);
	writer_end(writer);
	free(split.native);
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
	struct bytes body = record_body(record);

	return record->type == PERF_RECORD_LOST_SAMPLES && !bytes_u64(&body);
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

static void put_mapping(struct perfdata_writer *writer, const struct task_event *event)
{
	const struct mapping *mapping = &event->mapping;
	struct perfdata_mmap_body map = {
		event->pid, event->tid, mapping->start, mapping->end - mapping->start,
		mapping->offset,
	};
	struct perfdata_mmap2_body more = { .prot = PROT_READ | PROT_EXEC, .flags = MAP_PRIVATE };
	const char *hex = mapping->dso ? dso_build_id(mapping->dso) : NULL;

	if (hex)
		more.build_id_size = build_id_parse(hex, more.build_id);
	else if (mapping->dso)
		more.inode_generation = dso_stamp(mapping->dso);
	writer_begin(writer, PERF_RECORD_MMAP2,
		     PERF_RECORD_MISC_USER | (hex ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
	writer_put(writer, &map, sizeof(map));
	writer_put(writer, &more, sizeof(more));
	writer_put_string(writer, mapping->dso ? dso_path(mapping->dso) : "//anon");
}

void recording_put_task(struct perfdata_writer *writer, const struct task_event *event)
{
	struct perfdata_task_body task = {
		event->pid, event->parent_pid, event->tid, event->parent_tid, event->time_ns,
	};

	if (event->kind == TASK_MAP) {
		put_mapping(writer, event);
	} else if (event->kind == TASK_FORK || event->kind == TASK_EXIT) {
		writer_begin(writer, event->kind == TASK_FORK ? PERF_RECORD_FORK : PERF_RECORD_EXIT,
			     event->predates ? PERF_RECORD_MISC_FORK_EXEC : 0);
		writer_put(writer, &task, sizeof(task));
	} else {
		writer_begin(writer, PERF_RECORD_COMM,
			     event->kind == TASK_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0);
		writer_put_pair(writer, event->pid, event->tid);
		writer_put_string(writer, event->comm);
	}
	put_id(writer, event->pid, event->tid, event->time_ns, 0);
	writer_end(writer);
}

/* Takes a structure of @size bytes, of which this version knows @known. */
static void take_struct(struct bytes *raw, void *to, size_t known, size_t size)
{
	bytes_copy(raw, to, known);
	bytes_take(raw, size - known);
	raw->overrun |= size % sizeof(u64) != 0;
}

static enum origin known_origin(unsigned int origin)
{
	return origin <= ORIGIN_UNWIND ? origin : ORIGIN_NONE;
}

static void take_chain(struct bytes *raw, struct callchain chain, const struct stored_stack *stored,
		       struct packed_stack **stack)
{
	const u64 *targets = NULL;

	if (stored->has_targets)
		targets = bytes_take_array(raw, chain.nr_user, sizeof(u64));
	callchain_pack(stack, raw->overrun ? (struct callchain){ } : chain, targets,
		       known_origin(stored->source), 0);
	(*stack)->flags = stored->flags;
}

/* They replace the user half of the chain. */
static void take_frames(struct bytes *raw, struct packed_stack **stack)
{
	struct stored_frames stored;

	bytes_copy(raw, &stored, sizeof(stored));
	while (packed_has_user_frames(*stack))
		(*stack)->nr_frames--;
	raw->overrun |= stored.count > BLOCK_MAX_FRAMES;
	if (raw->overrun)
		return;
	*stack = xrealloc(*stack, packed_size((*stack)->nr_frames + stored.count));
	(*stack)->flags = stored.flags;
	while (stored.count--) {
		struct packed_frame frame;

		bytes_copy(raw, &frame, sizeof(frame));
		raw->overrun |= frame.kind > FRAME_SIGNAL;
		(*stack)->frames[(*stack)->nr_frames++] = (struct packed_frame){
			frame.address, frame.target, .kind = frame.kind,
			.origin = known_origin(frame.origin), .gap_follows = !!frame.gap_follows,
		};
	}
}

bool recording_get_block(const struct perfdata_sample *sample, struct read_block *read)
{
	struct bytes raw = bytes_over(sample->raw.data, sample->raw.size);
	struct stored_waker waker = { };
	struct stored_block stored;
	struct stored_sizes sizes;
	struct callchain chain;

	bytes_copy(&raw, &sizes, sizeof(sizes));
	take_struct(&raw, &stored, sizeof(stored), sizes.block);
	take_chain(&raw, callchain_of(sample), &stored.stack, &read->stack);
	if (sizes.waker) {
		take_struct(&raw, &waker, sizeof(waker), sizes.waker);
		chain = (struct callchain){ .nr_kernel = waker.nr_kernel,
					    .nr_user = waker.nr_user };
		chain.kernel = bytes_take_array(&raw, chain.nr_kernel, sizeof(u64));
		chain.user = bytes_take_array(&raw, chain.nr_user, sizeof(u64));
		take_chain(&raw, chain, &waker.stack, &read->waker_stack);
	}
	if (stored.stack.has_frames)
		take_frames(&raw, &read->stack);
	if (waker.stack.has_frames)
		take_frames(&raw, &read->waker_stack);
	if (stored.has_runtime_frames)
		runtime_frames_take(&raw, &read->stack);

	read->waker = (struct waker){
		waker.pid, waker.tid, .interrupt = waker.interrupt, .stack = read->waker_stack,
	};
	read->block = (struct block){
		.pid = sample->pid, .tid = sample->tid, .cpu = sample->cpu, .state = stored.state,
		.flags = stored.flags, .end_ns = sample->time, .length_ns = sample->period,
		.runqueue_ns = stored.runqueue_ns, .count = stored.count, .max_ns = stored.max_ns,
		.stack = read->stack, .waker = sizes.waker ? &read->waker : NULL,
	};
	memcpy(read->block.comm, stored.comm, sizeof(stored.comm) - 1);
	return !raw.overrun;
}
