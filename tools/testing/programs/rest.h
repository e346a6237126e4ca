/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REST_H
#define REST_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "nap.h"

#define NR_NAPS		4
#define NAP_USEC	150000

static void linger(void)
{
	puts("rested");
	fflush(stdout);
	while (getchar() != EOF)
		;
}

/*
 * With $HOLD set, prints "ready" and blocks for ever, for show. Otherwise naps, for record.
 * With $LINGER set, the program then prints "rested" at its exit, and waits for its input to end.
 */
static __attribute_noinline__ void rest(void)
{
	if (getenv("HOLD")) {
		puts("ready");
		fflush(stdout);
		pause();
	}
	for (int i = 0; i < NR_NAPS; i++)
		nap(NAP_USEC);
	if (getenv("LINGER"))
		atexit(linger);
}

#endif /* REST_H */
