/* SPDX-License-Identifier: GPL-2.0 */
/* What the property tests mix in, and the part of it that is done to the machine. */
#ifndef LBR_SELFTEST_DISTURB_H
#define LBR_SELFTEST_DISTURB_H

#include <stdbool.h>
#include <sys/types.h>

enum disturbance {
	DISTURB_SWITCHES	= 1 << 0,	/* short sleeps between captures */
	DISTURB_PREEMPTION	= 1 << 1,
	DISTURB_MIGRATION	= 1 << 2,
	DISTURB_SIGNALS		= 1 << 3,
	DISTURB_FORK		= 1 << 4,
	DISTURB_EXEC		= 1 << 5,
	DISTURB_JUMPS		= 1 << 6,	/* and other calls and returns that do not pair */
	DISTURB_COROUTINES	= 1 << 7,
	DISTURB_HOTPLUG		= 1 << 8,
	DISTURB_PERF		= 1 << 9,
};

#define DISTURB_SCHEDULING	(DISTURB_SWITCHES | DISTURB_PREEMPTION | DISTURB_MIGRATION)
#define DISTURB_ALL		(2 * DISTURB_PERF - 1)

struct disturber {
	unsigned int kinds;
	int offline_steps;	/* left until the CPU comes back */
	int rival_steps;	/* left until the perf event is closed */
	int rival_fd;
	pid_t rival_target;	/* -1: a whole CPU */
	int nr_unplugs;
	int nr_rivals;
};

/* LBR_TEST_DISTURB, a list such as "signals,fork" or "none", overrides @kinds. */
void disturber_start(struct disturber *disturber, unsigned int kinds);
/* Now and then unplugs a CPU, or samples branches on a CPU or in task @tid. */
void disturber_step(struct disturber *disturber, pid_t tid);
/* Whether perf may have the hardware while @tid runs. */
bool disturber_contests(const struct disturber *disturber, pid_t tid);

/* The file that unplugs a CPU other than the first of the test's, or NULL. */
const char *hotplug_file(void);

#endif
