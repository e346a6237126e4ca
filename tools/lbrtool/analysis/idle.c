// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/nesting.h"
#include "analysis/profile.h"
#include "util/alloc.h"

/* Threads that have ended vote once. The living vote anew at each decision. */
enum voters { ENDED, LIVING, NR_VOTERS };

struct ballot {
	u64 idle_ns;
	/* Of the threads that had two regular waits to compare. */
	size_t nr_idle, nr_at_work;
};

struct verdict {
	const struct place *place;
	struct nesting nesting;
	pid_t pid;		/* the first process seen here */
	bool has_more_processes;
	bool awaits_input;
	bool was_stopped;
	u64 time_ns;
	struct ballot ballots[NR_VOTERS];
	bool idle;		/* as of the last decision */
};

/* One thread at one place. */
struct thread_wait {
	struct verdict *verdict;
	enum awaited awaited;	/* an event counts as input */
	bool is_event;
	u64 time_ns, count;
	bool cut_off;		/* by the start or the end of the recording */
};

struct thread_waits {
	bool is_first;		/* of its process */
	bool began_program;	/* by an exec within the recording */
	struct hashmap waits;	/* verdict -> struct thread_wait */
};

static struct verdict *get_verdict(struct idle_judge *judge, const struct place *place, pid_t pid)
{
	struct verdict *verdict = hashmap_get_or_new(&judge->verdicts, &place, sizeof(void *),
						     sizeof(*verdict));

	if (!verdict->place)
		*verdict = (struct verdict){ place, nesting_of(place->user), .pid = pid };
	return verdict;
}

static struct thread_waits *get_thread(struct idle_judge *judge, pid_t tid)
{
	return hashmap_get_or_new(&judge->threads, &tid, sizeof(tid), sizeof(struct thread_waits));
}

static enum awaited get_awaited(struct idle_judge *judge, const struct site_list *user,
				const struct site_list *kernel)
{
	const struct site_list *key[] = { user, kernel };
	struct hashmap_entry *entry = hashmap_insert(&judge->awaited, key, sizeof(key));

	if (!entry->value)
		entry->value = (void *)((uintptr_t)awaited_by(user, kernel) + 1);
	return (uintptr_t)entry->value - 1;
}

/* NULL for a wait that cannot be idle. */
static struct thread_wait *get_wait(struct idle_judge *judge, const struct block *block,
				    struct verdict *verdict, enum awaited awaited)
{
	struct thread_waits *thread;
	struct thread_wait *wait;

	if (awaited == AWAITED_OTHER)
		return NULL;
	thread = get_thread(judge, block->tid);
	thread->is_first = block->tid == block->pid;
	wait = hashmap_get_or_new(&thread->waits, &verdict, sizeof(void *), sizeof(*wait));
	wait->verdict = verdict;
	wait->is_event = awaited == AWAITED_EVENT;
	wait->awaited = wait->is_event ? AWAITED_INPUT : awaited;
	verdict->has_more_processes |= block->pid != verdict->pid;
	verdict->awaits_input |= wait->awaited == AWAITED_INPUT;
	return wait;
}

void idle_add_block(struct idle_judge *judge, const struct block *block,
		    const struct place *place, const struct site_list *kernel,
		    struct idle_memo *memo)
{
	if (!memo->verdict) {
		memo->verdict = get_verdict(judge, place, block->pid);
		memo->awaited = get_awaited(judge, place->user, kernel);
	}
	memo->verdict->time_ns += block->length_ns;
	if (block->state != 'S') {
		memo->verdict->was_stopped = true;
		return;
	}
	if (!memo->wait || memo->tid != block->tid || memo->nr_ended != judge->nr_ended) {
		memo->wait = get_wait(judge, block, memo->verdict, memo->awaited);
		memo->tid = block->tid;
		memo->nr_ended = judge->nr_ended;
	}
	if (!memo->wait)
		return;
	memo->wait->time_ns += block->length_ns;
	memo->wait->count += block->count;
	memo->wait->cut_off |= block->flags & (BLOCK_BEFORE_START | BLOCK_PAST_END);
}

static bool are_alike(const struct verdict *a, const struct verdict *b)
{
	return nestings_are_alike(&a->nesting, &b->nesting);
}

static int compare_depths(const struct verdict *a, const struct verdict *b)
{
	return nestings_compare_depths(&a->nesting, &b->nesting);
}

/* A wait that a thread passed through once, as at its start, is not part of its loop. */
static bool is_regular(const struct thread_wait *wait, u64 elapsed_ns)
{
	return wait->count > 1 || wait->cut_off || wait->time_ns > elapsed_ns / 2;
}

/* The outermost regular wait of a thread for one thing. */
struct outermost {
	const struct verdict *verdict;	/* or NULL */
	bool tied;		/* with another at the same depth */
	bool alone;
};

static struct outermost find_outermost(const struct thread_waits *thread, enum awaited awaited,
				       u64 elapsed_ns)
{
	struct outermost found = { .alone = true };
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&thread->waits, &at));) {
		const struct thread_wait *wait = entry->value;
		int order;

		if (wait->awaited != awaited || !is_regular(wait, elapsed_ns))
			continue;
		order = found.verdict ? compare_depths(wait->verdict, found.verdict) : -1;
		if (found.verdict && !are_alike(wait->verdict, found.verdict)) {
			found.alone = false;
			found.tied |= !order;
		}
		if (order < 0) {
			found.verdict = wait->verdict;
			found.tied = false;
		}
	}
	return found;
}

