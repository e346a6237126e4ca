// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/profile.h"
#include "symbols/dso.h"
#include "util/alloc.h"

/* Threads that have ended vote once. The living vote anew at each decision. */
enum voters { ENDED, LIVING, NR_VOTERS };

struct verdict {
	const struct place *place;
	size_t first;		/* the innermost site outside libc */
	size_t depth;		/* in calls, from there outwards */
	size_t *least_depth;	/* of the waits for input of like threads; NULL if it is short */
	u64 time_ns;
	u64 idle_ns[NR_VOTERS];
	bool in_work[NR_VOTERS];	/* some thread was certainly at work here */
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

/* Inlined calls and tail calls depend on options and on the source, so they do not count. */
static bool is_call(const struct site *site)
{
	return site->kind == SITE_FUNCTION || site->kind == SITE_RUNTIME;
}

/* libc needs one frame for read() and three for a condition, which says nothing of the loop. */
static bool is_in_libc(const struct site *site)
{
	const char *file = site->frame.dso ? basename(dso_path(site->frame.dso)) : "";

	return !strncmp(file, "libc.so", 7) || !strncmp(file, "libc-2", 6) ||
	       !strncmp(file, "libpthread", 10) || !strncmp(file, "ld-musl", 7);
}

static bool is_short(const struct verdict *verdict)
{
	return !verdict->least_depth;
}

static struct verdict *get_verdict(struct idle_judge *judge, const struct place *place)
{
	struct verdict *verdict = hashmap_get_or_new(&judge->verdicts, &place, sizeof(void *),
						     sizeof(*verdict));
	const struct site_list *user = place->user;
	char *key;

	if (verdict->place)
		return verdict;
	verdict->place = place;
	while (verdict->first < user->depth && is_in_libc(user->sites[verdict->first]))
		verdict->first++;
	for (size_t i = verdict->first; i < user->depth; i++)
		verdict->depth += is_call(user->sites[i]);
	if (!user->depth || user->flags & STACK_FLAGS_SHORT)
		return verdict;
	key = xasprintf("%s\n%s", place->comm, user->sites[user->depth - 1]->label);
	verdict->least_depth = hashmap_get_or_new(&judge->least_depths, key, strlen(key),
						  sizeof(size_t));
	free(key);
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
	if (wait->awaited == AWAITED_INPUT && !is_short(verdict) &&
	    (!*verdict->least_depth || verdict->depth < *verdict->least_depth))
		*verdict->least_depth = verdict->depth;
	return wait;
}

void idle_add_block(struct idle_judge *judge, const struct block *block,
		    const struct place *place, const struct site_list *kernel,
		    struct idle_memo *memo)
{
	if (!memo->verdict) {
		memo->verdict = get_verdict(judge, place);
		memo->awaited = get_awaited(judge, place->user, kernel);
	}
	memo->verdict->time_ns += block->length_ns;
	if (block->state != 'S') {
		memo->verdict->in_work[ENDED] = true;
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

static const char *next_call(const struct site_list *user, size_t *index)
{
	while (*index < user->depth)
		if (is_call(user->sites[(*index)++]))
			return user->sites[*index - 1]->label;
	return NULL;
}

/* Whether two waits are in the same functions, as far as their stacks go. */
static bool are_alike(const struct verdict *a, const struct verdict *b)
{
	for (size_t i = a->first, j = b->first;;) {
		const char *left = next_call(a->place->user, &i);
		const char *right = next_call(b->place->user, &j);

		if (!left || !right)
			return (!right || is_short(a)) && (!left || is_short(b));
		if (strcmp(left, right) != 0)
			return false;
	}
}

/* A wait that a thread passed through once, as at its start, is not part of its loop. */
static bool is_regular(const struct thread_wait *wait, u64 elapsed_ns)
{
	return wait->count > 1 || wait->cut_off || wait->time_ns > elapsed_ns / 2;
}

/* The depth of a short stack is unknown, so it is taken to be deeper than any whole one. */
static int compare_depths(const struct verdict *a, const struct verdict *b)
{
	return compare_u64(is_short(a), is_short(b)) ?: compare_u64(a->depth, b->depth);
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
		bool idle;

		if (input.verdict) {
			idle = wait->awaited == AWAITED_INPUT && !input.tied &&
			       are_alike(verdict, input.verdict);
			verdict->in_work[voters] |= !idle && is_regular(wait, elapsed_ns);
		} else {
			idle = wait->awaited == AWAITED_CHILD ||
			       (wait->awaited == AWAITED_TIME && only_ticks &&
				are_alike(verdict, timer.verdict));
		}
		if (idle && (!is_job || wait->is_event || wait->awaited != AWAITED_INPUT))
			verdict->idle_ns[voters] += wait->time_ns;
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

void idle_decide(struct idle_judge *judge, u64 elapsed_ns)
{
	struct hashmap_entry *entry;

	for (size_t at = 0; (entry = hashmap_next(&judge->verdicts, &at));) {
		struct verdict *verdict = entry->value;

		verdict->idle_ns[LIVING] = 0;
		verdict->in_work[LIVING] = false;
	}
	for (size_t at = 0; (entry = hashmap_next(&judge->threads, &at));)
		vote(entry->value, LIVING, elapsed_ns);
}

bool idle_is_idle(const struct idle_judge *judge, const struct place *place)
{
	const struct verdict *verdict = hashmap_get(&judge->verdicts, &place, sizeof(void *));

	if (!verdict || verdict->in_work[ENDED] || verdict->in_work[LIVING])
		return false;
	/* A worker that is stuck throughout has only this wait, so compare it with its like. */
	if (!is_short(verdict) && *verdict->least_depth &&
	    verdict->depth > 2 * *verdict->least_depth)
		return false;
	return verdict->idle_ns[ENDED] + verdict->idle_ns[LIVING] > verdict->time_ns / 2;
}

void idle_free(struct idle_judge *judge)
{
	hashmap_clear(&judge->threads, free_thread);
	hashmap_clear(&judge->verdicts, free);
	hashmap_clear(&judge->least_depths, free);
	hashmap_clear(&judge->awaited, NULL);
}
