// SPDX-License-Identifier: GPL-2.0
/* The formats for other programs to read line by line. */
#include <inttypes.h>

#include "stack/replay.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/escape.h"
#include "view/history.h"

/* Deeper calls count for their caller, or a recursion's output would grow with its square. */
#define FOLDED_MAX_DEPTH 512

struct call_path {
	const struct call_path *caller;
	const struct function *function;
	u64 branches;
};

struct call_paths {
	struct hashmap by_caller;
	struct call_path **all;
	size_t count;
};

static struct call_path *extend(struct call_paths *paths, const struct call_path *caller,
				const struct function *function)
{
	struct call_path path = { caller, function, 0 };
	struct hashmap_entry *entry = hashmap_insert(&paths->by_caller, &path, sizeof(path));

	if (!entry->value) {
		entry->value = xmemdup(&path, sizeof(path));
		paths->all = array_grow(paths->all, paths->count, sizeof(*paths->all));
		paths->all[paths->count++] = entry->value;
	}
	return entry->value;
}

static void sum_paths(struct call_paths *paths, const struct replay *replay)
{
	struct call_path *open[FOLDED_MAX_DEPTH] = {};

	for (size_t i = replay->first_root; i != NO_SPAN; i = replay_next(replay, i)) {
		const struct span *span = &replay->spans[i];
		struct call_path *caller;

		if (span->depth >= FOLDED_MAX_DEPTH)
			continue;
		caller = span->depth ? open[span->depth - 1] : NULL;
		open[span->depth] = extend(paths, caller, span->function);
		open[span->depth]->branches += span->end - span->start;
		if (caller)
			caller->branches -= span->end - span->start;
	}
}

static void print_path(FILE *out, const struct call_path *path)
{
	if (path->caller)
		print_path(out, path->caller);
	fputc(';', out);
	escape_print(out, path->function->name, ESCAPE_FOLDED);
}

static void print_comm(FILE *out, const struct record *record)
{
	escape_print(out, record->comm[0] ? record->comm : "?", ESCAPE_FOLDED);
}

static void fold_branches(FILE *out, const struct record *record)
{
	struct functions functions = {};
	struct call_paths paths = {};
	struct replay replay;

	replay_record(&replay, record, &functions);
	sum_paths(&paths, &replay);
	for (size_t i = 0; i < paths.count; i++) {
		if (!paths.all[i]->branches)
			continue;
		print_comm(out, record);
		print_path(out, paths.all[i]);
		fprintf(out, " %" PRIu64 "\n", paths.all[i]->branches);
	}
	hashmap_clear(&paths.by_caller, free);
	free(paths.all);
	replay_clear(&replay);
	functions_clear(&functions);
}

static void fold_stack(FILE *out, const struct record *record)
{
	if (record->flags & RECORD_FLAG_UNVERIFIED)
		pr_warn("the calls of thread %d are unverified: its stack does not confirm them",
			record->tid);
	print_comm(out, record);
	if (record->flags & LBR_STACK_FLAG_TRUNCATED)
		fputs(";[truncated]", out);
	if (record->flags & LBR_STACK_FLAG_PARTIAL)
		fputs(";[partial]", out);
	for (size_t i = record->nr_frames; i--;) {
		char *label = frame_label(&record->frames[i]);

		if ((record->flags & LBR_STACK_FLAG_GAP) && i == record->gap_after)
			fputs(";[gap]", out);
		fputc(';', out);
		escape_print(out, label, ESCAPE_FOLDED);
		free(label);
	}
	fputs(" 1\n", out);
}

void view_history_folded(FILE *out, const struct history *history)
{
	for (size_t i = 0; i < history->nr_records; i++) {
		if (history->records[i].nr_branches)
			fold_branches(out, &history->records[i]);
		else if (history->records[i].nr_frames)
			fold_stack(out, &history->records[i]);
	}
}

static void print_branch_entries(FILE *out, const struct record *record)
{
	for (size_t i = 0; i < record->nr_branches; i++) {
		const struct branch *branch = &record->branches[i];

		fprintf(out, "0x%" PRIx64 "/0x%" PRIx64 "%c", branch->from.address,
			branch->to.address,
			branch->after_gap || i + 1 == record->nr_branches ? '\n' : ' ');
	}
}

static void print_call_entries(FILE *out, const struct record *record)
{
	const char *separator = "";

	for (size_t i = 0; i < record->nr_frames; i++) {
		const struct frame *frame = &record->frames[i];

		if (frame->kind != FRAME_CALL && frame->kind != FRAME_SIGNAL)
			continue;
		fprintf(out, "%s0x%" PRIx64 "/0x%" PRIx64, separator, frame->address,
			frame->target);
		separator = " ";
	}
	if (*separator)
		fputc('\n', out);
}

void view_history_branches(FILE *out, const struct history *history)
{
	for (size_t i = 0; i < history->nr_records; i++) {
		if (history->records[i].mode == LBR_STACK_MODE_CALL_STACK)
			print_call_entries(out, &history->records[i]);
		else
			print_branch_entries(out, &history->records[i]);
	}
}
