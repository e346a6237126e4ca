// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/perf_event.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/number.h"

/* Without descriptors for /proc and the programs' files, a recording would have no names. */
#define SPARE_DESCRIPTORS 32

int perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1,
			      flags | PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 || fd + SPARE_DESCRIPTORS < sysconf(_SC_OPEN_MAX))
		return fd;
	close(fd);
	errno = EMFILE;
	return -1;
}

char *sched_tracepoint_format(const char *name, u64 *id)
{
	char *text = file_read(NULL, "/sys/kernel/tracing/events/sched/%s/format", name);
	const char *line;

	if (!text && errno == ENOENT)
		text = file_read(NULL, "/sys/kernel/debug/tracing/events/sched/%s/format", name);
	line = text ? strstr(text, "\nID: ") : NULL;
	*id = line ? strtoull(line + strlen("\nID: "), NULL, 10) : 0;
	return text;
}

const char *tracepoint_explain(int error)
{
	if (error == EACCES)
		return "/sys/kernel/tracing cannot be read; run as root";
	return "no tracepoints were found; run: mount -t tracefs none /sys/kernel/tracing";
}

static struct perf_event_attr on_pmu(struct perf_event_attr attr, u64 pmu_type)
{
	if (attr.type == PERF_TYPE_RAW)
		attr.type = pmu_type;
	else
		attr.config |= pmu_type << PERF_PMU_TYPE_SHIFT;
	return attr;
}

size_t core_events_plan(const char *devices, const struct perf_event_attr *attr,
			struct perf_event_attr plan[MAX_CORE_KINDS])
{
	/* cpu_core, cpu_atom and the like. With one kind of core, the PMU is just "cpu". */
	char *pattern = xasprintf("%s/cpu_*/type", devices);
	glob_t found = { };
	size_t count = 0;

	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_RAW)
		glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && count < MAX_CORE_KINDS; i++) {
		char *text = file_read_line("%s", found.gl_pathv[i]);
		u64 type;

		if (text && parse_number(text, UINT32_MAX, &type))
			plan[count++] = on_pmu(*attr, type);
		free(text);
	}
	if (!count)
		plan[count++] = *attr;
	globfree(&found);
	free(pattern);
	return count;
}

int core_events_open(struct core_events *events, const struct perf_event_attr *attr, pid_t pid)
{
	struct perf_event_attr plan[MAX_CORE_KINDS];
	size_t count = core_events_plan(PMU_DEVICES, attr, plan);

	for (events->count = 0; events->count < count; events->count++) {
		int fd = perf_event_open(&plan[events->count], pid, -1, 0), error = -errno;

		if (fd < 0) {
			core_events_close(events);
			return error;
		}
		events->fds[events->count] = fd;
	}
	return 0;
}

u64 core_events_read(const struct core_events *events)
{
	u64 total = 0, value;

	for (size_t i = 0; i < events->count; i++)
		if (read(events->fds[i], &value, sizeof(value)) == sizeof(value))
			total += value;
	return total;
}

void core_events_close(struct core_events *events)
{
	while (events->count)
		close(events->fds[--events->count]);
}
