// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "linux/lbr_stack.h"
#include "source/ptrace/watcher.h"
#include "util/error.h"
#include "util/number.h"

#define MAX_RAW_DIGITS 16

/* perf's names. */
static const struct {
	const char *name;
	u32 type;
	u64 config;
} events[] = {
	{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
};

static bool find_event(struct trigger *trigger)
{
	const char *code = trigger->event + 1;
	size_t digits = strspn(code, "0123456789abcdefABCDEF");

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (!strcmp(trigger->event, events[i].name)) {
			trigger->type = events[i].type;
			trigger->config = events[i].config;
			return true;
		}
	}
	trigger->type = PERF_TYPE_RAW;
	trigger->config = strtoull(code, NULL, 16);
	return trigger->event[0] == 'r' && digits && digits <= MAX_RAW_DIGITS && !code[digits];
}

const char *trigger_parse(const char *text, struct trigger *trigger)
{
	const char *equals = strchr(text, '=');
	size_t length;

	memset(trigger, 0, sizeof(*trigger));
	if (!equals)
		return "write it as EVENT=N, such as branches=100000";
	length = equals - text;
	/* Only user space is ever counted, so perf's suffix for that changes nothing. */
	if (length > 2 && !strncmp(equals - 2, ":u", 2))
		length -= 2;
	memcpy(trigger->event, text, min_u64(length, sizeof(trigger->event) - 1));
	if (!find_event(trigger))
		return "EVENT is branches, instructions, cycles, or another that the help lists";
	/* perf takes a period of 1 on branches to mean BTS, which never overflows. */
	if (!parse_number(equals + 1, INT64_MAX, &trigger->count) || trigger->count < 2)
		return "N is a whole number from 2 to 2^63 - 1";
	return NULL;
}

static const char *advice_on(int error)
{
	switch (error) {
	case EACCES:
	case EPERM:
		return "run as root, or set kernel.perf_event_paranoid to 2 or less";
	case ENOENT:
	case EOPNOTSUPP:
		return "this machine has no such counter; see 'perf list hw'";
	default:
		return "see 'lbrtool status'";
	}
}

int trigger_open(const struct trigger *trigger, pid_t pid, struct core_events *counters)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = trigger->type,
		.config = trigger->config,
		.sample_period = trigger->count,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.disabled = 1,
		.enable_on_exec = 1,
		/* Threads only: a child process has no tracer to take the signal. */
		.inherit = 1,
		.inherit_thread = 1,
	};
	int error = -core_events_open(counters, &attr, pid);

	if (error)
		return pr_err("cannot count %s: %s; %s", trigger->event, strerror(error),
			      advice_on(error));
	for (size_t i = 0; i < counters->count; i++)
		if (ioctl(counters->fds[i], LBR_STACK_IOC_FREEZE_ON_OVERFLOW, TRIGGER_SIGNAL))
			return pr_err("cannot freeze on an overflow of %s: %s; %s", trigger->event,
				      strerror(errno), advice_on(0));
	return 0;
}
