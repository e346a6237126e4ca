/* SPDX-License-Identifier: GPL-2.0 */
#ifndef REST_H
#define REST_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "nap.h"

#define NR_NAPS		4
#define NAP_USEC	150000

/* With $HOLD set, prints "ready" and blocks for ever, for show. Otherwise naps, for record. */
static __attribute_noinline__ void rest(void)
{
	if (getenv("HOLD")) {
		puts("ready");
		fflush(stdout);
		pause();
	}
	for (int i = 0; i < NR_NAPS; i++)
		nap(NAP_USEC);
}

#endif /* REST_H */