static void vote(const struct thread_waits *thread, enum voters voters, u64 elapsed_ns)
{
	struct outermost input = find_outermost(thread, AWAITED_INPUT, elapsed_ns);
	struct outermost timer = find_outermost(thread, AWAITED_TIME, elapsed_ns);
	/* A process that sleeps and then ends has slept as a part of its job. */
	bool only_ticks = timer.verdict && timer.alone && !(thread->is_first && voters == ENDED);
	/* A program that begins and ends, such as curl, waits for input as a part of its job. */
	bool is_job = thread->began_program && voters == ENDED;
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&thread->waits, &at));) {
		const struct thread_wait *wait = entry->value;
		struct verdict *verdict = wait->verdict;
		struct ballot *ballot = &verdict->ballots[voters];
		bool idle;

		if (input.verdict) {
			idle = wait->awaited == AWAITED_INPUT && !input.tied &&
			       are_alike(verdict, input.verdict);
			ballot->nr_idle += idle && !input.alone;
			ballot->nr_at_work += !idle && is_regular(wait, elapsed_ns);
		} else {
			idle = wait->awaited == AWAITED_CHILD ||
			       (wait->awaited == AWAITED_TIME && only_ticks &&
				are_alike(verdict, timer.verdict));
		}
		if (idle && (!is_job || wait->is_event || wait->awaited != AWAITED_INPUT))
			ballot->idle_ns += wait->time_ns;
	}
}

static void free_thread(void *value)
{
	struct thread_waits *thread = value;

	hashmap_clear(&thread->waits, free);
	free(thread);
}

void idle_end_thread(struct idle_judge *judge, const struct task_event *event, u64 elapsed_ns)
{
	struct thread_waits *thread = hashmap_remove(&judge->threads, &event->tid, sizeof(pid_t));

	if (thread) {
		vote(thread, ENDED, elapsed_ns);
		free_thread(thread);
		judge->nr_ended++;
	}
	if (event->kind == TASK_EXEC)
		get_thread(judge, event->tid)->began_program = true;
}

static bool is_voted_idle(const struct verdict *verdict)
{
	const struct ballot *ended = &verdict->ballots[ENDED], *living = &verdict->ballots[LIVING];
	size_t nr_at_work = ended->nr_at_work + living->nr_at_work;

	if (verdict->was_stopped || (nr_at_work && nr_at_work >= ended->nr_idle + living->nr_idle))
		return false;
	return ended->idle_ns + living->idle_ns > verdict->time_ns / 2;
}

/*
 * A worker that is stuck throughout has only one wait, which its own vote calls idle. So
 * compare it with the shallower idle wait that shares most of its stack. @before has the
 * waits of threads with its name, by depth.
 */
static bool lies_below_a_relative(const struct verdict *verdict, struct verdict * const *before,
				  size_t count)
{
	/* A lone process with the shallowest wait is taken for a master, far above its workers. */
	pid_t master = before[0]->has_more_processes ? 0 : before[0]->pid;
	size_t shared = 0, relative_depth = 0;

	for (size_t i = 0; i < count && compare_depths(before[i], verdict) < 0; i++) {
		const struct verdict *other = before[i];
		size_t common = nestings_shared_depth(&other->nesting, &verdict->nesting);

		if (!other->idle || (other->pid == master && verdict->pid != master))
			continue;
		if (common >= shared) {
			shared = common;
			relative_depth = other->nesting.depth;
		}
	}
	return shared && verdict->nesting.depth - shared > 2 * (relative_depth - shared);
}

static int compare_names_and_depths(const void *left, const void *right)
{
	const struct verdict *a = *(struct verdict * const *)left;
	const struct verdict *b = *(struct verdict * const *)right;

	return strcmp(a->place->comm, b->place->comm) ?: compare_depths(a, b);
}

void idle_decide(struct idle_judge *judge, u64 elapsed_ns)
{
	struct verdict **inputs = xcalloc(judge->verdicts.count, sizeof(void *));
	struct hashmap_entry *entry;
	size_t count = 0;

	for (size_t at = 0; (entry = hashmap_next(&judge->verdicts, &at));)
		((struct verdict *)entry->value)->ballots[LIVING] = (struct ballot){ };
	for (size_t at = 0; (entry = hashmap_next(&judge->threads, &at));)
		vote(entry->value, LIVING, elapsed_ns);
	for (size_t at = 0; (entry = hashmap_next(&judge->verdicts, &at));) {
		struct verdict *verdict = entry->value;

		verdict->idle = is_voted_idle(verdict);
		if (verdict->idle && verdict->awaits_input && !verdict->nesting.is_short)
			inputs[count++] = verdict;
	}
	qsort(inputs, count, sizeof(void *), compare_names_and_depths);
	for (size_t i = 0, first = 0; i < count; i++) {
		if (strcmp(inputs[first]->place->comm, inputs[i]->place->comm) != 0)
			first = i;
		inputs[i]->idle = !lies_below_a_relative(inputs[i], inputs + first, i - first);
	}
	free(inputs);
}

bool idle_is_idle(const struct idle_judge *judge, const struct place *place)
{
	const struct verdict *verdict = hashmap_get(&judge->verdicts, &place, sizeof(void *));

	return verdict && verdict->idle;
}

static void free_verdict(void *value)
{
	struct verdict *verdict = value;

	free(verdict->nesting.functions);
	free(verdict);
}

void idle_free(struct idle_judge *judge)
{
	hashmap_clear(&judge->threads, free_thread);
	hashmap_clear(&judge->verdicts, free_verdict);
	hashmap_clear(&judge->awaited, NULL);
}
