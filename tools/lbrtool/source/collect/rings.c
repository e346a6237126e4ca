// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "host/perf_event.h"
#include "source/collect/rings.h"
#include "util/alloc.h"
#include "util/file.h"

#define PAGE_BYTES	4096UL
#define FEWEST_PAGES	16
/* What an unprivileged user may lock for each CPU, by default, less the side band's share. */
#define USER_PAGES	64

struct ring {
	int fd;
	struct perf_event_mmap_page *control;	/* NULL until the CPU has an event */
	size_t mapped;
};

static int attach_to_ring(struct rings *rings, int fd, int cpu)
{
	struct ring *ring = &rings->by_cpu[cpu];

	if (ring->control)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? -errno : 0;
	for (; rings->pages >= FEWEST_PAGES; rings->pages /= 2) {
		size_t size = (rings->pages + 1) * PAGE_BYTES;
		void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (memory != MAP_FAILED) {
			*ring = (struct ring){ fd, memory, size };
			return 0;
		}
	}
	return -ENOBUFS;
}

struct event_request {
	struct perf_event_attr attr;
	const char *filter;
	struct perfdata_event *event;
	unsigned long flags;
};

static int open_on_each_cpu(struct rings *rings, const struct event_request *request, pid_t pid)
{
	for (int cpu = 0; cpu < rings->nr_cpus; cpu++) {
		int fd = perf_event_open(&request->attr, pid, cpu, request->flags);
		int error;
		u64 id;

		/* The CPU is offline, or the thread has just exited. */
		if (fd < 0 && (errno == ENODEV || errno == ESRCH))
			continue;
		if (fd < 0)
			return -errno;
		*array_add(rings->fds, rings->nr_fds) = fd;
		if ((request->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, request->filter)) ||
		    ioctl(fd, PERF_EVENT_IOC_ID, &id))
			return -errno;
		perfdata_add_id(rings->decoder, request->event, id);
		error = attach_to_ring(rings, fd, cpu);
		if (error)
			return error;
	}
	return 0;
}

static int open_on_threads(struct rings *rings, const struct event_request *request, pid_t pid)
{
	pid_t *tids = NULL;
	ssize_t count = file_list_ids(&tids, "/proc/%d/task", pid);
	int error = 0;

	for (ssize_t i = 0; i < count && !error; i++)
		error = open_on_each_cpu(rings, request, tids[i]);
	free(tids);
	return error;
}

int rings_add_event(struct rings *rings, struct perf_event_attr attr, const char *filter,
		    const struct target *target)
{
	struct event_request request = { .attr = attr, .filter = filter };
	int error = 0;

	if (!rings->by_cpu) {
		rings->nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
		rings->by_cpu = xcalloc(rings->nr_cpus, sizeof(*rings->by_cpu));
		rings->wrapped = xmalloc(UINT16_MAX + 1);
		if (geteuid())
			rings->pages = min_u64(rings->pages, USER_PAGES);
	}
	request.attr.size = PERF_ATTR_SIZE_VER6;
	request.attr.sample_id_all = 1;
	request.attr.use_clockid = 1;
	request.attr.clockid = CLOCK_MONOTONIC;
	request.attr.watermark = 1;
	request.attr.wakeup_watermark = rings->pages * PAGE_BYTES / 4;
	request.attr.disabled = target->kind == TARGET_COMMAND;
	request.attr.inherit = request.attr.disabled || target->kind == TARGET_PROCESSES;
	request.attr.enable_on_exec = request.attr.disabled;
	request.event = perfdata_add_event(rings->decoder, &request.attr, sizeof(request.attr));

	if (target->kind == TARGET_ALL)
		return open_on_each_cpu(rings, &request, -1);
	if (target->kind == TARGET_CGROUP) {
		request.flags = PERF_FLAG_PID_CGROUP;
		return open_on_each_cpu(rings, &request, target->cgroup_fd);
	}
	for (size_t i = 0; i < target->processes.count && !error; i++)
		error = open_on_threads(rings, &request, target->processes.pids[i]);
	return error;
}

void rings_watch(const struct rings *rings, struct recorder *recorder)
{
	for (int cpu = 0; cpu < rings->nr_cpus; cpu++)
		if (rings->by_cpu[cpu].control)
			recorder_watch(recorder, rings->by_cpu[cpu].fd);
}

static int read_ring(struct rings *rings, struct perf_event_mmap_page *control)
{
	const u8 *data = (const u8 *)control + control->data_offset;
	u64 head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
	u64 tail = control->data_tail;
	int result = 0;

	while (tail < head && !result) {
		size_t at = tail & (control->data_size - 1), to_end = control->data_size - at;
		const struct perf_event_header *record = (const void *)(data + at);
		size_t size = record->size;

		if (size > to_end) {
			memcpy(mempcpy(rings->wrapped, record, to_end), data, size - to_end);
			record = (const void *)rings->wrapped;
		}
		result = perfdata_feed(rings->decoder, record);
		tail += size;
	}
	__atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
	return result;
}

int rings_read(struct rings *rings)
{
	for (int cpu = 0; cpu < rings->nr_cpus; cpu++)
		if (rings->by_cpu[cpu].control && read_ring(rings, rings->by_cpu[cpu].control))
			return -1;
	return 0;
}

void rings_stop(const struct rings *rings)
{
	for (size_t i = 0; i < rings->nr_fds; i++)
		ioctl(rings->fds[i], PERF_EVENT_IOC_DISABLE, 0);
}

u64 rings_lost(const struct rings *rings)
{
	u64 total = 0;

	for (size_t i = 0; i < rings->nr_fds; i++) {
		struct { u64 value, lost; } counts;

		if (read(rings->fds[i], &counts, sizeof(counts)) == sizeof(counts))
			total += counts.lost;
	}
	return total;
}

void rings_close(struct rings *rings)
{
	for (int cpu = 0; cpu < rings->nr_cpus; cpu++)
		if (rings->by_cpu[cpu].control)
			munmap(rings->by_cpu[cpu].control, rings->by_cpu[cpu].mapped);
	for (size_t i = 0; i < rings->nr_fds; i++)
		close(rings->fds[i]);
	perfdata_close(rings->decoder);
	free(rings->by_cpu);
	free(rings->fds);
	free(rings->wrapped);
	*rings = (struct rings){};
}

char *rings_explain(int error)
{
	switch (-error) {
	case EACCES:
	case EPERM:
		return xstrdup("perf events are not permitted; run as root, or with CAP_PERFMON");
	case EMFILE:
		return xstrdup("too few descriptors for these threads; raise ulimit -n, or use -a");
	case ENOBUFS:
		return xstrdup("no memory can be locked for the buffers; raise ulimit -l");
	default:
		return xasprintf("cannot open a perf event: %s", strerror(-error));
	}
}
