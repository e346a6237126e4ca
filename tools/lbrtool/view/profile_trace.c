// SPDX-License-Identifier: GPL-2.0
/* The JSON trace format that Perfetto opens. Each block is printed as it is read. */
#include <string.h>

#include "analysis/fold.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/json.h"
#include "view/view.h"

struct trace_printer {
	struct json json;
	struct hashmap names;	/* tid -> the comm last printed */
	struct hashmap stacks;	/* path -> its folded line */
};

static struct trace_printer *get_trace(struct report *report)
{
	struct trace_printer *trace = report->view_state;

	if (trace)
		return trace;
	trace = xcalloc(1, sizeof(*trace));
	trace->json.out = report->out;
	json_begin_object(&trace->json, NULL);
	json_string(&trace->json, "displayTimeUnit", "ms");
	json_begin_array(&trace->json, "traceEvents");
	report->view_state = trace;
	return trace;
}

static void begin_event(struct json *json, const char *phase, const char *name,
			const struct block *block)
{
	json_begin_object(json, NULL);
	json_string(json, "ph", phase);
	json_string(json, "name", name);
	json_int(json, "pid", block->pid);
	json_int(json, "tid", block->tid);
}

static void put_microseconds(struct json *json, const char *key, u64 ns)
{
	json_double(json, key, (double)ns / NSEC_PER_USEC);
}

static void put_name(struct json *json, const char *what, const struct block *block)
{
	begin_event(json, "M", what, block);
	json_begin_object(json, "args");
	json_string(json, "name", block->comm);
	json_end_object(json);
	json_end_object(json);
}

static void name_thread(struct trace_printer *trace, const struct block *block)
{
	struct hashmap_entry *entry = hashmap_insert(&trace->names, &block->tid,
						     sizeof(block->tid));

	if (entry->value && !strcmp(entry->value, block->comm))
		return;
	free(entry->value);
	entry->value = xstrdup(block->comm);
	put_name(&trace->json, "thread_name", block);
	if (block->tid == block->pid)
		put_name(&trace->json, "process_name", block);
}

static void put_details(struct trace_printer *trace, const struct block *block,
			const struct path *path)
{
	struct hashmap_entry *stack = hashmap_insert(&trace->stacks, &path->id, sizeof(path->id));
	struct json *json = &trace->json;

	if (!stack->value)
		stack->value = path_folded(path);
	json_begin_object(json, "args");
	json_string(json, "stack", stack->value);
	if (block->count > 1) {
		json_uint(json, "count", block->count);
		json_uint(json, "total_ns", block->length_ns);
	}
	if (block->waker) {
		json_string(json, "woken_by",
			    block->waker->interrupt ? "[interrupt]" : block->waker->comm);
		if (!block->waker->interrupt)
			json_int(json, "waker_tid", block->waker->tid);
	}
	if (block->cycles || block->instructions) {
		json_uint(json, "cycles_before", block->cycles);
		json_uint(json, "instructions_before", block->instructions);
	}
	json_end_object(json);
}

static const char *slice_name(const struct path *path)
{
	if (path->kind != WAIT_RUNQUEUE && path->place->user->depth)
		return path->place->user->sites[0]->label;
	return path->kind == WAIT_RUNQUEUE ? "[preempted]" : "[no-user-stack]";
}

static void print_block(struct report *report, const struct block *block, const struct path *path)
{
	struct trace_printer *trace = get_trace(report);
	struct json *json = &trace->json;
	bool single = block->count <= 1;

	name_thread(trace, block);
	/* A sum of blocks has only an end time, so it becomes an instant, not a slice. */
	begin_event(json, single ? "X" : "i", slice_name(path), block);
	json_string(json, "cat", wait_kind_name(path->kind));
	put_microseconds(json, "ts", single ? block_start_ns(block) : block->end_ns);
	if (single)
		put_microseconds(json, "dur", block->length_ns);
	put_details(trace, block, path);
	json_end_object(json);
	fputc('\n', report->out);

	if (single && block->runqueue_ns && block->runqueue_ns < block->length_ns) {
		begin_event(json, "X", "[run queue]", block);
		json_string(json, "cat", wait_kind_name(WAIT_RUNQUEUE));
		put_microseconds(json, "ts", block->end_ns - block->runqueue_ns);
		put_microseconds(json, "dur", block->runqueue_ns);
		json_end_object(json);
	}
}

static void finish_trace(struct report *report)
{
	struct trace_printer *trace = get_trace(report);

	json_end_array(&trace->json);
	json_end_object(&trace->json);
}

static void free_trace(void *state)
{
	struct trace_printer *trace = state;

	hashmap_clear(&trace->names, free);
	hashmap_clear(&trace->stacks, free);
	free(trace);
}

const struct report_view profile_trace_view = {
	.format = "trace",
	.content = CONTENT_BLOCKS,
	.block = print_block,
	.print = finish_trace,
	.free_state = free_trace,
};
