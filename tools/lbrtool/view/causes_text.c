// SPDX-License-Identifier: GPL-2.0
/* For each cause: a sentence, the longest chain that leads to it, and the last stack. */
#include <stdlib.h>

#include "util/color.h"
#include "util/duration.h"
#include "util/escape.h"
#include "view/causes.h"
#include "view/threads.h"

/* A longer chain is printed without its middle. */
#define STEPS_SHOWN	12
#define THREADS_SHOWN	6

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static const char *verdict(const struct trail *last)
{
	const struct wait *wait = wait_of(last->thread);

	switch (last->end) {
	case END_STOPPED:
		return wait->purpose == AWAITS_THAW ? "is frozen" : "is stopped";
	case END_RUNNING:
		return "is running";
	case END_IO:
		return wait->purpose == AWAITS_TERMINAL ? "waits for its terminal" :
							  "waits for I/O or for the kernel";
	case END_REMOTE:
		return "waits for another machine";
	case END_SLEEPING:
		return wait->purpose == AWAITS_TIME ? "sleeps" : "waits for an event";
	default:
		return "waits, and it is not known for whom";
	}
}

static void print_heading(FILE *out, const struct cause *cause)
{
	const struct chain *chain = cause->chains;
	const struct trail *last = chain->steps[chain->nr_steps - 1];
	size_t members = chain->nr_steps - chain->cycle_start;

	fputs(color(out, COLOR_RED), out);
	if (cause->end == END_DEADLOCK) {
		fprintf(out, "Deadlock of %zu thread%s", members, plural(members));
	} else if (last->next) {
		fprintf(out, "Cycle of %zu waits, which a timeout or another thread may end",
			members);
	} else {
		fputs("Cause: ", out);
		view_thread_name(out, last->thread);
		fprintf(out, " %s", verdict(last));
		if (cause->nr_alike > 1)
			fprintf(out, ", with %zu more of its threads", cause->nr_alike - 1);
	}
	if (cause->nr_held_up)
		fprintf(out, "; it holds up %zu thread%s", cause->nr_held_up,
			plural(cause->nr_held_up));
	fprintf(out, "%s\n", color(out, COLOR_RESET));
}

static void print_step(FILE *out, const struct trail *step)
{
	const struct thread *thread = step->thread;
	char *function = thread_own_function(thread), *words = step_in_words(step);
	u64 ns = wait_of(thread)->same_place_ns ?: thread->blocked_ns;

	fputs("  ", out);
	view_thread_name(out, thread);
	if (thread->tid != thread->pid)
		fprintf(out, " of process %d", thread->pid);
	if (function) {
		fputs(" in ", out);
		color_print_name(out, COLOR_BOLD, function);
	}
	if (ns)
		fprintf(out, ", for %s", duration_format(ns).text);
	fputs(step->is_guess ? "\n      likely " : "\n      ", out);
	color_print_name(out, COLOR_YELLOW, words);
	fputc('\n', out);
	free(function);
	free(words);
}

/* Those that the chain does not name. */
static void print_others(FILE *out, const struct cause *cause)
{
	struct hashmap in_chain = { };
	size_t count = 0;

	for (size_t i = 0; i < cause->chains->nr_steps; i++)
		hashmap_insert(&in_chain, &cause->chains->steps[i]->thread->tid,
			       sizeof(pid_t))->value = &in_chain;
	for (size_t i = 0; i < cause->nr_held_up; i++) {
		if (hashmap_get(&in_chain, &cause->held_up[i]->tid, sizeof(pid_t)) ||
		    ++count > THREADS_SHOWN)
			continue;
		fputs(count > 1 ? ", " : "  also held up: ", out);
		view_thread_name(out, cause->held_up[i]);
	}
	if (count > THREADS_SHOWN)
		fprintf(out, " and %zu more", count - THREADS_SHOWN);
	if (count)
		fputc('\n', out);
	hashmap_clear(&in_chain, NULL);
}

static void print_cause(const struct report *report, const struct cause *cause,
			struct hashmap *files)
{
	const struct chain *chain = cause->chains;
	const struct thread *last = chain->steps[chain->nr_steps - 1]->thread;
	FILE *out = report->out;

	print_heading(out, cause);
	for (size_t i = 0; i < chain->nr_steps; i++) {
		if (i < STEPS_SHOWN / 2 || i + STEPS_SHOWN / 2 >= chain->nr_steps)
			print_step(out, chain->steps[i]);
		else if (i == STEPS_SHOWN / 2)
			fprintf(out, "  ... %zu more; --json has them all\n",
				chain->nr_steps - STEPS_SHOWN);
	}
	print_others(out, cause);
	fputs("\nThread ", out);
	view_thread_name(out, last);
	fputs(":\n", out);
	view_process_text(out, snapshot_process_of(report->snapshot, last));
	view_thread_stacks(report, last, files);
}

static void print_no_cause(FILE *out, const struct snapshot *snapshot)
{
	size_t asked = 0, unread = 0;

	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		const struct thread *thread = &snapshot->threads[i];

		asked += thread->asked_about;
		unread += thread->asked_about && !thread->wait && thread->note;
	}
	fprintf(out, "No cause found in %zu thread%s: ", asked, plural(asked));
	if (unread)
		fprintf(out, "%zu could not be read.\n", unread);
	else
		fputs("none is held up by a thread, a process or a device.\n", out);
	fputs("'lbrtool show' says where each one is.\n", out);
}

void view_causes_text(const struct report *report, const struct causes *causes)
{
	size_t shown = min_u64(causes->count, report->top ?: causes->count);
	struct hashmap files = { };

	if (!causes->count)
		print_no_cause(report->out, causes->snapshot);
	for (size_t i = 0; i < shown; i++) {
		if (i)
			fputc('\n', report->out);
		print_cause(report, &causes->all[i], &files);
	}
	if (shown < causes->count)
		fprintf(report->out, "\n%zu more cause%s; '--top 0' prints all\n",
			causes->count - shown, plural(causes->count - shown));
	hashmap_clear(&files, NULL);
}
