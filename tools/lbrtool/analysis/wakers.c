// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile.h"
#include "util/alloc.h"

#define SLEEPS_KEPT	128
/* Chains multiply, so past this many steps in all, no new one is followed. */
#define MAX_TREE_STEPS	200000

struct sleep {
	u64 start_ns, woken_ns;
	const struct place *place;
	const struct place *woken_from;
	pid_t waker;		/* 0 for an interrupt, or if it is unknown */
};

/* A ring, once it is full. */
struct sleeps {
	struct sleep *sleeps;
	size_t count;		/* of all that were ever added */
};

static struct sleep sleep_of(const struct block *block, const struct place *place,
			     const struct place *woken_from)
{
	return (struct sleep){
		block_start_ns(block), block_woken_ns(block), place, woken_from,
		woken_from && !woken_from->interrupt ? block->waker->tid : 0,
	};
}

void wakers_note_sleep(struct waker_log *log, const struct block *block, const struct place *place,
		       const struct place *woken_from)
{
	struct sleeps *thread;

	/* A recording without wakers needs no log, and a sum has no start. */
	if (block->count > 1 || (!woken_from && !log->threads.count))
		return;
	thread = hashmap_get_or_new(&log->threads, &block->tid, sizeof(pid_t), sizeof(*thread));
	if (thread->count < SLEEPS_KEPT)
		array_add(thread->sleeps, thread->count);
	else
		thread->count++;
	thread->sleeps[(thread->count - 1) % SLEEPS_KEPT] = sleep_of(block, place, woken_from);
}

static void free_sleeps(void *value)
{
	struct sleeps *thread = value;

	if (thread)
		free(thread->sleeps);
	free(thread);
}

/* A child wakes its parent as it exits, so its sleeps are needed for a little longer. */
void wakers_note_exit(struct waker_log *log, pid_t tid)
{
	pid_t *oldest = &log->exited[log->nr_exited++ % WAKER_LATE_EXITS];

	free_sleeps(hashmap_remove(&log->threads, oldest, sizeof(*oldest)));
	*oldest = tid;
}

/*
 * If the waker of @wait slept for @least_ns of it or more, replaces @wait with the part
 * of it that the waker's longest sleep covers.
 */
static bool step_to_waker(const struct waker_log *log, struct sleep *wait, u64 least_ns)
{
	const struct sleeps *thread = hashmap_get(&log->threads, &wait->waker, sizeof(pid_t));
	struct sleep longest = { };
	u64 slept_ns = 0;

	for (size_t age = 1; thread && age <= min_u64(thread->count, SLEEPS_KEPT); age++) {
		struct sleep sleep = thread->sleeps[(thread->count - age) % SLEEPS_KEPT];

		if (sleep.woken_ns <= wait->start_ns)
			break;
		sleep.start_ns = max_u64(sleep.start_ns, wait->start_ns);
		if (sleep.woken_ns > wait->woken_ns || sleep.woken_ns <= sleep.start_ns)
			continue;
		slept_ns += sleep.woken_ns - sleep.start_ns;
		if (sleep.woken_ns - sleep.start_ns > longest.woken_ns - longest.start_ns)
			longest = sleep;
	}
	*wait = longest;
	return longest.place && slept_ns >= least_ns;
}

static struct waker_step *add_to_step(struct waker_log *log, const void *owner,
				      struct waker_step *previous, const struct sleep *sleep,
				      const struct block *block)
{
	const void *key[] = { previous ? previous : owner, sleep->place, sleep->woken_from };
	struct waker_step *step = previous && log->steps.count >= MAX_TREE_STEPS ?
		hashmap_get(&log->steps, key, sizeof(key)) :
		hashmap_get_or_new(&log->steps, key, sizeof(key), sizeof(*step));

	if (!step)
		return NULL;
	step->previous = previous;
	step->waited = sleep->place;
	step->place = sleep->woken_from;
	step->time_ns += block->length_ns;
	step->count += block->count;
	if (previous && (!previous->heaviest || step->time_ns > previous->heaviest->time_ns))
		previous->heaviest = step;
	return step;
}

struct waker_step *wakers_follow(struct waker_log *log, const void *owner,
				 const struct block *block, const struct place *woken_from,
				 const struct waker_step **last)
{
	struct sleep wait = sleep_of(block, NULL, woken_from);
	struct waker_step *first = add_to_step(log, owner, NULL, &wait, block), *step = first;

	*last = first;
	for (int nr = 1; step && nr < WAKER_MAX_STEPS && wait.waker && block->count == 1; nr++) {
		if (!step_to_waker(log, &wait, (wait.woken_ns - wait.start_ns) / 2))
			break;
		step = add_to_step(log, owner, step, &wait, block);
		*last = step ?: *last;
	}
	return first;
}

void wakers_free(struct waker_log *log)
{
	hashmap_clear(&log->threads, free_sleeps);
	hashmap_clear(&log->steps, free);
}
