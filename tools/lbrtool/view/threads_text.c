// SPDX-License-Identifier: GPL-2.0
/* Threads with equal stacks, in groups, those most likely to be the trouble first. */
#include <inttypes.h>
#include <string.h>

#include "model/wait.h"
#include "util/alloc.h"
#include "util/color.h"
#include "util/duration.h"
#include "util/escape.h"
#include "util/hashmap.h"
#include "view/history.h"
#include "view/stack.h"
#include "view/threads.h"

#define THREADS_SHOWN	8
#define WAITS_SHOWN	4

struct group {
	const struct record **members;
	size_t nr;
};

static const struct wait *wait_of(const struct record *record)
{
	static const struct wait nothing;

	return record->wait ?: &nothing;
}

static u64 hash_text(u64 hash, const char *text)
{
	return hash * 31 + (text ? hash_bytes(text, strlen(text)) : 0);
}

/* Everything that a group prints only once. Frames are compared by file, to span processes. */
static struct hashmap_entry *find_group(struct hashmap *groups, const struct record *record)
{
	const struct wait *wait = wait_of(record);
	u64 *key = xcalloc(5 + 4 * record->nr_frames, sizeof(*key)), *at = key;
	u64 words = hash_text(hash_text(0, record->note), wait->syscall);
	struct hashmap_entry *entry;

	for (size_t i = 0; i < record->nr_kernel_frames; i++)
		words = hash_text(words, record->kernel_frames[i]);
	*at++ = words;
	*at++ = record->flags;
	*at++ = record->flags & LBR_STACK_FLAG_GAP ? record->gap_after : 0;
	*at++ = record->nr_branches ? record->tid : 0;
	*at++ = record->state << 8 | record->source << 2 | !wait->deadlock << 1 |
		!wait->wakeups_per_second;
	for (size_t i = 0; i < record->nr_frames; i++) {
		const struct frame *frame = &record->frames[i];

		*at++ = (uintptr_t)frame->dso;
		*at++ = frame->dso ? frame->offset : frame->address;
		*at++ = frame->kind << 8 | frame->origin;
		*at++ = (uintptr_t)frame_details(record, i, false).tail_call;
	}
	entry = hashmap_insert(groups, key, (at - key) * sizeof(*key));
	free(key);
	return entry;
}

static int urgency(const struct record *record)
{
	if (wait_of(record)->deadlock)
		return 3;
	if (record->state == 'D')
		return 2;
	return wait_of(record)->owner && !wait_of(record)->owner_is_process;
}

static int compare_groups(const void *left, const void *right)
{
	const struct record *a = ((const struct group *)left)->members[0];
	const struct record *b = ((const struct group *)right)->members[0];

	return urgency(b) - urgency(a) ?: (a > b) - (a < b);
}

static void print_thread(FILE *out, const struct record *record)
{
	fprintf(out, "%d (", record->tid);
	escape_print(out, record->comm, ESCAPE_TERMINAL);
	fputc(')', out);
}

static void print_deadlock(FILE *out, const struct record *record)
{
	const struct wait *wait = wait_of(record);

	/* Every member has the cycle; the one with the lowest id speaks for it. */
	for (size_t i = 0; i < wait->deadlock_length; i++)
		if (wait->deadlock[i] < record->tid)
			return;
	if (!wait->deadlock_length)
		return;
	fprintf(out, "%sDeadlock:%s thread ", color(out, COLOR_RED), color(out, COLOR_RESET));
	print_thread(out, record);
	for (size_t i = 1; i < wait->deadlock_length; i++)
		fprintf(out, " waits for %d, which", wait->deadlock[i]);
	if (wait->deadlock_length > 1)
		fprintf(out, " waits for %d\n\n", record->tid);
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
	const struct record *first = group->members[0];
	u64 shortest = UINT64_MAX, longest = 0, wakeups = 0;

	for (size_t i = 0; i < group->nr; i++) {
		const struct record *record = group->members[i];

		shortest = min_u64(shortest, record->blocked_ns ?: UINT64_MAX);
		longest = max_u64(longest, record->blocked_ns);
		wakeups += wait_of(record)->wakeups_per_second;
	}
	fputs(color(out, urgency(first) > 1 ? COLOR_RED : COLOR_BOLD), out);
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
	const struct record *first = group->members[0];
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
	return xasprintf("%s%s%s%s%s", wait->syscall, wait->object ? " on " : "",
			 wait->object ?: "", wait->has_timeout ? ", timeout " : "",
			 wait->has_timeout ? duration_format(wait->timeout_ns).text : "");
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
			fprintf(out, "  [thread %d]", ((struct record *)shown[k]->value)->tid);
		fputc('\n', out);
	}
	if (seen.count > WAITS_SHOWN)
		fprintf(out, "           and %zu more; --json has them all\n",
			seen.count - WAITS_SHOWN);
	hashmap_clear(&seen, NULL);
}

static void print_kernel_frames(FILE *out, const struct record *record)
{
	for (size_t i = 0; i < record->nr_kernel_frames; i++) {
		fputs(i ? " < " : "  kernel   ", out);
		color_print_name(out, COLOR_DIM, record->kernel_frames[i]);
	}
	if (record->nr_kernel_frames)
		fputc('\n', out);
}

static void print_source(FILE *out, const struct record *record)
{
	bool joined = false;

	for (size_t i = 0; i < record->nr_frames; i++)
		joined |= record->frames[i].origin == ORIGIN_UNWIND && record->source == ORIGIN_LBR;
	fprintf(out, "  stack    from %s%s", origin_name(record->source),
		joined ? " and unwind" : "");
	for (u32 flag = 1; flag && flag <= record->flags; flag <<= 1)
		if ((record->flags & flag) && flag_name(flag))
			fprintf(out, ", %s%s%s", color(out, COLOR_YELLOW), flag_name(flag),
				color(out, COLOR_RESET));
	fputc('\n', out);
}

static void print_group(FILE *out, const struct group *group, bool source_lines)
{
	const struct record *first = group->members[0];

	print_heading(out, group);
	if (wait_of(first)->syscall)
		print_waits(out, group);
	print_kernel_frames(out, first);
	if (first->note) {
		fputs("  note     ", out);
		color_print_name(out, COLOR_YELLOW, first->note);
		fputc('\n', out);
	}
	if (first->nr_frames) {
		print_source(out, first);
		view_stack_text(out, first, source_lines);
	}
	if (first->nr_branches)
		view_branches_text(out, first, HISTORY_BRIEF);
}

void view_threads_text(FILE *out, const struct threads_view *view)
{
	struct group *groups = xcalloc(view->nr_records, sizeof(*groups));
	struct hashmap by_stack = { };
	size_t nr_groups = 0;

	for (size_t i = 0; i < view->nr_records; i++) {
		struct hashmap_entry *entry = find_group(&by_stack, &view->records[i]);
		struct group *group = entry->value ?: &groups[nr_groups++];

		entry->value = group;
		group->members = array_grow(group->members, group->nr, sizeof(*group->members));
		group->members[group->nr++] = &view->records[i];
		print_deadlock(out, &view->records[i]);
	}
	hashmap_clear(&by_stack, NULL);
	qsort(groups, nr_groups, sizeof(*groups), compare_groups);
	for (size_t i = 0; i < nr_groups; i++) {
		if (i)
			fputc('\n', out);
		print_group(out, &groups[i], view->source_lines);
		free(groups[i].members);
	}
	free(groups);
}
