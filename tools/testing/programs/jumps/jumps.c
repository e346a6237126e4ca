// SPDX-License-Identifier: GPL-2.0
/*
 * jumps THREADS JUMPS SEED
 *
 * Each thread makes random calls and returns, leaves 1 to JUMPS times by longjmp
 * or an exception (never, if JUMPS is 0), walks on, and blocks for ever. It
 * prints its id and its true return addresses, innermost first; "ready" follows
 * the last thread.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../nap.h"
#include "jumps.h"

/* A build without unwind tables has no exceptions. */
#pragma weak walk_and_catch
#pragma weak throw_exception

#define DEEPEST_WALK 20

static sem_t about_to_block;
static int max_jumps;

static bool one_in(struct walker *walker, int n)
{
	return !(rand_r(&walker->seed) % n);
}

static FUNCTION void block(struct walker *walker, int depth)
{
	ENTER(walker, depth);
	printf("%d", gettid());
	for (int i = depth; i >= 0; i--)
		printf(" %p", walker->returns[i]);
	putchar('\n');
	sem_post(&about_to_block);
	while (pause())
		asm volatile("");
}

static FUNCTION void small_frame(struct walker *walker, int depth)
{
	ENTER(walker, depth);
	walk(walker, depth + 1);
	asm volatile("");
}

/* These two leave their arrays unwritten, so old return addresses survive in them. */
static FUNCTION void large_frame(struct walker *walker, int depth)
{
	char array[600];

	ENTER(walker, depth);
	walk(walker, depth + 1);
	asm volatile("" : : "r"(array) : "memory");
}

static FUNCTION void variable_frame(struct walker *walker, int depth)
{
	char array[1 + rand_r(&walker->seed) % 500];

	ENTER(walker, depth);
	walk(walker, depth + 1);
	asm volatile("" : : "r"(array) : "memory");
}

static FUNCTION void catcher(struct walker *walker, int depth)
{
	jmp_buf buffer, *outer_target = walker->target;
	int outer_depth = walker->catch_depth;

	ENTER(walker, depth);
	walker->catch_depth = depth;
	walker->target = walk_and_catch && one_in(walker, 2) ? NULL : &buffer;
	if (!walker->target)
		walk_and_catch(walker, depth + 1);
	else if (!setjmp(buffer))
		walk(walker, depth + 1);
	walker->target = outer_target;
	walker->catch_depth = outer_depth;
	if (one_in(walker, 2))
		walk(walker, depth + 1);
	asm volatile("");
}

FUNCTION void walk(struct walker *walker, int depth)
{
	static void (* const callees[])(struct walker *, int) = {
		small_frame, large_frame, variable_frame, catcher,
	};

	ENTER(walker, depth);
	/*
	 * A context switch moves the frames in the hardware's ring into the kernel's
	 * record.
	 */
	if (one_in(walker, 4))
		nap(1);
	if (!walker->jumps_left && one_in(walker, 4))
		block(walker, depth + 1);
	if (walker->jumps_left && walker->catch_depth && one_in(walker, 3)) {
		walker->jumps_left--;
		if (walker->target)
			longjmp(*walker->target, 1);
		throw_exception();
	}
	while (depth < DEEPEST_WALK && !one_in(walker, 3)) {
		if (one_in(walker, 4))
			small_frame(walker, depth + 1);
		else
			callees[rand_r(&walker->seed) % 4](walker, depth + 1);
	}
}

static void *run_thread(void *seed)
{
	struct walker walker = { .seed = (unsigned long)seed };

	walker.jumps_left = max_jumps ? 1 + rand_r(&walker.seed) % max_jumps : 0;
	for (;;)
		walk(&walker, 0);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (argc != 4) {
		fputs("usage: jumps THREADS JUMPS SEED\n", stderr);
		return 2;
	}
	max_jumps = (int)strtol(argv[2], NULL, 10);
	sem_init(&about_to_block, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 1 << 16);
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		unsigned long seed = (i + strtoul(argv[3], NULL, 10) * 100000) * 2654435761UL;

		if (pthread_create(&thread, &attributes, run_thread, (void *)seed))
			abort();
		sem_wait(&about_to_block);
	}
	puts("ready");
	fflush(stdout);
	pause();
	return 1;
}
