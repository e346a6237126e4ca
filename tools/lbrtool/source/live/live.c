// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "host/features.h"
#include "host/killable.h"
#include "host/sockets.h"
#include "source/live/runtime.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"

#define ATTEMPTS 4

struct snapshot_reader {
	const struct live_options *options;
	struct snapshot *snapshot;
	u64 *runs;		/* thread_runs() of each thread, when it was read */
	size_t nr_runs;
	unsigned int lacks;
	unsigned int parts;
	const pid_t *named;	/* NULL for every process */
	size_t nr_named;
};

static u64 blocked_ns(const struct live_thread *thread)
{
	const struct record *record = &thread->result->record;
	u64 now = monotonic_ns();

	if (thread->result->state == 'R')
		return 0;
	if (record->time_ns && record->time_ns < now && !(record->calls.flags & STACK_FLAGS_OLD))
		return now - record->time_ns;
	return thread->probe->idle_ns;
}

/* Returns false if the thread ran while its stack was being read. */
static bool fill_thread(struct snapshot_reader *reader, struct live_process *process,
			const struct probe *probe, struct thread *result)
{
	struct live_thread thread = { .process = process, .probe = probe, .result = result };
	bool read_late, stood_still;

	*result = (struct thread){
		.pid = process->pid, .tid = probe->tid, .state = probe->state, .cpu = probe->cpu,
	};
	memcpy(result->comm, probe->comm, sizeof(result->comm));
	/* A thread that has exited has no stack, and its files in /proc now belong to root. */
	if (probe->state == 'Z' || probe->state == 'X') {
		result->stack.source = reader->options->source ?: ORIGIN_UNWIND;
		return true;
	}
	if (!process->living_tid)
		process->living_tid = probe->tid;

	reader->lacks |= thread_find_stack(&thread, reader->options->source);
	read_late = thread.stack_pages.count;
	result->blocked_ns = blocked_ns(&thread);
	if (reader->options->describe_waits && !probe->registers_error)
		thread_describe_wait(&thread);
	if (reader->options->describe_waits && !reader->options->native_only)
		read_late |= thread_read_runtime(&thread);
	stood_still = !read_late || thread_runs(process->pid, probe->tid) == probe->runs;
	hashmap_clear(&thread.stack_pages, free);
	return stood_still;
}

/* Probes threads, and first drops the process's caches, which may predate their waits. */
static size_t probe_afresh(struct live_process *process, const pid_t *tids, size_t nr_tids,
			   struct probe **probes)
{
	hashmap_clear(&process->pages, free);
	hashmap_clear(&process->descriptors, NULL);
	process_forget_runtime(process);
	return probe_threads(process->pid, tids, nr_tids, &process->parts, probes);
}

static void add_thread(struct snapshot_reader *reader, struct live_process *process,
		       struct probe *probe)
{
	struct probe *again = NULL;
	pid_t tid = probe->tid;
	struct thread thread;

	if (probe->gone || (probe->is_kernel_thread && !reader->named))
		return;
	for (int attempt = 1; !fill_thread(reader, process, probe, &thread); attempt++) {
		thread_clear(&thread);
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
	*array_add(reader->snapshot->threads, reader->snapshot->nr_threads) = thread;
	*array_add(reader->runs, reader->nr_runs) = probe->runs;
	free(again);
}

static void add_threads(struct snapshot_reader *reader, struct live_process *process,
			const pid_t *tids, size_t nr_tids)
{
	while (nr_tids) {
		struct probe *probes, *probe;
		size_t nr = probe_afresh(process, tids, nr_tids, &probes);

		tids += nr;
		nr_tids -= nr;
		for (probe = probes; nr--; probe = (void *)((char *)probe + probe->total_size))
			add_thread(reader, process, probe);
		free(probes);
	}
}

static bool is_named(const struct snapshot_reader *reader, pid_t pid)
{
	for (size_t i = 0; i < reader->nr_named; i++)
		if (reader->named[i] == pid)
			return true;
	return false;
}

static void add_process(struct snapshot_reader *reader, pid_t id)
{
	struct live_process process = {
		.pid = proc_pid_of(id), .parts = reader->parts, .snapshot = reader->snapshot,
	};
	ssize_t nr_tids = file_list_ids(&process.tids, "/proc/%d/task", process.pid);

	if (nr_tids > 0) {
		process.nr_tids = nr_tids;
		if (id == process.pid)
			add_threads(reader, &process, process.tids, process.nr_tids);
		else if (!is_named(reader, process.pid))
			add_threads(reader, &process, &id, 1);
	} else if (reader->named && !reader->options->may_have_ended) {
		pr_err("no such process: %d", id);
		reader->lacks |= LIVE_NO_PROCESS;
	}
	process_finish_runtime(&process, reader->options->list_tasks && id == process.pid);
	/* If reading a CPU's clock timed out, do not try again for the other processes. */
	if ((process.parts & PROBE_STATE) && !(process.parts & PROBE_CLOCK))
		reader->parts &= ~PROBE_CLOCK;
	space_clear(&process.recorded);
	space_clear(&process.mapped);
	hashmap_clear(&process.pages, free);
	hashmap_clear(&process.inner_tids, NULL);
	hashmap_clear(&process.descriptors, NULL);
	free(process.tids);
}

static void add_all_processes(struct snapshot_reader *reader)
{
	pid_t *pids;
	ssize_t nr = file_list_ids(&pids, "/proc");

	if (nr <= 0)
		die("cannot list processes: is /proc mounted?");
	for (ssize_t i = 0; i < nr; i++)
		if (pids[i] != getpid() && pids[i] != killable_pid())
			add_process(reader, pids[i]);
	free(pids);
}

/* The threads were read one after another, so an early one may have moved on since. */
static void confirm_waits(const struct snapshot_reader *reader)
{
	for (size_t i = 0; i < reader->nr_runs; i++) {
		const struct thread *thread = &reader->snapshot->threads[i];

		if (thread->wait && thread->wait->nr_holders &&
		    thread->wait->resource.kind != RESOURCE_RUNTIME_LOCK)
			thread->wait->lasted = thread_runs(thread->pid,
							   thread->tid) == reader->runs[i];
	}
}

unsigned int live_snapshot(const struct live_options *options, const pid_t *pids, size_t nr_pids,
			   struct snapshot *snapshot)
{
	struct snapshot_reader reader = {
		.options = options,
		.snapshot = snapshot,
		.parts = PROBE_STATE | PROBE_MEMORY | PROBE_CLOCK,
		.named = pids,
		.nr_named = pids ? nr_pids : 0,
	};

	if ((options->source == ORIGIN_NONE || options->source == ORIGIN_LBR) &&
	    !feature_lack(FEATURE_KERNEL))
		reader.parts |= PROBE_LBR;
	if (!pids)
		add_all_processes(&reader);
	for (size_t i = 0; pids && i < nr_pids; i++)
		add_process(&reader, pids[i]);
	confirm_waits(&reader);
	sockets_forget();
	free(reader.runs);
	return reader.lacks;
}
