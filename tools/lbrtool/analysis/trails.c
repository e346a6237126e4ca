// SPDX-License-Identifier: GPL-2.0
#include "analysis/trails.h"
#include "util/alloc.h"

struct process_facts {
	struct trail *speaker;	/* the thread that a wait for the process leads to */
	size_t nr_threads;
	bool serves;
};

struct tracker {
	const struct wait_graph *graph;
	struct trail *trails;
	struct process_facts *processes;
	struct hashmap watched;		/* the inodes of the sockets that threads wait on */
	bool whole_machine;
};

static bool is_on_futex(const struct wait *wait)
{
	return wait->resource.kind == RESOURCE_FUTEX || wait->resource.kind == RESOURCE_CONDITION;
}

static enum trail_end own_end(const struct thread *thread)
{
	const struct wait *wait = wait_of(thread);

	if (wait->deadlock)
		return END_DEADLOCK;
	if (thread->state == 'T' || thread->state == 't' || wait->purpose == AWAITS_THAW)
		return END_STOPPED;
	if (thread->state == 'R')
		return END_RUNNING;
	if (thread->state == 'D' || wait->purpose == AWAITS_TERMINAL)
		return END_IO;
	if (wait->purpose == AWAITS_REMOTE)
		return END_REMOTE;
	if (wait->purpose == AWAITS_UNKNOWN || wait->purpose == AWAITS_INPUT || is_on_futex(wait))
		return END_UNKNOWN;
	return END_SLEEPING;
}

/* Of a thread's wait by itself, apart from its holders. */
static enum concern own_concern(const struct thread *thread)
{
	const struct wait *wait = wait_of(thread);

	if (thread_has_exited(thread))
		return CONCERN_NONE;
	if (own_end(thread) > END_UNKNOWN && wait->purpose != AWAITS_TERMINAL)
		return CONCERN_STUCK;
	if (!thread->wait || wait->resource.kind == RESOURCE_RUNTIME_LOCK)
		return CONCERN_MILD;
	switch (wait->purpose) {
	case AWAITS_WORK:
	case AWAITS_CLIENTS:
	case AWAITS_US:
		return CONCERN_NONE;
	case AWAITS_UNKNOWN:
		return wait->resource.kind == RESOURCE_CHILD ||
		       wait->resource.kind == RESOURCE_THREAD_EXIT ? CONCERN_MILD : CONCERN_STUCK;
	default:
		return CONCERN_MILD;
	}
}

static bool is_own_process(const struct thread *thread, const struct holder *holder)
{
	return holder->is_process && holder->id == thread->pid;
}

/* How well a thread explains why its process does not act. Higher is better. */
static int claim_to_speak(const struct thread *thread)
{
	enum { EXITED, IDLE, INSIDE, GUESS, MILD, INPUT, STUCK, OWED, BUSY_OR_WORSE };
	const struct wait *wait = wait_of(thread);
	const struct holder *holder = wait->holders;

	if (own_end(thread) >= END_RUNNING && wait->purpose != AWAITS_TERMINAL)
		return BUSY_OR_WORSE + (int)own_end(thread);
	if (holder && wait->nr_holders == 1 && is_own_process(thread, holder))
		return IDLE;
	if (holder && holder->tie == TIE_OWED)
		return OWED;
	if (holder)
		return holder->role == HOLDER_JOINED ? IDLE : holder->likely ? GUESS : INPUT;
	if (own_concern(thread) != CONCERN_NONE)
		return own_concern(thread) == CONCERN_MILD ? MILD : STUCK;
	/* Of idle threads, an event loop says more than a worker. */
	return thread_has_exited(thread) ? EXITED : is_on_futex(wait) ? IDLE : INSIDE;
}

