// SPDX-License-Identifier: GPL-2.0
/* The lines that open and close the text of lbrtool show. */
#include <string.h>

#include "analysis/groups.h"
#include "util/alloc.h"
#include "util/color.h"
#include "util/escape.h"
#include "view/threads.h"

#define CYCLE_SHOWN	8
#define COMMAND_SHOWN	160
#define NAMES_SHOWN	4
#define FOLDS_SHOWN	12

static void print_deadlock(FILE *out, const struct thread *thread)
{
	const struct deadlock *deadlock = thread->wait->deadlock;
	size_t position = thread->wait->deadlock_position;

	fprintf(out, "%sDeadlock:%s thread ", color(out, COLOR_RED), color(out, COLOR_RESET));
	view_thread_name(out, thread);
	for (size_t i = 1; i < deadlock->length && i < CYCLE_SHOWN; i++)
		fprintf(out, " waits for %d, which",
			deadlock->tids[(position + i) % deadlock->length]);
	if (deadlock->length > CYCLE_SHOWN)
		fprintf(out, ", through %zu more,", deadlock->length - CYCLE_SHOWN);
	if (deadlock->length > 1)
		fprintf(out, " waits for %d\n\n", thread->tid);
	else
		fputs(" waits for itself\n\n", out);
}

/* Each is printed once, from the first of its members that is shown. */
static void print_deadlocks(FILE *out, const struct snapshot *snapshot)
{
	struct hashmap printed = { };

	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		const struct deadlock *deadlock = wait_of(&snapshot->threads[i])->deadlock;
		struct hashmap_entry *entry;

		if (!deadlock)
			continue;
		entry = hashmap_insert(&printed, deadlock->tids, sizeof(pid_t));
		if (!entry->value)
			print_deadlock(out, &snapshot->threads[i]);
		entry->value = entry;
	}
	hashmap_clear(&printed, NULL);
}

void view_process_text(FILE *out, const struct process *process)
{
	bool has_cgroup = process->cgroup && strcmp(process->cgroup, "/") != 0;

	if (process->command) {
		char *start = xstrndup(process->command, COMMAND_SHOWN);

		fprintf(out, "  process %d: ", process->pid);
		escape_print(out, start, ESCAPE_TERMINAL);
		fputs(strlen(process->command) > COMMAND_SHOWN ? "...\n" : "\n", out);
		free(start);
	}
	if (process->inner_pid != process->pid)
		fprintf(out, "  container pid %d\n", process->inner_pid);
	if (has_cgroup) {
		fputs("  cgroup   ", out);
		escape_print(out, process->cgroup, ESCAPE_TERMINAL);
		fputc('\n', out);
	}
}

void view_threads_summary(FILE *out, const struct snapshot *snapshot)
{
	static const char * const words[NR_STANDINGS] = {
		[STANDING_DEADLOCKED] = "deadlocked",
		[STANDING_STOPPED] = "stopped",
		[STANDING_UNINTERRUPTIBLE] = "in uninterruptible sleep",
		[STANDING_HELD_UP] = "waiting for another",
		[STANDING_RUNNING] = "running",
		[STANDING_ASLEEP] = "asleep",
		[STANDING_IDLE] = "idle",
		[STANDING_EXITED] = "exited",
	};
	size_t counts[NR_STANDINGS] = { }, nr = snapshot->nr_threads, nr_processes = 0;
	const struct thread *threads = snapshot->threads;
	const char *separator = ": ";

	if (!nr || !snapshot->nr_processes)
		return;
	print_deadlocks(out, snapshot);
	for (size_t i = 0; i < nr; i++) {
		counts[thread_standing(&threads[i])]++;
		nr_processes += !i || threads[i].pid != threads[i - 1].pid;
	}
	fprintf(out, "%sSummary%s of %zu thread%s", color(out, COLOR_BOLD), color(out, COLOR_RESET),
		nr, nr > 1 ? "s" : "");
	if (nr_processes > 1)
		fprintf(out, " in %zu processes", nr_processes);
	for (size_t i = 0; i < NR_STANDINGS; i++) {
		if (counts[i]) {
			fprintf(out, "%s%zu %s", separator, counts[i], words[i]);
			separator = ", ";
		}
	}
	fputc('\n', out);
	if (snapshot->nr_processes == 1)
		view_process_text(out, snapshot->processes);
	fputc('\n', out);
}

/* The folded threads that are in one place: "await_work (futex)". */
struct idle_place_line {
	const char *place;
	size_t count;
	const char *names[NAMES_SHOWN];
	size_t nr_names;
	bool has_more_names;
};

static void add_to_fold(struct idle_place_line *fold, const char *name)
{
	fold->count++;
	for (size_t i = 0; i < fold->nr_names; i++)
		if (!strcmp(fold->names[i], name))
			return;
	if (fold->nr_names < NAMES_SHOWN)
		fold->names[fold->nr_names++] = name;
	else
		fold->has_more_names = true;
}

static struct idle_place_line *find_fold(struct hashmap *by_place, const struct thread *thread)
{
	char *function = thread_own_function(thread);
	char *place = xasprintf("%s (%s)", function ?: "??", thread->wait->syscall);
	struct hashmap_entry *entry = hashmap_insert(by_place, place, strlen(place));
	struct idle_place_line *fold = entry->value ?: xcalloc(1, sizeof(*fold));

	entry->value = fold;
	fold->place = entry->key;
	free(function);
	free(place);
	return fold;
}

static int compare_folds(const void *left, const void *right)
{
	const struct idle_place_line *a = *(struct idle_place_line **)left;
	const struct idle_place_line *b = *(struct idle_place_line **)right;

	return compare_u64(b->count, a->count) ?: strcmp(a->place, b->place);
}

static void print_fold(FILE *out, const struct idle_place_line *fold)
{
	fprintf(out, "  %5zu in ", fold->count);
	escape_print(out, fold->place, ESCAPE_TERMINAL);
	for (size_t i = 0; i < fold->nr_names; i++) {
		fputs(i ? ", " : ": ", out);
		escape_print(out, fold->names[i], ESCAPE_TERMINAL);
	}
	fputs(fold->has_more_names ? ", ...\n" : "\n", out);
}

void view_folded_threads(FILE *out, const struct snapshot *snapshot)
{
	struct hashmap by_place = { };
	struct idle_place_line **folds = NULL, *fold;
	size_t nr = 0, total = 0;

	for (const struct thread *thread = snapshot->threads;
	     thread < snapshot->threads + snapshot->nr_threads; thread++) {
		if (!thread->is_folded)
			continue;
		fold = find_fold(&by_place, thread);
		if (!fold->count)
			*array_add(folds, nr) = fold;
		add_to_fold(fold, thread->name ?: thread->comm);
		total++;
	}
	if (!nr)
		return;
	qsort(folds, nr, sizeof(struct idle_place_line *), compare_folds);
	fprintf(out, "%zu idle threads wait for work; '--idle show' prints their stacks\n", total);
	for (size_t i = 0; i < nr && i < FOLDS_SHOWN; i++)
		print_fold(out, folds[i]);
	if (nr > FOLDS_SHOWN)
		fprintf(out, "  and the rest in %zu more places\n", nr - FOLDS_SHOWN);
	free(folds);
	hashmap_clear(&by_place, free);
}
