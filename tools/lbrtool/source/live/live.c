// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "host/killable.h"
#include "source/live/process.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"

#define ATTEMPTS 4

struct collector {
	const struct live_options *options;
	struct snapshot *snapshot;
	u64 *runs;		/* one for each record */
	unsigned int parts;
	const pid_t *named;	/* NULL for every process */
	size_t nr_named;
};

/* Lines of "[<0>] function+0x12/0x34". */
static void add_kernel_frames(const struct thread *thread)
{
	const struct probe *probe = thread->probe;
	const char *wchan = probe_data(probe, probe->wchan);
	const char *at = probe_data(probe, probe->kernel_stack);

	while (at && (at = strstr(at, "] "))) {
		at += 2;
		record_add_kernel_frame(thread->record, at, strcspn(at, "+\n"));
	}
	if (wchan && *wchan && strcmp(wchan, "0") != 0)
		record_add_kernel_frame(thread->record, wchan, strlen(wchan));
}

static u64 blocked_ns(const struct thread *thread)
{
	const struct record *record = thread->record;
	u64 now;

	if (record->state == 'R')
		return 0;
	now = monotonic_ns();
	if (record->time_ns && record->time_ns < now &&
	    !(record->flags & (LBR_STACK_FLAG_STALE | LBR_STACK_FLAG_FROZEN)))
		return now - record->time_ns;
	return thread->probe->idle_ns;
}

/* Returns false if the thread ran while its stack was being read. */
static bool fill_record(struct collector *collector, struct process *process,
			const struct probe *probe, struct record *record)
{
	struct thread thread = { .process = process, .probe = probe, .record = record };
	unsigned int *lacks = &collector->snapshot->lacks;
	bool stood_still;

	*record = (struct record){ .pid = process->pid, .tid = probe->tid, .state = probe->state };
	memcpy(record->comm, probe->comm, sizeof(record->comm));
	/* It has no stack, and its files now belong to root. */
	if (probe->state == 'Z' || probe->state == 'X') {
		record->source = collector->options->source ?: ORIGIN_UNWIND;
		return true;
	}
	if (!process->living_tid)
		process->living_tid = probe->tid;
	*lacks |= thread_find_stack(&thread, collector->options->source);
	stood_still = !thread.stack_pages.count ||
		      thread_runs(process->pid, probe->tid) == probe->runs;
	add_kernel_frames(&thread);
	if (probe->kernel_stack.size == -EACCES || probe->kernel_stack.size == -EPERM)
		*lacks |= LIVE_NO_KERNEL_STACK;
	record->cpu = probe->cpu;
	record->blocked_ns = blocked_ns(&thread);
	if (collector->options->describe_waits && !probe->registers_error)
		thread_describe_wait(&thread);
	hashmap_clear(&thread.stack_pages, free);
	return stood_still;
}

/* What was read of the process before a thread blocked says nothing of that wait. */
static size_t probe_afresh(struct process *process, const pid_t *tids, size_t nr_tids,
			   struct probe **probes)
{
	hashmap_clear(&process->pages, free);
	hashmap_clear(&process->descriptions, free);
	return probe_threads(process->pid, tids, nr_tids, &process->parts, probes);
}

static void add_thread(struct collector *collector, struct process *process, struct probe *probe)
{
	struct snapshot *snapshot = collector->snapshot;
	size_t index = snapshot->nr_records;
	struct probe *again = NULL;
	pid_t tid = probe->tid;
	struct record record;

	if (probe->gone || (probe->is_kernel_thread && !collector->named))
		return;
	for (int attempt = 1; !fill_record(collector, process, probe, &record); attempt++) {
		record_clear(&record);
		free(again);
		probe_afresh(process, &tid, 1, &again);
		probe = again;
		if (probe->gone) {
			free(again);
			return;
		}
		if (attempt == ATTEMPTS) {
			probe->registers_error = -EBUSY;
			probe->state = 'R';
		}
	}
	snapshot->records = array_grow(snapshot->records, index, sizeof(record));
	collector->runs = array_grow(collector->runs, index, sizeof(*collector->runs));
	snapshot->records[index] = record;
	collector->runs[index] = probe->runs;
	snapshot->nr_records++;
	free(again);
}

static void add_threads(struct collector *collector, struct process *process, const pid_t *tids,
			size_t nr_tids)
{
	while (nr_tids) {
		struct probe *probes, *probe;
		size_t nr = probe_afresh(process, tids, nr_tids, &probes);

		tids += nr;
		nr_tids -= nr;
		for (probe = probes; nr--; probe = (void *)((char *)probe + probe->total_size))
			add_thread(collector, process, probe);
		free(probes);
	}
}

static bool is_named(const struct collector *collector, pid_t pid)
{
	for (size_t i = 0; i < collector->nr_named; i++)
		if (collector->named[i] == pid)
			return true;
	return false;
}

static void add_process(struct collector *collector, pid_t id)
{
	struct process process = { .pid = proc_pid_of(id), .parts = collector->parts };
	ssize_t nr_tids = file_list_ids(&process.tids, "/proc/%d/task", process.pid);

	if (nr_tids > 0) {
		process.nr_tids = nr_tids;
		if (id == process.pid)
			add_threads(collector, &process, process.tids, process.nr_tids);
		else if (!is_named(collector, process.pid))
			add_threads(collector, &process, &id, 1);
	} else if (collector->named) {
		pr_err("no such process: %d", id);
		collector->snapshot->lacks |= LIVE_NO_PROCESS;
	}
	/* A CPU that we cannot get on would hold up every process. */
	if ((process.parts & PROBE_STATE) && !(process.parts & PROBE_CLOCK))
		collector->parts &= ~PROBE_CLOCK;
	space_clear(&process.recorded);
	space_clear(&process.mapped);
	hashmap_clear(&process.pages, free);
	hashmap_clear(&process.inner_tids, NULL);
	hashmap_clear(&process.descriptions, free);
	free(process.tids);
}

static void add_all_processes(struct collector *collector)
{
	pid_t *pids;
	ssize_t nr = file_list_ids(&pids, "/proc");

	if (nr <= 0)
		die("cannot list processes: is /proc mounted?");
	for (ssize_t i = 0; i < nr; i++)
		if (pids[i] != getpid() && pids[i] != killable_pid())
			add_process(collector, pids[i]);
	free(pids);
}

void live_snapshot(const struct live_options *options, const pid_t *pids, size_t nr_pids,
		   struct snapshot *snapshot)
{
	struct collector collector = {
		.options = options,
		.snapshot = snapshot,
		.parts = PROBE_STATE | PROBE_MEMORY | PROBE_CLOCK,
		.named = pids,
		.nr_named = pids ? nr_pids : 0,
	};

	if ((options->source == ORIGIN_NONE || options->source == ORIGIN_LBR) &&
	    proc_has_lbr_stack())
		collector.parts |= PROBE_LBR;
	if (!pids)
		add_all_processes(&collector);
	for (size_t i = 0; pids && i < nr_pids; i++)
		add_process(&collector, pids[i]);
	if (options->describe_waits) {
		find_deadlocks(snapshot, collector.runs);
		find_polling(snapshot, options->observe_ns);
	}
	forget_sockets();
	free(collector.runs);
}

void snapshot_clear(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->nr_records; i++)
		record_clear(&snapshot->records[i]);
	free(snapshot->records);
	*snapshot = (struct snapshot){ };
}
