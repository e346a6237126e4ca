// SPDX-License-Identifier: GPL-2.0
/* Threads with equal stacks, in groups, those most likely to be the trouble first. */
#include <inttypes.h>
#include <string.h>

#include "analysis/groups.h"
#include "util/alloc.h"
#include "util/color.h"
#include "util/duration.h"
#include "util/escape.h"
#include "util/hashmap.h"
#include "view/parts.h"
#include "view/tasks.h"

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

static void print_thread(FILE *out, const struct thread *thread)
{
	fprintf(out, "%d (", thread->tid);
	escape_print(out, thread->name ?: thread->comm, ESCAPE_TERMINAL);
	fputc(')', out);
}

static void print_deadlock(FILE *out, const struct thread *thread)
{
	const struct wait *wait = wait_of(thread);

	/* Every member has the cycle. Print it once, for the lowest id. */
	for (size_t i = 0; i < wait->deadlock_length; i++)
		if (wait->deadlock[i] < thread->tid)
			return;
	if (!wait->deadlock_length)
		return;
	fprintf(out, "%sDeadlock:%s thread ", color(out, COLOR_RED), color(out, COLOR_RESET));
	print_thread(out, thread);
	for (size_t i = 1; i < wait->deadlock_length; i++)
		fprintf(out, " waits for %d, which", wait->deadlock[i]);
	if (wait->deadlock_length > 1)
		fprintf(out, " waits for %d\n\n", thread->tid);
	else
		fputs(" waits for itself\n\n", out);
}

static void print_range(FILE *out, const char *prefix, const char *low, const char *high)
{
	fprintf(out, "%s%s", prefix, low);
	if (strcmp(low, high) != 0)
		fprintf(out, " to %s", high);
}

static void print_state(FILE *out, const struct group *group)
{
	const struct thread *first = group->members[0];
	u64 shortest = UINT64_MAX, longest = 0, wakeups = 0;

	for (size_t i = 0; i < group->nr; i++) {
		const struct thread *thread = group->members[i];

		shortest = min_u64(shortest, thread->blocked_ns ?: UINT64_MAX);
		longest = max_u64(longest, thread->blocked_ns);
		wakeups += wait_of(thread)->wakeups_per_second;
	}
	fputs(color(out, wait_of(first)->deadlock || first->state == 'D' ? COLOR_RED : COLOR_BOLD),
	      out);
	if (wakeups) {
		fprintf(out, "polling, about %" PRIu64 " wakeups a second%s", wakeups / group->nr,
			group->nr > 1 ? " each" : "");
	} else {
		fputs(wait_of(first)->deadlock ? "deadlocked" : state_name(first->state), out);
		if (longest)
			print_range(out, " for ", duration_format(shortest).text,
				    duration_format(longest).text);
	}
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
		print_thread(out, first);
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
		print_thread(out, group->members[i]);
	}
	if (group->nr > THREADS_SHOWN)
		fprintf(out, " and %zu more", group->nr - THREADS_SHOWN);
	fputc('\n', out);
}

static char *wait_in_words(const struct wait *wait)
{
	char *resource = wait_resource_in_words(wait), *text = xstrdup(wait->syscall);

	if (resource)
		text_append(&text, " on %s", resource);
	if (wait->has_timeout)
		text_append(&text, ", timeout %s", duration_format(wait->timeout_ns).text);
	free(resource);
	return text;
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

static void print_source(FILE *out, const struct stack *stack)
{
	const char *flags[MAX_FLAG_NAMES];
	size_t nr_flags = flag_names(stack->flags, flags);
	bool joined = false;

	for (size_t i = 0; i < stack->nr_frames; i++)
		joined |= stack->frames[i].origin == ORIGIN_UNWIND && stack->source == ORIGIN_LBR;
	fprintf(out, "  stack    from %s%s", origin_name(stack->source), joined ? " and unwind" :
		"");
	for (size_t i = 0; i < nr_flags; i++)
		fprintf(out, ", %s%s%s", color(out, COLOR_YELLOW), flags[i],
			color(out, COLOR_RESET));
	fputc('\n', out);
}

static void print_group(FILE *out, const struct group *group, bool source_lines)
{
	const struct thread *first = group->members[0];

	print_heading(out, group);
	if (wait_of(first)->syscall)
		print_waits(out, group);
	print_kernel_frames(out, stack_kernel_part(&first->stack));
	if (first->note) {
		fputs("  note     ", out);
		color_print_name(out, COLOR_YELLOW, first->note);
		fputc('\n', out);
	}
	if (stack_user_part(&first->stack).nr_frames) {
		print_source(out, &first->stack);
		view_stack_text(out, &first->stack, source_lines);
	}
	if (first->record.nr_branches)
		view_branches_text(out, &first->record, HISTORY_BRIEF);
}

void view_threads_text(struct report *report)
{
	struct group *groups;
	size_t nr_groups = groups_make(report->snapshot, &groups);

	for (size_t i = 0; i < report->snapshot->nr_threads; i++)
		print_deadlock(report->out, &report->snapshot->threads[i]);
	for (size_t i = 0; i < nr_groups; i++) {
		if (i)
			fputc('\n', report->out);
		print_group(report->out, &groups[i], report->source_lines);
	}
	groups_free(groups, nr_groups);
	view_tasks_text(report->out, &report->snapshot->tasks);
}