static void study_processes(struct tracker *tracker)
{
	const struct snapshot *snapshot = tracker->graph->snapshot;

	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		const struct thread *thread = &snapshot->threads[i];
		struct process_facts *facts = &tracker->processes[thread->process_index];

		tracker->trails[i].thread = thread;
		facts->nr_threads += !thread_has_exited(thread);
		facts->serves |= wait_of(thread)->purpose == AWAITS_CLIENTS;
		if (!facts->speaker ||
		    claim_to_speak(thread) > claim_to_speak(facts->speaker->thread))
			facts->speaker = &tracker->trails[i];
	}
	for (size_t i = 0; i < snapshot->nr_descriptors; i++)
		hashmap_insert(&tracker->watched, &snapshot->descriptors[i]->inode,
			       sizeof(u64))->value = tracker;
}

static const struct process_facts *facts_of(const struct tracker *tracker,
					    const struct trail *trail)
{
	return &tracker->processes[trail->thread->process_index];
}

/* The trail that a holder leads to, or NULL. */
static struct trail *trail_of(const struct tracker *tracker, const struct trail *from,
			      const struct holder *holder)
{
	const struct wait_node *node = wait_graph_find(tracker->graph, holder);
	struct trail *trail = node ? &tracker->trails[node - tracker->graph->nodes] : NULL;

	if (!trail || !holder->is_process)
		return trail;
	/* A pipe within a process is a queue of work. */
	if (is_own_process(from->thread, holder) && holder->tie != TIE_OWED)
		return NULL;
	trail = facts_of(tracker, trail)->speaker;
	return trail == from || thread_has_exited(trail->thread) ? NULL : trail;
}

static enum tie tie_of(const struct tracker *tracker, const struct holder *holder)
{
	if (holder->tie != TIE_UNWATCHED)
		return holder->tie;
	return hashmap_get(&tracker->watched, &holder->via->socket.peer_inode, sizeof(u64)) ?
	       TIE_INPUT : TIE_OWED;
}

/* Of a trail to those that wait for its input. A server's timers and consoles are no concern. */
static enum concern concern_to_others(const struct tracker *tracker, const struct trail *trail)
{
	const struct thread *last = trail->last->thread;

	if (trail->concern != CONCERN_MILD)
		return trail->concern;
	if (trail->last->serves ||
	    (tracker->whole_machine && wait_of(last)->purpose != AWAITS_TIME))
		return CONCERN_NONE;
	return CONCERN_MILD;
}

/* Higher is better; 0 if the step should not be taken. The longest trail tells the most. */
static u64 merit(const struct tracker *tracker, const struct holder *holder, const struct trail *to)
{
	bool is_owed = tie_of(tracker, holder) == TIE_OWED;
	bool matters = concern_to_others(tracker, to) != CONCERN_NONE;

	if (!is_owed && !matters && holder->likely)
		return 0;
	return (u64)is_owed << 56 | (u64)matters << 48 | (u64)to->end << 40 | to->length;
}

static void set_step(const struct tracker *tracker, struct trail *trail,
		     const struct holder *holder, struct trail *next)
{
	trail->holder = holder;
	trail->next = next;
	trail->is_guess = holder->likely ||
			  (holder->is_process && facts_of(tracker, next)->nr_threads > 1 &&
			   own_end(next->thread) != END_STOPPED);
}

static void extend(const struct tracker *tracker, struct trail *trail)
{
	enum tie tie = tie_of(tracker, trail->holder);

	trail->last = trail->next->last;
	trail->end = trail->next->end;
	trail->length = trail->next->length + 1;
	if (tie == TIE_OWED || trail->end == END_DEADLOCK)
		trail->concern = CONCERN_STUCK;
	else if (tie != TIE_SERVING)
		trail->concern = concern_to_others(tracker, trail->next);
}

