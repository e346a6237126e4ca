// SPDX-License-Identifier: GPL-2.0
/* Threads with equal stacks, in groups, those most likely to be the trouble first. */
#include <inttypes.h>
#include <string.h>

#include "analysis/groups.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/color.h"
#include "util/duration.h"
#include "util/escape.h"
#include "view/tasks.h"
#include "view/threads.h"

#define THREADS_SHOWN	8
#define WAITS_SHOWN	4

static const char *state_name(char state)
{
	switch (state) {
	case 'R':
		return "running";
	case 'S':
		return "sleeping";
	case 'D':
		return "in uninterruptible sleep";
	case 'T':
		return "stopped";
	case 't':
		return "stopped by a tracer";
	case 'Z':
	case 'X':
		return "exited";
	case 'I':
		return "idle";
	case 'P':
		return "parked";
	default:
		return "last seen";
	}
}

void view_thread_name(FILE *out, const struct thread *thread)
{
	fprintf(out, "%d (", thread->tid);
	escape_print(out, thread->name ?: thread->comm, ESCAPE_TERMINAL);
	fputc(')', out);
}

char *thread_own_function(const struct thread *thread)
{
	struct stack user = stack_user_part(&thread->stack);
	const struct frame *own = NULL, *named = NULL;

	for (const struct frame *frame = user.frames; frame < user.frames + user.nr_frames;
	     frame++) {
		if (frame->domain == FRAME_RUNTIME)
			return xstrdup(frame_name_of(frame->name)->function ?: "??");
		if (frame_is_in_c_library(frame))
			continue;
		own = own ?: frame;
		if (!named && frame_symbol(frame) &&
		    strcmp(frame_symbol(frame)->name, "_start") != 0)
			named = frame;
	}
	return user.nr_frames ? frame_label(named ?: own ?: user.frames) : NULL;
}

static void print_range(FILE *out, const char *prefix, const char *low, const char *high)
{
	fprintf(out, "%s%s", prefix, low);
	if (strcmp(low, high) != 0)
		fprintf(out, " to %s", high);
}

static const char *state_in_words(const struct thread *thread)
{
	if (wait_of(thread)->deadlock)
		return "deadlocked";
	return wait_of(thread)->purpose == AWAITS_THAW ? "frozen" : state_name(thread->state);
}

static void print_state(FILE *out, const struct group *group)
{
	const struct thread *first = group->members[0];
	u64 shortest = UINT64_MAX, longest = 0, wakeups = 0;
	bool stays = wait_of(first)->same_place_ns;

	for (size_t i = 0; i < group->nr; i++) {
		const struct thread *thread = group->members[i];
		u64 ns = stays ? thread->wait->same_place_ns : thread->blocked_ns;

		shortest = min_u64(shortest, ns ?: UINT64_MAX);
		longest = max_u64(longest, ns);
		wakeups += wait_of(thread)->wakeups_per_second;
	}
	fputs(color(out, wait_of(first)->deadlock || first->state == 'D' ? COLOR_RED : COLOR_BOLD),
	      out);
	if (wakeups && !wait_of(first)->deadlock)
		fprintf(out, "polling, about %" PRIu64 " wakeups a second%s", wakeups / group->nr,
			group->nr > 1 ? " each" : "");
	else
		fputs(state_in_words(first), out);
	if (stays)
		fprintf(out, "; it wakes only to wait here again, and has for at least %s",
			duration_format(shortest).text);
	else if (longest && !wakeups)
		print_range(out, " for ", duration_format(shortest).text,
			    duration_format(longest).text);
	fprintf(out, "%s\n", color(out, COLOR_RESET));
}

static void print_heading(FILE *out, const struct group *group)
{
	const struct thread *first = group->members[0];
	size_t nr_processes = 1;

	for (size_t i = 1; i < group->nr; i++)
		nr_processes += group->members[i]->pid != group->members[i - 1]->pid;
	if (group->nr == 1) {
		fputs("Thread ", out);
		view_thread_name(out, first);
	} else {
		fprintf(out, "%zu threads", group->nr);
	}
	if (nr_processes > 1)
		fprintf(out, " of %zu processes", nr_processes);
	else if (group->nr > 1 || first->tid != first->pid)
		fprintf(out, " of process %d", first->pid);
	fputs(": ", out);
	print_state(out, group);
	if (group->nr == 1)
		return;

	for (size_t i = 0; i < group->nr && i < THREADS_SHOWN; i++) {
		fputs(i ? ", " : "  threads  ", out);
		view_thread_name(out, group->members[i]);
	}
	if (group->nr > THREADS_SHOWN)
		fprintf(out, " and %zu more", group->nr - THREADS_SHOWN);
	fputc('\n', out);
}

