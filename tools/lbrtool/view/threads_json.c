// SPDX-License-Identifier: GPL-2.0
#include "model/wait.h"
#include "util/json.h"
#include "view/history.h"
#include "view/stack.h"
#include "view/threads.h"

#define JSON_VERSION 1

static void print_source_line(struct json *json, const struct source_line *line)
{
	if (!line->file)
		return;
	json_string(json, "source_file", line->file);
	json_uint(json, "line", line->line);
}

static void print_inlined(struct json *json, const struct frame_details *details)
{
	json_begin_array(json, "inlined");
	for (size_t i = 0; i + 1 < details->nr_lines; i++) {
		json_begin_object(json, NULL);
		json_string(json, "function", details->lines[i].function);
		print_source_line(json, &details->lines[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_frame(struct json *json, const struct record *record, size_t index,
			bool source_lines)
{
	static const char * const kinds[] = {
		[FRAME_IP] = "ip", [FRAME_CALL] = "call", [FRAME_RETURN] = "return",
		[FRAME_SIGNAL] = "signal",
	};
	struct frame_details details = frame_details(record, index, source_lines);
	const struct frame *frame = &record->frames[index];

	json_begin_object(json, NULL);
	json_string(json, "function", details.function);
	json_string(json, "file", frame->dso ? dso_path(frame->dso) : NULL);
	if (frame->dso)
		json_hex(json, "offset", frame->offset);
	else
		json_string(json, "offset", NULL);
	json_hex(json, "address", frame->address);
	json_string(json, "kind", kinds[frame->kind]);
	json_string(json, "source", origin_name(frame->origin ?: record->source));
	if (details.return_address)
		json_hex(json, "return_address", details.return_address);
	if (frame->dso && dso_build_id(frame->dso))
		json_string(json, "build_id", dso_build_id(frame->dso));
	if (details.tail_call)
		json_string(json, "tail_call", details.tail_call);
	if (details.nr_lines)
		print_source_line(json, &details.lines[details.nr_lines - 1]);
	if (details.nr_lines > 1)
		print_inlined(json, &details);
	json_end_object(json);
}

static void print_wait(struct json *json, const struct wait *wait)
{
	json_begin_object(json, "wait");
	json_string(json, "syscall", wait->syscall);
	if (wait->syscall) {
		json_begin_array(json, "args");
		for (size_t i = 0; i < SYSCALL_NR_ARGS; i++)
			json_hex(json, NULL, wait->args[i]);
		json_end_array(json);
	}
	if (wait->object)
		json_string(json, "object", wait->object);
	if (wait->has_timeout)
		json_uint(json, "timeout_ns", wait->timeout_ns);
	if (wait->owner)
		json_int(json, "owner", wait->owner);
	if (wait->wakeups_per_second)
		json_uint(json, "wakeups_per_second", wait->wakeups_per_second);
	if (wait->deadlock) {
		json_begin_array(json, "deadlock");
		for (size_t i = 0; i < wait->deadlock_length; i++)
			json_int(json, NULL, wait->deadlock[i]);
		json_end_array(json);
	}
	json_end_object(json);
}

void view_thread_json(struct json *json, const struct record *record, bool source_lines)
{
	json_int(json, "pid", record->pid);
	json_int(json, "tid", record->tid);
	json_string(json, "comm", record->comm);
	json_string(json, "state", record->state ? (char[]){ record->state, '\0' } : NULL);
	json_string(json, "source", origin_name(record->source));
	json_begin_array(json, "flags");
	for (u32 flag = 1; flag && flag <= record->flags; flag <<= 1)
		if ((record->flags & flag) && flag_name(flag))
			json_string(json, NULL, flag_name(flag));
	json_end_array(json);
	if (record->flags & LBR_STACK_FLAG_GAP)
		json_uint(json, "gap_after", record->gap_after);
	if (record->blocked_ns)
		json_uint(json, "blocked_ns", record->blocked_ns);
	if (record->wait)
		print_wait(json, record->wait);
	if (record->note)
		json_string(json, "note", record->note);

	json_begin_array(json, "frames");
	for (size_t i = 0; i < record->nr_frames; i++)
		print_frame(json, record, i, source_lines);
	json_end_array(json);
	json_begin_array(json, "kernel_frames");
	for (size_t i = 0; i < record->nr_kernel_frames; i++) {
		json_begin_object(json, NULL);
		json_string(json, "function", record->kernel_frames[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

void view_threads_json(FILE *out, const struct threads_view *view)
{
	struct json json = { .out = out };

	json_begin_object(&json, NULL);
	json_uint(&json, "version", JSON_VERSION);
	json_begin_array(&json, "threads");
	for (size_t i = 0; i < view->nr_records; i++) {
		json_begin_object(&json, NULL);
		view_thread_json(&json, &view->records[i], view->source_lines);
		if (view->records[i].nr_branches)
			view_branches_json(&json, &view->records[i]);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}
