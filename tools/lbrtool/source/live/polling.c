// SPDX-License-Identifier: GPL-2.0
/* Finds the threads that keep waking, and whether they get anywhere. One look cannot show that. */
#include <string.h>

#include "source/live/process.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/duration.h"

#define POLLING_WAKEUPS		2
#define OBSERVE_STEPS		16
/* A thread that waits for a lock is watched until its timeout has passed, if that is soon. */
#define LONGEST_RETRY_NS	(2 * NSEC_PER_SEC)
#define WAKEUP_SLACK_NS		(50 * NSEC_PER_MSEC)

struct suspect {
	struct thread *thread;
	u64 first_runs;
	u64 wakeups;
	u64 watched_ns;
	u64 needed_ns;		/* how long it must be watched, even if it is plainly polling */
	bool done;
};

/* Whether the thread is asleep, and has not been for long or, if that is unknown, has a timeout. */
static bool may_be_polling(const struct thread *thread, u64 observe_ns)
{
	return thread->blocked_ns ? thread->blocked_ns < observe_ns / POLLING_WAKEUPS :
				    thread->wait->has_timeout;
}

/* A JVM's own threads tick all the time, and watching them would delay each look at a JVM. */
static bool keeps_house_for_jvm(const struct thread *thread)
{
	if (stack_has_runtime_frames(&thread->stack))
		return false;
	for (size_t i = 0; i < thread->stack.nr_frames; i++) {
		struct dso *dso = thread->stack.frames[i].dso;

		if (dso && !strcmp(basename(dso_path(dso)), "libjvm.so"))
			return true;
	}
	return false;
}

static u64 time_needed(const struct thread *thread, const struct live_watch *watch)
{
	const struct wait *wait = thread->wait;

	if (!wait->has_timeout)
		return 0;
	/* Its timeout would wake it before it had been blocked for long enough. */
	if (wait->timeout_ns < watch->min_wait_ns && thread->blocked_ns < watch->min_wait_ns &&
	    watch->min_wait_ns - thread->blocked_ns <= watch->longest_ns)
		return watch->min_wait_ns - thread->blocked_ns;
	if (wait->nr_holders && !wait->holders->is_process && wait->timeout_ns <= LONGEST_RETRY_NS)
		return wait->timeout_ns - min_u64(wait->timeout_ns, thread->blocked_ns) +
		       WAKEUP_SLACK_NS;
	return 0;
}

/* Returns how many are still to be watched. */
static size_t count_wakeups(struct suspect *suspects, size_t nr, u64 elapsed_ns, u64 observe_ns)
{
	size_t left = 0;

	for (struct suspect *suspect = suspects; suspect < suspects + nr; suspect++) {
		u64 runs;

		if (suspect->done)
			continue;
		runs = thread_runs(suspect->thread->pid, suspect->thread->tid);
		suspect->wakeups = runs - min_u64(runs, suspect->first_runs);
		suspect->watched_ns = elapsed_ns;
		/* To decide early, ask for more wake-ups, so that the rate is worth printing. */
		suspect->done = !runs || (elapsed_ns >= suspect->needed_ns &&
					  (elapsed_ns >= observe_ns ||
					   suspect->wakeups >= 4 * POLLING_WAKEUPS));
		left += !suspect->done;
	}
	return left;
}

static bool is_same_place(const struct thread *then, const struct thread *now)
{
	struct stack a = stack_user_part(&then->stack), b = stack_user_part(&now->stack);

	if (!now->wait || !a.nr_frames || a.nr_frames != b.nr_frames ||
	    then->wait->resource.address != now->wait->resource.address ||
	    then->wait->resource.id != now->wait->resource.id)
		return false;
	for (size_t i = 0; i < a.nr_frames; i++)
		if (a.frames[i].address != b.frames[i].address ||
		    a.frames[i].name != b.frames[i].name)
			return false;
	return true;
}

/* A thread that woke more often than its timeout explains was woken for work. */
static bool woke_only_by_timeout(const struct suspect *suspect)
{
	const struct wait *wait = suspect->thread->wait;
	u64 timeouts = suspect->watched_ns / max_u64(wait->timeout_ns, 1) + 1;

	/* A preemption counts as a wake-up too. */
	return wait->has_timeout && suspect->wakeups && suspect->wakeups <= 2 * timeouts;
}

static void judge(const struct live_options *options, const struct suspect *suspects, size_t nr)
{
	struct hashmap earlier = { };
	struct snapshot again = { };
	struct pid_list tids = { };

	for (const struct suspect *suspect = suspects; suspect < suspects + nr; suspect++) {
		struct thread *thread = suspect->thread;

		if (suspect->wakeups >= POLLING_WAKEUPS)
			thread->wait->wakeups_per_second =
				max_u64(suspect->wakeups * NSEC_PER_SEC / suspect->watched_ns, 1);
		if (woke_only_by_timeout(suspect)) {
			*array_add(tids.pids, tids.count) = thread->tid;
			hashmap_insert(&earlier, &thread->tid, sizeof(pid_t))->value =
				(void *)suspect;
		}
		if (tids.count && (suspect == suspects + nr - 1 ||
				   suspect[1].thread->pid != thread->pid)) {
			live_read_threads(options, thread->pid, &tids, &again);
			tids.count = 0;
		}
	}
	for (size_t i = 0; i < again.nr_threads; i++) {
		const struct suspect *suspect = hashmap_get(&earlier, &again.threads[i].tid,
							    sizeof(pid_t));
		struct thread *thread = suspect->thread;

		if (is_same_place(thread, &again.threads[i]))
			thread->wait->same_place_ns = thread->blocked_ns + suspect->watched_ns;
	}
	snapshot_clear(&again);
	hashmap_clear(&earlier, NULL);
	free(tids.pids);
}

void live_find_polling(const struct live_options *options, struct snapshot *snapshot,
		       const struct live_watch *watch)
{
	struct suspect *suspects = xcalloc(snapshot->nr_threads, sizeof(*suspects));
	u64 start, step_ns = watch->observe_ns / OBSERVE_STEPS;
	size_t nr = 0;

	for (size_t i = 0; step_ns && i < snapshot->nr_threads; i++) {
		struct thread *thread = &snapshot->threads[i];
		u64 needed_ns;

		/* A runtime says itself whether its lock has changed hands. */
		if (!thread->wait || !strchr("SD", thread->state) ||
		    (thread->wait->resource.kind == RESOURCE_RUNTIME_LOCK && !watch->min_wait_ns))
			continue;
		if (watch->skips_housekeeping && keeps_house_for_jvm(thread))
			continue;
		needed_ns = time_needed(thread, watch);
		if (needed_ns || (!watch->locks_only && may_be_polling(thread, watch->observe_ns)))
			suspects[nr++] = (struct suspect){
				thread, thread_runs(thread->pid, thread->tid),
				.needed_ns = needed_ns,
			};
	}
	start = monotonic_ns();
	for (size_t left = nr; left;) {
		sleep_ns(step_ns);
		left = count_wakeups(suspects, nr, monotonic_ns() - start, watch->observe_ns);
	}
	judge(options, suspects, nr);
	free(suspects);
}
