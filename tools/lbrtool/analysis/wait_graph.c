// SPDX-License-Identifier: GPL-2.0
/*
 * Any holder can end a wait, and any thread can act for its process. So all threads begin
 * as doomed, and hope spreads backwards from those that can go on by themselves.
 */
#include "analysis/wait_graph.h"
#include "util/alloc.h"

struct waiters {
	struct wait_node **all;
	size_t count;
};

struct rescue {
	struct waiters *of_thread;	/* by the index of the thread that they wait for */
	struct waiters *of_process;	/* likewise */
	struct waiters saved;		/* those whose waiters are still to be told */
};

struct wait_node *wait_graph_find(const struct wait_graph *graph, const struct holder *holder)
{
	return hashmap_get(&graph->by_tid, &holder->id, sizeof(holder->id));
}

static bool only_holders_can_end(const struct wait *wait)
{
	if (!wait->nr_holders || wait->has_other_wakers)
		return false;
	return wait->same_place_ns || (wait->lasted && !wait->has_timeout);
}

/* Lists the node as a waiter of each holder. False if a holder is not wholly known. */
static bool enlist(const struct wait_graph *graph, struct rescue *rescue, struct wait_node *node)
{
	const struct wait *wait = node->thread->wait;

	for (size_t i = 0; i < wait->nr_holders; i++) {
		const struct wait_node *holder = wait_graph_find(graph, &wait->holders[i]);
		struct waiters *waiters;

		if (!holder)
			return false;
		if (!wait->holders[i].is_process)
			waiters = &rescue->of_thread[holder - graph->nodes];
		else if (snapshot_process_of(graph->snapshot, holder->thread)->is_whole)
			waiters = &rescue->of_process[holder->thread->process_index];
		else
			return false;
		*array_add(waiters->all, waiters->count) = node;
	}
	return true;
}

static void save_waiters(struct rescue *rescue, struct waiters *waiters)
{
	for (size_t i = 0; i < waiters->count; i++) {
		if (waiters->all[i]->doomed)
			rescue->saved.all[rescue->saved.count++] = waiters->all[i];
		waiters->all[i]->doomed = false;
	}
	free(waiters->all);
	*waiters = (struct waiters){ };
}

/* A first thread that has exited is listed as long as its process has others. */
static bool is_dead_leader(const struct wait_graph *graph, const struct wait_node *node)
{
	return thread_has_exited(node->thread) &&
	       node + 1 < graph->nodes + graph->snapshot->nr_threads &&
	       node[1].thread->pid == node->thread->pid;
}

static void find_doomed(const struct wait_graph *graph)
{
	size_t nr = graph->snapshot->nr_threads, nr_processes = graph->snapshot->nr_processes;
	struct rescue rescue = {
		.of_thread = xcalloc(nr, sizeof(struct waiters)),
		.of_process = xcalloc(nr_processes, sizeof(struct waiters)),
		.saved.all = xcalloc(nr, sizeof(struct wait_node *)),
	};

	for (struct wait_node *node = graph->nodes; node < graph->nodes + nr; node++) {
		node->doomed = only_holders_can_end(wait_of(node->thread)) &&
			       enlist(graph, &rescue, node);
		if (!node->doomed)
			rescue.saved.all[rescue.saved.count++] = node;
	}
	while (rescue.saved.count) {
		const struct wait_node *node = rescue.saved.all[--rescue.saved.count];

		save_waiters(&rescue, &rescue.of_thread[node - graph->nodes]);
		if (!is_dead_leader(graph, node))
			save_waiters(&rescue, &rescue.of_process[node->thread->process_index]);
	}
	for (size_t i = 0; i < nr; i++)
		free(rescue.of_thread[i].all);
	for (size_t i = 0; i < nr_processes; i++)
		free(rescue.of_process[i].all);
	free(rescue.of_thread);
	free(rescue.of_process);
	free(rescue.saved.all);
}

/* Every holder of a doomed thread is doomed. One in another process tells the most. */
static void choose_next(const struct wait_graph *graph, struct wait_node *node)
{
	const struct wait *wait = node->thread->wait;

	for (size_t i = 0; i < wait->nr_holders; i++) {
		if (node->next && node->next->thread->pid != node->thread->pid)
			return;
		node->holder = &wait->holders[i];
		node->next = wait_graph_find(graph, node->holder);
		while (!node->next->doomed && is_dead_leader(graph, node->next))
			node->next++;
	}
}

static void add_deadlock(struct snapshot *snapshot, struct wait_node *member)
{
	struct deadlock *deadlock = xcalloc(1, sizeof(*deadlock));
	struct wait_node *first = member;

	for (struct wait_node *other = member->next; other != member; other = other->next)
		if (other->thread->tid < first->thread->tid)
			first = other;
	*array_add(snapshot->deadlocks, snapshot->nr_deadlocks) = deadlock;
	for (member = first; !member->thread->wait->deadlock; member = member->next) {
		member->thread->wait->deadlock = deadlock;
		member->thread->wait->deadlock_position = deadlock->length;
		*array_add(deadlock->tids, deadlock->length) = member->thread->tid;
	}
}

static void find_cycles(const struct wait_graph *graph)
{
	size_t nr = graph->snapshot->nr_threads;
	/* The number of the walk that first came to each thread. */
	size_t *walk_of = xcalloc(nr, sizeof(*walk_of));

	for (size_t walk = 1; walk <= nr; walk++) {
		struct wait_node *at = &graph->nodes[walk - 1];

		for (; at && !walk_of[at - graph->nodes]; at = at->next)
			walk_of[at - graph->nodes] = walk;
		if (at && walk_of[at - graph->nodes] == walk)
			add_deadlock(graph->snapshot, at);
	}
	free(walk_of);
}

void wait_graph_build(struct wait_graph *graph, struct snapshot *snapshot)
{
	*graph = (struct wait_graph){
		snapshot, .nodes = xcalloc(snapshot->nr_threads, sizeof(*graph->nodes)),
	};
	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		graph->nodes[i].thread = &snapshot->threads[i];
		hashmap_insert(&graph->by_tid, &snapshot->threads[i].tid, sizeof(pid_t))->value =
			&graph->nodes[i];
	}
	find_doomed(graph);
	for (size_t i = 0; i < snapshot->nr_threads; i++)
		if (graph->nodes[i].doomed)
			choose_next(graph, &graph->nodes[i]);
	find_cycles(graph);
}

void wait_graph_clear(struct wait_graph *graph)
{
	hashmap_clear(&graph->by_tid, NULL);
	free(graph->nodes);
}
