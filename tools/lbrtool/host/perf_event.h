/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_PERF_EVENT_H
#define LBRTOOL_HOST_PERF_EVENT_H

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

/* Returns a descriptor that closes on exec, or -1 and errno. */
static inline int perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu,
				  unsigned long flags)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

#endif /* LBRTOOL_HOST_PERF_EVENT_H */