/* A line for each different thing that the members wait for. */
static void print_waits(FILE *out, const struct group *group)
{
	struct hashmap_entry *shown[WAITS_SHOWN] = { };
	size_t sharers[WAITS_SHOWN] = { };
	struct hashmap seen = { };

	for (size_t i = 0; i < group->nr; i++) {
		char *words = wait_in_words(group->members[i]->wait);
		struct hashmap_entry *entry = hashmap_insert(&seen, words, strlen(words));

		if (!entry->value && seen.count <= WAITS_SHOWN)
			shown[seen.count - 1] = entry;
		entry->value = entry->value ?: (void *)group->members[i];
		for (size_t k = 0; k < WAITS_SHOWN && shown[k]; k++)
			sharers[k] += shown[k] == entry;
		free(words);
	}
	for (size_t k = 0; k < WAITS_SHOWN && shown[k]; k++) {
		fputs(k ? "           " : "  waits in ", out);
		color_print_name(out, COLOR_YELLOW, shown[k]->key);
		if (seen.count > 1 && sharers[k] > 1)
			fprintf(out, "  [%zu threads]", sharers[k]);
		else if (seen.count > 1)
			fprintf(out, "  [thread %d]", ((struct thread *)shown[k]->value)->tid);
		fputc('\n', out);
	}
	if (seen.count > WAITS_SHOWN)
		fprintf(out, "           and %zu more; --json has them all\n",
			seen.count - WAITS_SHOWN);
	hashmap_clear(&seen, NULL);
}

static void print_kernel_frames(FILE *out, struct stack kernel)
{
	for (size_t i = 0; i < kernel.nr_frames; i++) {
		fputs(i ? " < " : "  kernel   ", out);
		color_print_name(out, COLOR_DIM, frame_name_of(kernel.frames[i].name)->function ?:
				 "??");
	}
	if (kernel.nr_frames)
		fputc('\n', out);
}

static void print_source(FILE *out, const struct stack *stack, bool sampled)
{
	const char *flags[MAX_FLAG_NAMES];
	size_t nr_flags = flag_names(stack->flags, flags);
	bool joined = false;

	for (size_t i = 0; i < stack->nr_frames; i++)
		joined |= stack->frames[i].origin == ORIGIN_UNWIND && stack->source == ORIGIN_LBR;
	fprintf(out, "  stack    from %s%s", origin_name(stack->source), joined ? " and unwind" :
		sampled ? " of a sample" : "");
	for (size_t i = 0; i < nr_flags; i++)
		fprintf(out, ", %s%s%s", color(out, COLOR_YELLOW), flags[i],
			color(out, COLOR_RESET));
	fputc('\n', out);
}

void view_thread_stacks(const struct report *report, const struct thread *thread,
			struct hashmap *files)
{
	FILE *out = report->out;

	print_kernel_frames(out, stack_kernel_part(&thread->stack));
	if (thread->note) {
		fputs("  note     ", out);
		color_print_name(out, COLOR_YELLOW, thread->note);
		fputc('\n', out);
	}
	if (stack_user_part(&thread->stack).nr_frames) {
		print_source(out, &thread->stack, thread->sampled);
		view_stack_text_once(out, &thread->stack, report->source_lines, files);
	}
	if (thread->record.nr_branches)
		view_branches_text(out, &thread->record, HISTORY_BRIEF);
}

static void print_group(const struct report *report, const struct group *group,
			struct hashmap *files)
{
	const struct thread *first = group->members[0];

	print_heading(report->out, group);
	/* The summary has a process that is the only one. */
	if (report->snapshot->nr_processes > 1)
		view_process_text(report->out, snapshot_process_of(report->snapshot, first));
	if (wait_of(first)->syscall)
		print_waits(report->out, group);
	view_thread_stacks(report, first, files);
}

void view_threads_text(struct report *report)
{
	struct hashmap files = { };
	struct group *groups;
	size_t nr_groups = groups_make(report->snapshot, &groups), printed = 0;

	view_threads_summary(report->out, report->snapshot);
	for (size_t i = 0; i < nr_groups; i++) {
		print_group(report, &groups[i], &files);
		printed += groups[i].nr;
		if (printed < report->snapshot->nr_threads)
			fputc('\n', report->out);
	}
	view_folded_threads(report->out, report->snapshot);
	groups_free(groups, nr_groups);
	hashmap_clear(&files, NULL);
	view_tasks_text(report->out, &report->snapshot->tasks);
}
