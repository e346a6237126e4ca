// SPDX-License-Identifier: GPL-2.0
#include "analysis/wait_graph.h"
#include "util/alloc.h"
#include "util/hashmap.h"

struct wait_graph {
	const struct snapshot *snapshot;
	struct hashmap by_tid;
};

static bool has_siblings(const struct snapshot *snapshot, const struct thread *thread)
{
	size_t index = thread - snapshot->threads;

	return (index && thread[-1].pid == thread->pid) ||
	       (index + 1 < snapshot->nr_threads && thread[1].pid == thread->pid);
}

/* The one thread that can end this thread's wait, or NULL. */
static struct thread *sole_waker(const struct wait_graph *graph, const struct thread *thread)
{
	const struct wait *wait = thread->wait;
	struct thread *holder;

	if (!wait || wait->nr_holders != 1 || wait->has_timeout || !wait->lasted)
		return NULL;
	holder = hashmap_get(&graph->by_tid, &wait->holders->id, sizeof(pid_t));
	if (holder && wait->holders->is_process && has_siblings(graph->snapshot, holder))
		return NULL;
	return holder;
}

static void mark_cycle(const struct wait_graph *graph, struct thread *first)
{
	struct thread *member = first;

	do {
		struct wait *wait = member->wait;
		const struct thread *next = member;

		do {
			*array_add(wait->deadlock, wait->deadlock_length) = next->tid;
			next = sole_waker(graph, next);
		} while (next != member);
		member = sole_waker(graph, member);
	} while (member != first);
}

void wait_graph_find_deadlocks(struct snapshot *snapshot)
{
	/* The number of the walk that first came to each thread. */
	size_t *walk_of = xcalloc(snapshot->nr_threads, sizeof(*walk_of));
	struct wait_graph graph = { .snapshot = snapshot };
	struct thread *threads = snapshot->threads;

	for (size_t i = 0; i < snapshot->nr_threads; i++)
		hashmap_insert(&graph.by_tid, &threads[i].tid, sizeof(pid_t))->value = &threads[i];
	for (size_t walk = 1; walk <= snapshot->nr_threads; walk++) {
		struct thread *at = &threads[walk - 1];

		for (; at && !walk_of[at - threads]; at = sole_waker(&graph, at))
			walk_of[at - threads] = walk;
		if (at && walk_of[at - threads] == walk)
			mark_cycle(&graph, at);
	}
	hashmap_clear(&graph.by_tid, NULL);
	free(walk_of);
}
