// SPDX-License-Identifier: GPL-2.0
/* The JSON trace format that Perfetto opens. Each block is printed as it is read. */
#include <errno.h>
#include <string.h>

#include "analysis/fold.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/json.h"
#include "view/view.h"

/* Of all the events that an arrow adds, so that a reader can leave them out. */
#define WAKEUP_CATEGORY "wakeup"

struct trace_printer {
	struct json json;
	struct hashmap names;	/* tid -> the comm last printed */
	struct hashmap waker_names;	/* the tids that were named as wakers */
	struct hashmap stacks;	/* path or place -> its folded line */
	u64 nr_arrows;
	FILE *held;		/* slices that wait to learn whether they are idle */
};

/* A block, with nothing that lives less long than the profile. */
struct slice {
	struct block block;
	const struct path *path;
	const struct place *woken_from;	/* or NULL */
	pid_t waker_pid, waker_tid;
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

static void begin_event(struct json *json, const char *phase, const char *name, pid_t pid,
			pid_t tid)
{
	json_begin_object(json, NULL);
	json_string(json, "ph", phase);
	json_string(json, "name", name);
	json_int(json, "pid", pid);
	json_int(json, "tid", tid);
}

static void put_microseconds(struct json *json, const char *key, u64 ns)
{
	json_double(json, key, (double)ns / NSEC_PER_USEC);
}

/* The first thread names its process too. @category may be NULL. */
static void put_names(struct json *json, pid_t pid, pid_t tid, const char *comm,
		      const char *category)
{
	for (int i = 0; i <= (tid == pid); i++) {
		begin_event(json, "M", i ? "process_name" : "thread_name", pid, tid);
		if (category)
			json_string(json, "cat", category);
		json_begin_object(json, "args");
		json_string(json, "name", comm);
		json_end_object(json);
		json_end_object(json);
	}
}

static void name_thread(struct trace_printer *trace, const struct block *block)
{
	struct hashmap_entry *entry = hashmap_insert(&trace->names, &block->tid,
						     sizeof(block->tid));

	if (entry->value && !strcmp(entry->value, block->comm))
		return;
	free(entry->value);
	entry->value = xstrdup(block->comm);
	put_names(&trace->json, block->pid, block->tid, block->comm, NULL);
}

static void name_waker(struct trace_printer *trace, const struct slice *slice)
{
	size_t nr_named = trace->waker_names.count;

	hashmap_insert(&trace->waker_names, &slice->waker_tid, sizeof(pid_t));
	if (trace->waker_names.count > nr_named &&
	    !hashmap_get(&trace->names, &slice->waker_tid, sizeof(pid_t)))
		put_names(&trace->json, slice->waker_pid, slice->waker_tid, slice->woken_from->comm,
			  WAKEUP_CATEGORY);
}

static void put_details(struct trace_printer *trace, const struct slice *slice)
{
	struct hashmap_entry *stack = hashmap_insert(&trace->stacks, &slice->path, sizeof(void *));
	const struct block *block = &slice->block;
	struct json *json = &trace->json;

	if (!stack->value)
		stack->value = path_folded(slice->path);
	json_begin_object(json, "args");
	json_string(json, "stack", stack->value);
	if (block->count > 1) {
		json_uint(json, "count", block->count);
		json_uint(json, "total_ns", block->length_ns);
	}
	if (slice->woken_from) {
		json_string(json, "woken_by",
			    slice->woken_from->interrupt ? "[interrupt]" : slice->woken_from->comm);
		if (!slice->woken_from->interrupt)
			json_int(json, "waker_tid", slice->waker_tid);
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

static void begin_wakeup_event(struct json *json, const char *phase, pid_t pid, pid_t tid,
			       const struct slice *slice)
{
	begin_event(json, phase, "[wake-up]", pid, tid);
	json_string(json, "cat", WAKEUP_CATEGORY);
	put_microseconds(json, "ts", block_woken_ns(&slice->block));
}

/* Each end of an arrow binds to a slice. The waker is running, so it gets one of no length. */
static void put_arrow(struct trace_printer *trace, const struct slice *slice)
{
	struct hashmap_entry *stack = hashmap_insert(&trace->stacks, &slice->woken_from,
						     sizeof(void *));
	struct json *json = &trace->json;

	if (!stack->value)
		stack->value = place_folded(slice->woken_from);
	name_waker(trace, slice);
	begin_wakeup_event(json, "X", slice->waker_pid, slice->waker_tid, slice);
	json_uint(json, "dur", 0);
	json_begin_object(json, "args");
	json_string(json, "stack", stack->value);
	json_end_object(json);
	json_end_object(json);

	begin_wakeup_event(json, "s", slice->waker_pid, slice->waker_tid, slice);
	json_uint(json, "id", ++trace->nr_arrows);
	json_end_object(json);
	begin_wakeup_event(json, "f", slice->block.pid, slice->block.tid, slice);
	json_uint(json, "id", trace->nr_arrows);
	json_string(json, "bp", "e");
	json_end_object(json);
}

static void print_slice(struct trace_printer *trace, const struct slice *slice)
{
	const struct block *block = &slice->block;
	struct json *json = &trace->json;
	bool single = block->count <= 1;

	name_thread(trace, block);
	/* A sum of blocks has only an end time, so it becomes an instant, not a slice. */
	begin_event(json, single ? "X" : "i", slice_name(slice->path), block->pid, block->tid);
	json_string(json, "cat", wait_kind_name(slice->path->kind));
	put_microseconds(json, "ts", single ? block_start_ns(block) : block->end_ns);
	if (single)
		put_microseconds(json, "dur", block->length_ns);
	put_details(trace, slice);
	json_end_object(json);
	fputc('\n', json->out);

	if (single && block->runqueue_ns && block->runqueue_ns < block->length_ns) {
		begin_event(json, "X", "[run queue]", block->pid, block->tid);
		json_string(json, "cat", wait_kind_name(WAIT_RUNQUEUE));
		put_microseconds(json, "ts", block->end_ns - block->runqueue_ns);
		put_microseconds(json, "dur", block->runqueue_ns);
		json_end_object(json);
	}
	if (single && slice->woken_from && !slice->woken_from->interrupt && slice->waker_tid > 0)
		put_arrow(trace, slice);
}

static __noreturn void fail_to_hold(void)
{
	die("--idle hide cannot keep the trace in %s: %s", P_tmpdir, strerror(errno));
}

static void take_block(struct report *report, const struct block *block, const struct path *path,
		       const struct waker_step *waker)
{
	struct trace_printer *trace = get_trace(report);
	struct slice slice = { *block, .path = path };

	for (; waker; waker = waker->previous) {
		slice.woken_from = waker->place;
		slice.waker_pid = block->waker->pid;
		slice.waker_tid = block->waker->tid;
	}
	if (report->idle != IDLE_HIDE) {
		print_slice(trace, &slice);
		return;
	}
	/* What is idle is known only at the end, and the input may be a pipe. */
	trace->held = trace->held ?: tmpfile();
	if (!trace->held || fwrite(&slice, sizeof(slice), 1, trace->held) != 1)
		fail_to_hold();
}

static void finish_trace(struct report *report)
{
	struct trace_printer *trace = get_trace(report);
	struct slice slice;

	if (trace->held && fseek(trace->held, 0, SEEK_SET))
		fail_to_hold();
	while (trace->held && fread(&slice, sizeof(slice), 1, trace->held) == 1)
		if (!slice.path->hidden)
			print_slice(trace, &slice);
	json_end_array(&trace->json);
	json_end_object(&trace->json);
}

static void free_trace(void *state)
{
	struct trace_printer *trace = state;

	if (trace->held)
		fclose(trace->held);
	hashmap_clear(&trace->names, free);
	hashmap_clear(&trace->waker_names, NULL);
	hashmap_clear(&trace->stacks, free);
	free(trace);
}

const struct report_view profile_trace_view = {
	.format = "trace",
	.content = CONTENT_BLOCKS,
	.block = take_block,
	.print = finish_trace,
	.free_state = free_trace,
};
