// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "host/features.h"
#include "host/perf_event.h"
#include "source/collect/rings.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/hashmap.h"

#define PAGE_BYTES	4096UL
#define FEWEST_PAGES	16
/* What an unprivileged user may lock for each CPU, by default, less the side band's share. */
#define USER_PAGES	64
/* A new thread may have been started by one that had no event yet, so look more than once. */
#define THREAD_SEARCHES	4

/* The event that a ring was mapped from stays open, even once it has ended. */
struct ring {
	int fd;
	struct perf_event_mmap_page *control;	/* NULL until the CPU has an event */
	size_t mapped;
};

struct event_request {
	struct perf_event_attr attr;
	const char *filter;
	struct perfdata_event *event;
	enum event_scope { SCOPE_TASKS, SCOPE_CGROUP, SCOPE_MACHINE } scope;
	int cgroup_fd;
};

struct open_event {
	int fd, cpu;
	enum event_scope scope;
};

static int attach_to_ring(struct rings *rings, int fd, int cpu)
{
	struct ring *ring = &rings->by_cpu[cpu];

	if (ring->control)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? -errno : 0;
	for (; rings->pages >= FEWEST_PAGES; rings->pages /= 2) {
		size_t size = (rings->pages + 1) * PAGE_BYTES;
		void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (memory == MAP_FAILED)
			continue;
		*ring = (struct ring){ fd, memory, size };
		if (rings->watcher)
			recorder_watch(rings->watcher, fd);
		return 0;
	}
	return -ENOBUFS;
}

/* @tid counts only for SCOPE_TASKS. */
static int open_on_cpu(struct rings *rings, const struct event_request *request, pid_t tid, int cpu)
{
	int fd = request->scope == SCOPE_CGROUP ?
		 perf_event_open(&request->attr, request->cgroup_fd, cpu, PERF_FLAG_PID_CGROUP) :
		 perf_event_open(&request->attr, request->scope == SCOPE_TASKS ? tid : -1, cpu, 0);
	u64 id;

	/* The CPU is offline, or the thread has just exited. */
	if (fd < 0)
		return errno == ENODEV || errno == ESRCH ? 0 : -errno;
	*array_add(rings->events, rings->nr_events) = (struct open_event){
		fd, cpu, request->scope,
	};
	if ((request->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, request->filter)) ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return -errno;
	perfdata_add_id(rings->decoder, request->event, id);
	return attach_to_ring(rings, fd, cpu);
}

static int open_on_each_cpu(struct rings *rings, const struct event_request *request, pid_t tid)
{
	int error = 0;

	for (int cpu = 0; cpu < rings->nr_cpus && !error; cpu++)
		error = open_on_cpu(rings, request, tid, cpu);
	return error;
}

static int open_on_new_threads(struct rings *rings, const struct event_request *request, pid_t pid,
			       struct hashmap *done)
{
	pid_t *tids = NULL;
	ssize_t count = file_list_ids(&tids, "/proc/%d/task", pid);
	int error = 0;

	for (ssize_t i = 0; i < count && !error; i++) {
		struct hashmap_entry *entry = hashmap_insert(done, &tids[i], sizeof(*tids));

		if (!entry->value)
			error = open_on_each_cpu(rings, request, tids[i]);
		entry->value = done;
	}
	free(tids);
	return error;
}

/* A thread that starts meanwhile may inherit the event as well, and so have it twice. */
static int open_on_threads(struct rings *rings, const struct event_request *request, pid_t pid)
{
	struct hashmap done = { };
	size_t before = SIZE_MAX;
	int error = 0;

	for (int i = 0; i < THREAD_SEARCHES && !error && done.count != before; i++) {
		before = done.count;
		error = open_on_new_threads(rings, request, pid, &done);
	}
	hashmap_clear(&done, NULL);
	return error;
}

int rings_add_event(struct rings *rings, struct perf_event_attr attr, const char *filter,
		    const struct target *target)
{
	struct event_request *request = array_add(rings->requests, rings->nr_requests);
	int error = 0;

	if (!rings->by_cpu) {
		rings->nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
		rings->by_cpu = xcalloc(rings->nr_cpus, sizeof(*rings->by_cpu));
		rings->wrapped = xmalloc(UINT16_MAX + 1);
		if (geteuid())
			rings->pages = min_u64(rings->pages, USER_PAGES);
	}
	attr.size = PERF_ATTR_SIZE_VER6;
	attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.watermark = 1;
	attr.wakeup_watermark = rings->pages * PAGE_BYTES / 4;
	attr.disabled = target->kind == TARGET_COMMAND;
	attr.inherit = attr.disabled || target->kind == TARGET_PROCESSES;
	attr.enable_on_exec = attr.disabled;
	*request = (struct event_request){
		attr, filter, perfdata_add_event(rings->decoder, &attr, sizeof(attr)),
		.cgroup_fd = target->cgroup_fd,
	};
	if (!attr.inherit) {
		request->scope = target->kind == TARGET_CGROUP ? SCOPE_CGROUP : SCOPE_MACHINE;
		return open_on_each_cpu(rings, request, 0);
	}
	for (size_t i = 0; i < target->processes.count && !error; i++)
		error = open_on_threads(rings, request, target->processes.pids[i]);
	/* A process that is followed later is running already. */
	request->attr.disabled = 0;
	request->attr.enable_on_exec = 0;
	return error;
}

