// SPDX-License-Identifier: GPL-2.0
#include "analysis/groups.h"
#include "symbols/code.h"
#include "symbols/sites.h"
#include "view/tasks.h"
#include "view/threads.h"

#define JSON_VERSION 1

static void print_source_line(struct json *json, const struct site *site)
{
	if (!site->source_file)
		return;
	json_string(json, "source_file", site->source_file);
	json_uint(json, "line", site->line);
}

static void print_inlined(struct json *json, const struct site *site)
{
	json_begin_array(json, "inlined");
	for (; site->kind == SITE_INLINED; site++) {
		json_begin_object(json, NULL);
		json_string(json, "function", site->function);
		print_source_line(json, site);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_frame(struct json *json, const struct stack *stack, size_t index,
			bool source_lines)
{
	static const char * const kinds[] = {
		[FRAME_IP] = "ip", [FRAME_CALL] = "call", [FRAME_RETURN] = "return",
		[FRAME_SIGNAL] = "signal",
	};
	const struct frame *frame = &stack->frames[index];
	u64 return_address = frame_return_address(frame);
	struct site sites[MAX_FRAME_SITES];
	const struct site *own = &sites[frame_sites(stack, index, source_lines, sites) - 1];
	const struct site *inner = sites;

	json_begin_object(json, NULL);
	json_string(json, "function", own->function);
	json_string(json, "file", frame->dso ? dso_path(frame->dso) : NULL);
	if (frame->dso)
		json_hex(json, "offset", frame->offset);
	else
		json_string(json, "offset", NULL);
	json_hex(json, "address", frame->address);
	json_string(json, "kind", kinds[frame->kind]);
	json_string(json, "source", origin_name(frame->origin ?: stack->source));
	if (return_address)
		json_hex(json, "return_address", return_address);
	if (frame->dso && dso_build_id(frame->dso))
		json_string(json, "build_id", dso_build_id(frame->dso));
	if (inner->kind == SITE_TAIL_CALLER)
		json_string(json, "tail_call", (inner++)->function);
	print_source_line(json, own);
	if (inner != own)
		print_inlined(json, inner);
	json_end_object(json);
}

/* Frames of the kernel or of a runtime have only their names. */
static void print_named_frame(struct json *json, const struct stack *stack, size_t index)
{
	const struct frame_name *name = frame_name_of(stack->frames[index].name);
	struct site sites[MAX_FRAME_SITES];

	frame_sites(stack, index, false, sites);
	json_begin_object(json, NULL);
	if (name->runtime)
		json_string(json, "runtime", name->runtime);
	json_string(json, "function", sites->function);
	print_source_line(json, sites);
	json_end_object(json);
}

static void print_frames(struct json *json, const char *key, const struct stack *stack,
			 enum frame_domain domain, bool source_lines)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < stack->nr_frames; i++) {
		if (stack->frames[i].domain != domain)
			continue;
		if (domain == FRAME_USER)
			print_frame(json, stack, i, source_lines);
		else
			print_named_frame(json, stack, i);
	}
	json_end_array(json);
}

static size_t count_frames(const struct stack *stack, size_t end, enum frame_domain domain)
{
	size_t count = 0;

	while (end--)
		count += stack->frames[end].domain == domain;
	return count;
}

void view_thread_json(struct json *json, const struct thread *thread, bool with_stacks,
		      bool source_lines)
{
	const struct stack *stack = &thread->stack;
	const char *flags[MAX_FLAG_NAMES];
	size_t nr_flags = flag_names(stack->flags, flags);
	size_t before_gap = count_frames(stack, stack_unbroken_frames(stack), FRAME_USER);

	json_int(json, "pid", thread->pid);
	json_int(json, "tid", thread->tid);
	json_string(json, "comm", thread->comm);
	if (thread->name)
		json_string(json, "name", thread->name);
	json_string(json, "state", thread->state ? (char[]){ thread->state, '\0' } : NULL);
	json_string(json, "source", origin_name(stack->source));
	json_begin_array(json, "flags");
	for (size_t i = 0; i < nr_flags; i++)
		json_string(json, NULL, flags[i]);
	json_end_array(json);
	if (stack->flags & LBR_STACK_FLAG_GAP)
		json_uint(json, "gap_after", before_gap - !!before_gap);
	if (thread->blocked_ns)
		json_uint(json, "blocked_ns", thread->blocked_ns);
	if (thread->wait)
		view_wait_json(json, thread->wait);
	if (thread_standing(thread) == STANDING_IDLE)
		json_bool(json, "idle", true);
	if (thread->sampled)
		json_bool(json, "sampled", true);
	if (thread->note)
		json_string(json, "note", thread->note);
	if (!with_stacks)
		return;
	print_frames(json, "frames", stack, FRAME_USER, source_lines);
	print_frames(json, "kernel_frames", stack, FRAME_KERNEL, false);
	if (count_frames(stack, stack->nr_frames, FRAME_RUNTIME))
		print_frames(json, "runtime_frames", stack, FRAME_RUNTIME, false);
	if (thread->record.nr_branches)
		view_branches_json(json, &thread->record);
}

void view_snapshot_json(struct json *json, const struct report *report)
{
	json_begin_array(json, "threads");
	for (size_t i = 0; i < report->snapshot->nr_threads; i++) {
		json_begin_object(json, NULL);
		view_thread_json(json, &report->snapshot->threads[i], true, report->source_lines);
		json_end_object(json);
	}
	json_end_array(json);
}

void view_threads_json(struct report *report)
{
	struct json json = { .out = report->out };

	json_begin_object(&json, NULL);
	json_uint(&json, "version", JSON_VERSION);
	view_snapshot_json(&json, report);
	view_waits_json(&json, report->snapshot);
	view_tasks_json(&json, &report->snapshot->tasks);
	json_end_object(&json);
}
