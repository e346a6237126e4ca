// SPDX-License-Identifier: GPL-2.0
/* The formats for other programs to read line by line. */
#include <inttypes.h>
#include <linux/perf_event.h>

#include "analysis/fold.h"
#include "stack/replay.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/error.h"
#include "view/parts.h"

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
	const void *key[] = { caller, function };
	struct call_path *path = hashmap_get_or_new(&paths->by_caller, key, sizeof(key),
						    sizeof(*path));

	if (!path->function) {
		*path = (struct call_path){ caller, function, 0 };
		*array_add(paths->all, paths->count) = path;
	}
	return path;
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

static char *fold_comm(const struct thread *thread)
{
	char *line = NULL;

	folded_append(&line, thread->comm[0] ? thread->comm : "?");
	return line;
}

static void fold_path(char **line, const struct call_path *path)
{
	if (path->caller)
		fold_path(line, path->caller);
	folded_append(line, path->function->name);
}

static void fold_branches(FILE *out, const struct thread *thread)
{
	struct call_paths paths = {};
	struct replay replay;

	replay_record(&replay, &thread->record);
	sum_paths(&paths, &replay);
	for (size_t i = 0; i < paths.count; i++) {
		char *line;

		if (!paths.all[i]->branches)
			continue;
		line = fold_comm(thread);
		fold_path(&line, paths.all[i]);
		fprintf(out, "%s %" PRIu64 "\n", line, paths.all[i]->branches);
		free(line);
	}
	hashmap_clear(&paths.by_caller, free);
	free(paths.all);
	replay_clear(&replay);
}

static void fold_stack(FILE *out, const struct thread *thread)
{
	const struct stack *stack = &thread->stack;
	char *line = fold_comm(thread);

	if (stack->flags & STACK_FLAG_UNVERIFIED)
		pr_warn("the calls of thread %d are unverified: its stack does not confirm them",
			thread->tid);
	if (stack->flags & LBR_STACK_FLAG_TRUNCATED)
		folded_append(&line, "[truncated]");
	if (stack->flags & LBR_STACK_FLAG_PARTIAL)
		folded_append(&line, "[partial]");
	for (size_t i = stack->nr_frames; i--;) {
		char *label = frame_label(&stack->frames[i]);

		if (stack->frames[i].gap_follows)
			folded_append(&line, "[gap]");
		folded_append(&line, label);
		free(label);
	}
	fprintf(out, "%s 1\n", line);
	free(line);
}

/* "comm;outer;inner BRANCHES" */
static void print_folded(struct report *report)
{
	for (size_t i = 0; i < report->snapshot->nr_threads; i++) {
		const struct thread *thread = &report->snapshot->threads[i];

		if (thread->record.nr_branches)
			fold_branches(report->out, thread);
		else if (thread->stack.nr_frames)
			fold_stack(report->out, thread);
	}
}

const struct report_view history_folded_view = { "folded", CONTENT_HISTORY, .print = print_folded };

static void print_branch_entries(FILE *out, const struct record *record)
{
	for (size_t i = 0; i < record->nr_branches; i++) {
		const struct branch *branch = &record->branches[i];

		fprintf(out, "0x%" PRIx64 "/0x%" PRIx64 "%c", branch->from.address,
			branch->to.address,
			branch->after_gap || i + 1 == record->nr_branches ? '\n' : ' ');
	}
}

static void print_call_entries(FILE *out, const struct stack *stack)
{
	const char *separator = "";

	for (size_t i = 0; i < stack->nr_frames; i++) {
		const struct frame *frame = &stack->frames[i];

		if (frame->kind != FRAME_CALL && frame->kind != FRAME_SIGNAL)
			continue;
		fprintf(out, "%s0x%" PRIx64 "/0x%" PRIx64, separator, frame->address,
			frame->target);
		separator = " ";
	}
	if (*separator)
		fputc('\n', out);
}

/* A line for each stretch without a gap. */
static void print_entries(struct report *report)
{
	for (size_t i = 0; i < report->snapshot->nr_threads; i++) {
		const struct thread *thread = &report->snapshot->threads[i];

		if (thread->record.mode == LBR_STACK_MODE_CALL_STACK)
			print_call_entries(report->out, &thread->stack);
		else
			print_branch_entries(report->out, &thread->record);
	}
}

const struct report_view history_branches_view = {
	"branches", CONTENT_HISTORY, .print = print_entries,
};

static void print_branches(struct report *report, const struct perf_branch_entry *entries,
			   size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		fprintf(report->out, "0x%llx/0x%llx%c", entries[i].from, entries[i].to,
			i + 1 < nr ? ' ' : '\n');
}

const struct report_view branch_stacks_view = {
	"branches", CONTENT_BRANCH_STACKS, .branches = print_branches,
};
