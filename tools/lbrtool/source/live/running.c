// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/killable.h"
#include "host/perf_event.h"
#include "source/live/running.h"
#include "util/alloc.h"
#include "util/bytes.h"
#include "util/duration.h"
#include "util/file.h"

#define SAMPLE_STACK_SIZE	(60 * 1024)
#define RING_DATA_SIZE		(64UL * 1024)
#define SAMPLE_PERIOD_NS	(200 * NSEC_PER_USEC)
#define STEP_NS			(2 * NSEC_PER_MSEC)
#define LONGEST_WATCH_NS	NSEC_PER_SEC

struct vigil {
	int fd;
	struct perf_event_mmap_page *ring;	/* NULL if there is no sample to wait for */
	u64 first_cpu_ns;
	bool done;
};

static size_t ring_size(void)
{
	return getpagesize() + RING_DATA_SIZE;
}

static u64 cpu_time_ns(pid_t pid, pid_t tid)
{
	char *text = file_read(NULL, "/proc/%d/task/%d/schedstat", pid, tid);
	u64 ns = text ? strtoull(text, NULL, 10) : UINT64_MAX;

	free(text);
	return ns;
}

static bool is_runnable(pid_t pid, pid_t tid)
{
	char *status = file_read(NULL, "/proc/%d/task/%d/status", pid, tid);
	bool runnable = *status_field(status, "State") == 'R';

	free(status);
	return runnable;
}

/* The machine's first event for a task waits for RCU. This one stays open in the child. */
static int open_first_event(void *attr)
{
	static bool is_open;

	is_open = is_open || perf_event_open(attr, 0, -1, 0) >= 0;
	return is_open ? 0 : -1;
}

/* A timer takes one sample. It needs no hardware counter, and the thread never notices. */
static void ask_for_sample(struct vigil *vigil, pid_t tid)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SAMPLE_PERIOD_NS,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = arch_perf_regs_mask(arch_host()),
		.sample_stack_user = SAMPLE_STACK_SIZE,
		.disabled = true,
	};
	struct perf_event_attr first = attr;
	void *ring;

	first.exclude_kernel = true;
	if (killable_call(open_first_event, &first, sizeof(first)))
		return;
	vigil->fd = perf_event_open(&attr, tid, -1, 0);
	/* An ordinary user may sample only user space. */
	attr.exclude_kernel = true;
	if (vigil->fd < 0)
		vigil->fd = perf_event_open(&attr, tid, -1, 0);
	if (vigil->fd < 0)
		return;
	ring = mmap(NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, vigil->fd, 0);
	if (ring == MAP_FAILED) {
		close(vigil->fd);
		return;
	}
	vigil->ring = ring;
	ioctl(vigil->fd, PERF_EVENT_IOC_REFRESH, 1);
}

static void end_sampling(struct vigil *vigil)
{
	if (!vigil->ring)
		return;
	munmap(vigil->ring, ring_size());
	close(vigil->fd);
	vigil->ring = NULL;
}

static void parse_sample(struct runner *runner, struct bytes body)
{
	u64 mask = arch_perf_regs_mask(arch_host()), abi = bytes_u64(&body), room, size;
	const u64 *values = bytes_take_array(&body, __builtin_popcountl(mask), sizeof(u64));
	const u8 *stack;

	room = bytes_u64(&body);
	stack = bytes_take(&body, room);
	size = min_u64(bytes_u64(&body), room);
	if (!abi || body.overrun)
		return;
	arch_load_perf_regs(probe_arch(runner->probe), mask, values, &runner->registers);
	runner->stack = xmemdup(stack, size);
	runner->stack_size = size;
}

/* The ring has room for one sample, so it never wraps. */
static void take_sample(struct runner *runner, struct vigil *vigil)
{
	u64 head = __atomic_load_n(&vigil->ring->data_head, __ATOMIC_ACQUIRE);
	struct bytes data = bytes_over((u8 *)vigil->ring + vigil->ring->data_offset,
				       min_u64(head, RING_DATA_SIZE));
	const struct perf_event_header *header;

	while ((header = bytes_take(&data, sizeof(*header)))) {
		if (header->type == PERF_RECORD_SAMPLE) {
			parse_sample(runner, data);
			end_sampling(vigil);
			return;
		}
		bytes_take(&data, header->size - sizeof(*header));
	}
}

static bool is_settled(struct runner *runner, struct vigil *vigil, pid_t pid, u64 enough_ns)
{
	pid_t tid = runner->probe->tid;

	if (vigil->ring)
		take_sample(runner, vigil);
	if (!vigil->ring && (!enough_ns || vigil->first_cpu_ns == UINT64_MAX ||
			     cpu_time_ns(pid, tid) - vigil->first_cpu_ns >= enough_ns))
		return true;
	runner->fell_asleep = !is_runnable(pid, tid);
	return runner->fell_asleep;
}

static bool has_record(const struct probe *probe)
{
	return strstr(probe_data(probe, probe->lbr) ?: "", "\n#");
}

void runners_watch(struct runner *runners, size_t nr, pid_t pid, struct runner_wishes *wishes)
{
	u64 start = monotonic_ns(), limit_ns = min_u64(wishes->patience_ns, LONGEST_WATCH_NS);
	struct vigil *vigils = xcalloc(nr, sizeof(*vigils));
	size_t left = limit_ns ? nr : 0;

	for (size_t i = 0; i < left; i++) {
		vigils[i].first_cpu_ns = cpu_time_ns(pid, runners[i].probe->tid);
		if (wishes->sample && !has_record(runners[i].probe))
			ask_for_sample(&vigils[i], runners[i].probe->tid);
	}
	while (left) {
		bool is_last_look = monotonic_ns() - start >= limit_ns;

		for (size_t i = 0; i < nr; i++) {
			if (vigils[i].done)
				continue;
			vigils[i].done = is_settled(&runners[i], &vigils[i], pid, wishes->cpu_ns) ||
					 is_last_look;
			left -= vigils[i].done;
		}
		if (left)
			sleep_ns(STEP_NS);
	}
	for (size_t i = 0; i < nr; i++)
		end_sampling(&vigils[i]);
	wishes->patience_ns -= min_u64(wishes->patience_ns, monotonic_ns() - start);
	free(vigils);
}

bool runner_read_stack(const struct runner *runner, u64 address, void *data, size_t size)
{
	u64 offset = address - runner->registers.value[REGISTER_SP];

	if (offset > runner->stack_size || size > runner->stack_size - offset)
		return false;
	memcpy(data, runner->stack + offset, size);
	return true;
}
