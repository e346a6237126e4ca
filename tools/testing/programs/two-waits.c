// SPDX-License-Identifier: GPL-2.0
/*
 * Blocks for 300 ms under long_wait(), for 100 ms under short_wait(), and spins
 * for 200 ms under spin(). It then prints the bounds of each wait: see stopwatch.h.
 *
 * Usage: two-waits [ROUNDS]
 */
#include <stdio.h>
#include <stdlib.h>

#include "nap.h"
#include "stopwatch.h"

/* The call chain is the point, so keep each of these a real function. */
#define noinline	__attribute_noinline__

#define LONG_USEC	300000
#define SHORT_USEC	100000

static noinline void long_wait(void)
{
	nap(LONG_USEC);
}

static noinline void short_wait(void)
{
	nap(SHORT_USEC);
}

static noinline void spin(void)
{
	long long end = now_ns() + 200 * NSEC_PER_MSEC;

	/* Where the clock needs a system call, stay in user space most of the time. */
	while (now_ns() < end) {
		for (int i = 0; i < 10000; i++)
			asm volatile("");
	}
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	struct stopwatch longs = { }, shorts = { };

	if (argc > 2 || rounds < 1) {
		fprintf(stderr, "usage: two-waits [ROUNDS]\n");
		return 2;
	}

	watch_own_switches();
	while (rounds--) {
		stopwatch_start(&longs);
		long_wait();
		stopwatch_stop_sleep(&longs, LONG_USEC);

		stopwatch_start(&shorts);
		short_wait();
		stopwatch_stop_sleep(&shorts, SHORT_USEC);

		spin();
	}
	stopwatch_print(&longs, "long_wait");
	stopwatch_print(&shorts, "short_wait");
	return 0;
}
