// SPDX-License-Identifier: GPL-2.0
/* The timeout of a system call: a length, or a deadline on some clock. */
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "source/live/process.h"
#include "util/duration.h"
#include "util/file.h"

/* Whether the timeout is a moment on some clock, and not a length. */
static bool is_deadline(const struct wait *wait, const char *call, clockid_t *clock)
{
	u32 command = wait->args[1] & FUTEX_CMD_MASK;

	*clock = CLOCK_REALTIME;
	if (strstr(call, "clock_nanosleep")) {
		*clock = (clockid_t)wait->args[0];
		return wait->args[1] & TIMER_ABSTIME;
	}
	if (strstr(call, "futex_wait")) {
		*clock = (clockid_t)wait->args[strcmp(call, "futex_waitv") ? 5 : 4];
		return true;
	}
	if (!strstr(call, "futex"))
		return strstr(call, "mq_timed");
	if (command != FUTEX_LOCK_PI && !(wait->args[1] & FUTEX_CLOCK_REALTIME))
		*clock = CLOCK_MONOTONIC;
	return command != FUTEX_WAIT;
}

/* How far a process's time namespace sets a clock ahead. Each line is "NAME SECONDS NS". */
static s64 clock_offset(const char *process, const char *name)
{
	char *text = file_read(NULL, "/proc/%s/timens_offsets", process);
	char *at = text ? strstr(text, name) : NULL;
	s64 offset = 0;

	if (at) {
		offset = strtoll(at + strlen(name), &at, 10) * (s64)NSEC_PER_SEC;
		offset += strtoll(at, NULL, 10);
	}
	free(text);
	return offset;
}

/* The time as the process sees it. False for a clock that only the process can read. */
static bool read_clock(struct live_process *process, clockid_t clock, s64 *ns)
{
	bool since_boot = clock == CLOCK_BOOTTIME || clock == CLOCK_BOOTTIME_ALARM;
	const char *name = since_boot ? "boottime" : "monotonic";
	struct timespec now;
	char id[16];

	if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock_gettime(clock, &now))
		return false;
	*ns = now.tv_sec * (s64)NSEC_PER_SEC + now.tv_nsec;
	if ((since_boot || clock == CLOCK_MONOTONIC) &&
	    proc_namespace(process->living_tid, "time") != proc_namespace(getpid(), "time")) {
		snprintf(id, sizeof(id), "%d", process->living_tid);
		*ns += clock_offset(id, name) - clock_offset("self", name);
	}
	return true;
}

static void set_deadline(struct live_thread *thread, struct wait *wait, clockid_t clock)
{
	s64 now, whole;

	if (!read_clock(thread->process, clock, &now)) {
		wait->timeout_kind = TIMEOUT_CPU_TIME;
		return;
	}
	wait->timeout_kind = TIMEOUT_DEADLINE;
	wait->deadline_in_ns = (s64)wait->timeout_ns - now;
	whole = wait->deadline_in_ns + (s64)thread->result->blocked_ns;
	wait->timeout_ns = whole > 0 ? whole : 0;
}

void describe_timeout(struct live_thread *thread, struct wait *wait, const char *call,
		      enum timeout_form form, u64 argument)
{
	bool is_wide = strstr(call, "time64") || strstr(call, "futex_wait") ||
		       !strcmp(call, "epoll_pwait2");
	size_t size = is_wide ? sizeof(u64) : probe_arch(thread->probe)->word_size;
	u64 seconds = 0, fraction = 0;
	clockid_t clock;

	if (form == TIMEOUT_MS) {
		wait->has_timeout = (int)argument >= 0;
		wait->timeout_ns = wait->has_timeout ? (u32)argument * NSEC_PER_MSEC : 0;
		return;
	}
	if (!argument || !thread_read_data(thread, argument, &seconds, size) ||
	    !thread_read_data(thread, argument + size, &fraction, size) ||
	    seconds >= INT64_MAX / NSEC_PER_SEC - 1)
		return;
	wait->has_timeout = true;
	if (form == TIMEOUT_TIMEVAL)
		fraction *= NSEC_PER_USEC;
	wait->timeout_ns = seconds * NSEC_PER_SEC + (u32)fraction % NSEC_PER_SEC;
	if (is_deadline(wait, call, &clock))
		set_deadline(thread, wait, clock);
}
