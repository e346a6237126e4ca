// SPDX-License-Identifier: GPL-2.0
/* Finds the threads that keep waking, which one look at a thread cannot show. */
#include <string.h>

#include "source/live/live.h"
#include "source/live/probe.h"
#include "util/alloc.h"
#include "util/duration.h"

#define POLLING_WAKEUPS	2
#define OBSERVE_STEPS	16

struct suspect {
	struct thread *thread;
	u64 runs;
};

/* Whether the thread is asleep, and has not been for long or, if that is unknown, has a timeout. */
static bool may_be_polling(const struct thread *thread, u64 observe_ns)
{
	if (!thread->wait || thread->wait->deadlock || !strchr("SD", thread->state) ||
	    thread->wait->resource.kind == RESOURCE_RUNTIME_LOCK)
		return false;
	return thread->blocked_ns ? thread->blocked_ns < observe_ns / POLLING_WAKEUPS :
				    thread->wait->has_timeout;
}

/* Returns how many are still undecided; they are moved to the front. */
static size_t count_wakeups(struct suspect *suspects, size_t nr, u64 elapsed_ns, u64 enough)
{
	size_t undecided = 0;

	for (size_t i = 0; i < nr; i++) {
		struct thread *thread = suspects[i].thread;
		u64 runs = thread_runs(thread->pid, thread->tid);

		if (runs >= suspects[i].runs + enough)
			thread->wait->wakeups_per_second =
				max_u64((runs - suspects[i].runs) * NSEC_PER_SEC / elapsed_ns, 1);
		else if (runs)
			suspects[undecided++] = suspects[i];
	}
	return undecided;
}

void live_find_polling(struct snapshot *snapshot, u64 observe_ns)
{
	struct suspect *suspects = xcalloc(snapshot->nr_threads, sizeof(*suspects));
	u64 start = monotonic_ns(), step_ns = observe_ns / OBSERVE_STEPS;
	size_t nr = 0;

	for (size_t i = 0; step_ns && i < snapshot->nr_threads; i++) {
		struct thread *thread = &snapshot->threads[i];

		if (may_be_polling(thread, observe_ns))
			suspects[nr++] = (struct suspect){
				thread, thread_runs(thread->pid, thread->tid)
			};
	}
	for (int step = 1; nr && step <= OBSERVE_STEPS; step++) {
		sleep_ns(step_ns);
		/* To decide early, ask for more wake-ups, so that the rate is worth printing. */
		nr = count_wakeups(suspects, nr, monotonic_ns() - start,
				   step < OBSERVE_STEPS ? 4 * POLLING_WAKEUPS : POLLING_WAKEUPS);
	}
	free(suspects);
}