/* Ends the trail here. If a sure step leads back to an unfinished trail, that is a cycle. */
static void end_here(const struct tracker *tracker, struct trail *trail)
{
	const struct wait *wait = wait_of(trail->thread);

	trail->last = trail;
	trail->length = 1;
	trail->end = own_end(trail->thread);
	trail->concern = own_concern(trail->thread);
	for (const struct holder *holder = wait->holders;
	     holder < wait->holders + wait->nr_holders; holder++) {
		struct trail *back = trail_of(tracker, trail, holder);
		bool is_owed = tie_of(tracker, holder) == TIE_OWED;

		if (is_own_process(trail->thread, holder) && !is_owed)
			trail->concern = CONCERN_NONE;
		if (!back || (holder->likely && !is_owed))
			continue;
		set_step(tracker, trail, holder, back);
		trail->end = END_UNKNOWN;
		trail->concern = is_owed ? CONCERN_STUCK : CONCERN_MILD;
		return;
	}
}

/* Each holder has been finished, or is waiting for this trail to be. */
static void finish(const struct tracker *tracker, struct trail *trail)
{
	const struct wait_node *node = &tracker->graph->nodes[trail - tracker->trails];
	const struct wait *wait = wait_of(trail->thread);
	u64 best = 0;

	for (size_t i = 0; !node->doomed && i < wait->nr_holders; i++) {
		struct trail *to = trail_of(tracker, trail, &wait->holders[i]);

		if (to && to->last && merit(tracker, &wait->holders[i], to) > best) {
			best = merit(tracker, &wait->holders[i], to);
			set_step(tracker, trail, &wait->holders[i], to);
		}
	}
	if (trail->next && trail->next->last)
		extend(tracker, trail);
	else
		end_here(tracker, trail);
}

/* The way of a doomed thread is known already. */
static void start(const struct tracker *tracker, struct trail *trail)
{
	const struct wait_graph *graph = tracker->graph;
	const struct wait_node *node = &graph->nodes[trail - tracker->trails];
	const struct deadlock *deadlock = wait_of(trail->thread)->deadlock;

	trail->serves = facts_of(tracker, trail)->serves;
	if (!node->doomed)
		return;
	trail->holder = node->holder;
	trail->next = &tracker->trails[node->next - graph->nodes];
	if (!deadlock)
		return;
	node = wait_graph_find(graph, &(struct holder){ .id = deadlock->tids[0] });
	trail->last = &tracker->trails[node - graph->nodes];
	trail->length = deadlock->length;
	trail->end = END_DEADLOCK;
	trail->concern = CONCERN_STUCK;
}

/* A depth-first search. It has its own stack, since a trail can pass every thread. */
static void follow_all(const struct tracker *tracker, size_t nr)
{
	struct visit {
		struct trail *trail;
		size_t holders_seen;
	} *stack = xcalloc(nr, sizeof(*stack));
	bool *seen = xcalloc(nr, sizeof(*seen));
	size_t depth = 0;

	for (size_t root = 0; root < nr || depth;) {
		struct visit *top = depth ? &stack[depth - 1] : NULL;
		const struct wait *wait = top ? wait_of(top->trail->thread) : NULL;
		struct trail *to = NULL;

		if (!top)
			to = &tracker->trails[root++];
		else if (top->holders_seen == wait->nr_holders)
			finish(tracker, stack[--depth].trail);
		else
			to = trail_of(tracker, top->trail, &wait->holders[top->holders_seen++]);
		if (top && top->trail->next && !top->trail->last)
			to = top->trail->next;
		if (to && !to->last && !seen[to - tracker->trails]) {
			seen[to - tracker->trails] = true;
			stack[depth++] = (struct visit){ .trail = to };
		}
	}
	free(stack);
	free(seen);
}

struct trail *trails_follow(const struct wait_graph *graph, bool whole_machine)
{
	size_t nr = graph->snapshot->nr_threads;
	struct tracker tracker = {
		.graph = graph,
		.trails = xcalloc(nr, sizeof(*tracker.trails)),
		.processes = xcalloc(graph->snapshot->nr_processes, sizeof(*tracker.processes)),
		.whole_machine = whole_machine,
	};

	study_processes(&tracker);
	for (size_t i = 0; i < nr; i++)
		start(&tracker, &tracker.trails[i]);
	follow_all(&tracker, nr);
	hashmap_clear(&tracker.watched, NULL);
	free(tracker.processes);
	return tracker.trails;
}
