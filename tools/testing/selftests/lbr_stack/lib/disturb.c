// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "disturb.h"
#include "events.h"
#include "files.h"
#include "random.h"
#include "tasks.h"

#define STEPS_PER_UNPLUG	400
#define STEPS_PER_RIVAL		200
#define LONGEST_DISTURBANCE	30
#define RIVAL_PERIOD		10007

static unsigned int parse_kind(const char *name)
{
	static const char *const names[] = {
		"switches", "preemption", "migration", "signals", "fork", "exec", "jumps",
		"coroutines", "hotplug", "perf", NULL
	};

	for (int i = 0; names[i]; i++)
		if (!strcmp(name, names[i]))
			return 1U << i;
	if (strcmp(name, "none"))
		die("LBR_TEST_DISTURB has '%s'; it takes none, or any of %s", name,
		    "switches,preemption,migration,signals,fork,exec,jumps,coroutines,hotplug,perf");
	return 0;
}

const char *hotplug_file(void)
{
	const char *path = text("/sys/devices/system/cpu/cpu%d/online", test_cpu(1));

	return nr_test_cpus() > 1 && file_exists(path) ? path : NULL;
}

void disturber_start(struct disturber *disturber, unsigned int kinds)
{
	const char *wanted = getenv("LBR_TEST_DISTURB");

	if (wanted) {
		char *list = strdupa(wanted);

		for (kinds = 0; list;)
			kinds |= parse_kind(strsep(&list, ","));
	}
	if (kinds & DISTURB_HOTPLUG && !hotplug_file()) {
		note("no CPU can be unplugged: running without hotplug");
		kinds &= ~DISTURB_HOTPLUG;
	}
	*disturber = (struct disturber){ .kinds = kinds };
}

static void step_hotplug(struct disturber *disturber)
{
	if (disturber->offline_steps) {
		if (!--disturber->offline_steps)
			setting_set(hotplug_file(), "1");
	} else if (one_in(STEPS_PER_UNPLUG)) {
		setting_set(hotplug_file(), "0");
		disturber->offline_steps = random_between(1, LONGEST_DISTURBANCE);
		disturber->nr_unplugs++;
	}
}

static void start_rival(struct disturber *disturber, pid_t tid)
{
	struct perf_event_attr attr = branch_sampler(ANY_USER_BRANCH, RIVAL_PERIOD);
	int cpu = test_cpu(one_in(2) && !disturber->offline_steps);

	if (one_in(2) && mode_available("call-stack"))
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
	disturber->rival_target = one_in(2) ? tid : -1;
	disturber->rival_fd = event_open(&attr, disturber->rival_target,
					 disturber->rival_target < 0 ? cpu : -1, -1);
	disturber->rival_steps = random_between(1, LONGEST_DISTURBANCE);
	disturber->nr_rivals++;
}

void disturber_step(struct disturber *disturber, pid_t tid)
{
	if (disturber->kinds & DISTURB_HOTPLUG)
		step_hotplug(disturber);
	if (disturber->rival_steps) {
		if (!--disturber->rival_steps)
			close(disturber->rival_fd);
	} else if (disturber->kinds & DISTURB_PERF && one_in(STEPS_PER_RIVAL)) {
		start_rival(disturber, tid);
	}
}

bool disturber_contests(const struct disturber *disturber, pid_t tid)
{
	return disturber->rival_steps &&
	       (disturber->rival_target < 0 || disturber->rival_target == tid);
}