char *rings_add_tracepoint(struct rings *rings, const char *name, struct perf_event_attr attr,
			   const char *filter, const struct target *target)
{
	u64 id;
	char *format = sched_tracepoint_format(name, &id);
	int error;

	if (!format)
		return xstrdup(tracepoint_explain(errno));
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = id;
	attr.sample_period = 1;
	attr.read_format = PERF_FORMAT_LOST;
	error = rings_add_event(rings, attr, filter, target);
	perfdata_add_format(rings->decoder, "sched", format, strlen(format));
	free(format);
	if (error == -EOPNOTSUPP)
		return xstrdup(feature_lack(FEATURE_CALL_STACKS) ?:
			       "this CPU does not record call stacks");
	if (error == -ENOENT && target->kind == TARGET_CGROUP)
		return xstrdup("the cgroup has no perf_event controller; unmount that from v1");
	return error ? rings_explain(error) : NULL;
}

static u64 lost_by(int fd)
{
	struct { u64 value, lost; } counts;

	return read(fd, &counts, sizeof(counts)) == sizeof(counts) ? counts.lost : 0;
}

static void close_event(struct rings *rings, const struct open_event *event)
{
	const struct ring *ring = &rings->by_cpu[event->cpu];

	if (ring->control && ring->fd == event->fd)
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
	else
		close(event->fd);
}

static bool has_ended(const struct open_event *event, const struct change *change)
{
	struct pollfd state = { .fd = event->fd };

	if (change->kind == CHANGE_CPU)
		return event->scope != SCOPE_TASKS && event->cpu == change->id;
	if (change->kind == CHANGE_CGROUP)
		return event->scope == SCOPE_CGROUP;
	/* A task's event hangs up once all who had it have lost it. */
	return event->scope == SCOPE_TASKS && poll(&state, 1, 0) > 0 && state.revents & POLLHUP;
}

static void close_ended(struct rings *rings, const struct change *change)
{
	struct open_event *events = rings->events;
	size_t count = rings->nr_events;

	rings->events = NULL;
	rings->nr_events = 0;
	for (size_t i = 0; i < count; i++) {
		if (has_ended(&events[i], change)) {
			rings->lost_by_closed += lost_by(events[i].fd);
			close_event(rings, &events[i]);
		} else {
			*array_add(rings->events, rings->nr_events) = events[i];
		}
	}
	free(events);
}

int rings_follow(struct rings *rings, const struct change *change)
{
	int error = 0;

	close_ended(rings, change);
	for (size_t i = 0; i < rings->nr_requests && !error; i++) {
		const struct event_request *request = &rings->requests[i];

		if (change->kind == CHANGE_CPU && request->scope != SCOPE_TASKS)
			error = open_on_cpu(rings, request, 0, change->id);
		else if (change->kind == CHANGE_CGROUP && request->scope == SCOPE_CGROUP)
			error = open_on_each_cpu(rings, request, 0);
		else if (change->kind == CHANGE_PROCESS && request->scope == SCOPE_TASKS)
			error = open_on_threads(rings, request, change->id);
	}
	return error;
}

void rings_watch(struct rings *rings, struct recorder *recorder)
{
	rings->watcher = recorder;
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
	for (size_t i = 0; i < rings->nr_events; i++)
		ioctl(rings->events[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

void rings_restart(const struct rings *rings)
{
	for (size_t i = 0; i < rings->nr_events; i++)
		ioctl(rings->events[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

u64 rings_lost(const struct rings *rings)
{
	u64 total = rings->lost_by_closed;

	for (size_t i = 0; i < rings->nr_events; i++)
		total += lost_by(rings->events[i].fd);
	return total;
}

void rings_close(struct rings *rings)
{
	for (size_t i = 0; i < rings->nr_events; i++)
		close_event(rings, &rings->events[i]);
	for (int cpu = 0; cpu < rings->nr_cpus; cpu++) {
		if (!rings->by_cpu[cpu].control)
			continue;
		munmap(rings->by_cpu[cpu].control, rings->by_cpu[cpu].mapped);
		close(rings->by_cpu[cpu].fd);
	}
	perfdata_close(rings->decoder);
	free(rings->by_cpu);
	free(rings->requests);
	free(rings->events);
	free(rings->wrapped);
	*rings = (struct rings){};
}

char *rings_explain(int error)
{
	switch (-error) {
	case EACCES:
	case EPERM:
		/* Debian's and Ubuntu's extra levels take no notice of CAP_PERFMON. */
		if (machine_get()->paranoid > PARANOID_ALLOWS_ARMING)
			return xasprintf("kernel.perf_event_paranoid is %d, so use sudo",
					 machine_get()->paranoid);
		return xstrdup("perf events are not permitted; run as root, or with CAP_PERFMON");
	case EMFILE:
		return xstrdup("too few descriptors for these threads; raise ulimit -n, or use -a");
	case ENOBUFS:
		return xstrdup("no memory can be locked for the buffers; raise ulimit -l");
	default:
		return xasprintf("cannot open a perf event: %s", strerror(-error));
	}
}
