// SPDX-License-Identifier: GPL-2.0
#include <linux/futex.h>

#include "analysis/causes.h"
#include "util/alloc.h"

/* Each chain repeats the way to its cause, so many long ones would swamp the output. */
#define MAX_CHAINS 16

/* A cause while it is gathered. */
struct candidate {
	struct cause cause;
	const struct trail **starts;	/* the best of each process that was asked about */
	size_t nr_starts;
};

/* Whether every thread of the process, from this one on, sleeps on a futex of its own. */
static bool nothing_can_wake(const struct causes *causes, const struct trail *trail)
{
	const struct trail *end = causes->trails + causes->snapshot->nr_threads;

	for (const struct trail *at = trail; at < end && at->thread->pid == trail->thread->pid;
	     at++) {
		const struct wait *wait = wait_of(at->thread);

		if (wait->has_timeout ||
		    (wait->resource.kind != RESOURCE_THREAD_EXIT &&
		     !(wait->resource.address && (wait->args[1] & FUTEX_PRIVATE_FLAG))))
			return false;
	}
	return true;
}

/*
 * The first thread of a program that was named, and that is no server, is worth explaining
 * even if it is not stuck: the user has asked what it is waiting for.
 */
static bool is_worth_a_word(const struct causes *causes, const struct trail *trail)
{
	const struct thread *thread = trail->thread;

	if (thread->tid != thread->pid || trail->serves)
		return false;
	if (trail->concern == CONCERN_MILD || nothing_can_wake(causes, trail))
		return true;
	return trail->last->thread->pid != thread->pid && trail->holder->tie == TIE_INPUT &&
	       !(trail->last->serves && trail->holder->role == HOLDER_CHILD) &&
	       wait_of(trail->last->thread)->purpose != AWAITS_US;
}

static bool is_held_up(const struct trail *trail)
{
	return trail->next && trail->concern != CONCERN_NONE;
}

static bool may_start_chain(const struct causes *causes, const struct trail *trail,
			    bool whole_machine)
{
	if (!trail->thread->asked_about)
		return false;
	if (whole_machine)
		return is_held_up(trail) ||
		       (trail->concern == CONCERN_STUCK && trail->end != END_RUNNING);
	return is_held_up(trail) || trail->concern == CONCERN_STUCK ||
	       is_worth_a_word(causes, trail);
}

/* Threads of one process are one cause if they are stopped, or if none waits for them. */
static struct candidate *find_candidate(struct hashmap *candidates, const struct trail *last,
					bool is_awaited)
{
	pid_t key[] = {
		last->thread->pid, last->end,
		is_awaited && last->end != END_STOPPED ? last->thread->tid : 0,
	};

	return hashmap_get_or_new(candidates, key, sizeof(key), sizeof(struct candidate));
}

/* The threads of a process come one after another. */
static void add_start(struct candidate *candidate, const struct trail *trail)
{
	const struct trail **previous = candidate->nr_starts ?
					&candidate->starts[candidate->nr_starts - 1] : NULL;

	if (!previous || (*previous)->thread->pid != trail->thread->pid)
		*array_add(candidate->starts, candidate->nr_starts) = trail;
	else if (trail->length > (*previous)->length)
		*previous = trail;
}

static int compare_starts(const void *left, const void *right)
{
	const struct trail *a = *(const struct trail **)left, *b = *(const struct trail **)right;

	return compare_u64(b->length, a->length) ?: compare_u64(a->thread->tid, b->thread->tid);
}

static struct chain write_out(const struct trail *trail)
{
	struct hashmap positions = { };
	struct chain chain = { };

	for (; trail; trail = trail->next) {
		size_t *position = hashmap_get_or_new(&positions, &trail->thread->tid,
						      sizeof(pid_t), sizeof(*position));

		if (*position) {
			chain.cycle_start = *position - 1;
			break;
		}
		*array_add(chain.steps, chain.nr_steps) = trail;
		*position = chain.nr_steps;
	}
	hashmap_clear(&positions, free);
	return chain;
}

static void add_cause(struct causes *causes, struct candidate *candidate, size_t max_chains)
{
	struct cause *cause = array_add(causes->all, causes->count);

	*cause = candidate->cause;
	qsort(candidate->starts, candidate->nr_starts, sizeof(struct trail *), compare_starts);
	for (size_t i = 0; i < candidate->nr_starts && i < max_chains; i++)
		*array_add(cause->chains, cause->nr_chains) = write_out(candidate->starts[i]);
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return compare_u64(b->nr_held_up, a->nr_held_up) ?: compare_u64(b->end, a->end) ?:
	       compare_u64(a->chains->steps[0]->thread->tid, b->chains->steps[0]->thread->tid);
}

static void gather(const struct causes *causes, struct hashmap *candidates, bool whole_machine)
{
	const struct trail *trails = causes->trails, *end = trails + causes->snapshot->nr_threads;
	bool *is_awaited = xcalloc(end - trails, sizeof(*is_awaited));

	for (const struct trail *trail = trails; trail < end; trail++)
		is_awaited[trail->last - trails] |= is_held_up(trail);
	for (const struct trail *trail = trails; trail < end; trail++) {
		bool starts = may_start_chain(causes, trail, whole_machine);
		struct candidate *candidate = find_candidate(candidates, trail->last,
							     is_awaited[trail->last - trails]);
		struct cause *cause = &candidate->cause;

		cause->end = trail->end;
		if (trail->next && (starts || is_held_up(trail)))
			*array_add(cause->held_up, cause->nr_held_up) = trail->thread;
		cause->nr_alike += !trail->next && trail->concern == CONCERN_STUCK;
		if (starts)
			add_start(candidate, trail);
	}
	free(is_awaited);
}

void causes_find(struct causes *causes, struct snapshot *snapshot, bool whole_machine)
{
	struct hashmap candidates = { };
	struct hashmap_entry *entry;
	struct wait_graph graph;

	wait_graph_build(&graph, snapshot);
	*causes = (struct causes){ snapshot, .trails = trails_follow(&graph, whole_machine) };
	wait_graph_clear(&graph);
	gather(causes, &candidates, whole_machine);
	for (size_t at = 0; (entry = hashmap_next(&candidates, &at));) {
		struct candidate *candidate = entry->value;

		if (candidate->nr_starts)
			add_cause(causes, candidate, whole_machine ? 1 : MAX_CHAINS);
		else
			free(candidate->cause.held_up);
		free(candidate->starts);
	}
	hashmap_clear(&candidates, free);
	if (causes->count)
		qsort(causes->all, causes->count, sizeof(*causes->all), compare_causes);
}

void causes_clear(struct causes *causes)
{
	for (struct cause *cause = causes->all; cause < causes->all + causes->count; cause++) {
		for (size_t i = 0; i < cause->nr_chains; i++)
			free(cause->chains[i].steps);
		free(cause->chains);
		free(cause->held_up);
	}
	free(causes->all);
	free(causes->trails);
}
