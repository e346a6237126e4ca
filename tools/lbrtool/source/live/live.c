// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "host/features.h"
#include "host/file_locks.h"
#include "host/killable.h"
#include "host/sockets.h"
#include "source/live/runtime.h"
#include "symbols/variables.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"

#define ATTEMPTS	4
/* A thread that uses less CPU time than this before it sleeps was only passing through. */
#define BUSY_CPU_NS	(20 * NSEC_PER_MSEC)
#define PATIENCE_NS	(3 * NSEC_PER_SEC)

struct snapshot_reader {
	const struct live_options *options;
	struct snapshot *snapshot;
	u64 *runs;		/* thread_runs() of each thread, when it was read */
	size_t nr_runs;
	unsigned int lacks;
	unsigned int parts;
	bool reads_all;
	struct hashmap named;	/* the ids that were asked about */
	struct hashmap read;	/* the processes that have been read */
	struct runner_wishes wishes;
	u64 start_ns;
};

static bool is_named(const struct snapshot_reader *reader, pid_t id)
{
	return hashmap_get(&reader->named, &id, sizeof(id));
}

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
			const struct probe *probe, const struct runner *runner,
			struct thread *result)
{
	struct live_thread thread = { process, probe, runner, .result = result };
	bool read_late, stood_still;

	*result = (struct thread){
		.pid = process->pid, .tid = probe->tid, .state = probe->state, .cpu = probe->cpu,
		.process_index = reader->snapshot->nr_processes,
		.asked_about = reader->reads_all || is_named(reader, process->pid) ||
			       is_named(reader, probe->tid),
	};
	memcpy(result->comm, probe->comm, sizeof(result->comm));
	/* A thread that has exited has no stack, and its files in /proc now belong to root. */
	if (thread_has_exited(result)) {
		result->stack.source = reader->options->source ?: ORIGIN_UNWIND;
		return true;
	}
	/* An earlier thread may have ended by now. */
	if (!process->living_tid || (process->living_tid != process->pid && !probe->is_exiting))
		process->living_tid = probe->tid;

	reader->lacks |= thread_find_stack(&thread, reader->options->source);
	read_late = thread.stack_pages.count;
	result->blocked_ns = blocked_ns(&thread);
	if (reader->options->describe_waits && !probe->registers_error)
		thread_describe_wait(&thread);
	if (result->wait && result->blocked_ns)
		result->wait->is_new = result->blocked_ns < probe->time_ns - reader->start_ns;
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

static void forget_wait(void *wait)
{
	wait_free(wait);
}

/* Drops what outlasts a batch of threads. */
static void forget_waits(struct live_process *process)
{
	hashmap_clear(&process->epolls, NULL);
	hashmap_clear(&process->other_ends, forget_wait);
	free(process->children.pids);
	process->children = (struct pid_list){ };
	process->children_read = false;
}

/* @runner is NULL unless the probe found the thread running. */
static void add_thread(struct snapshot_reader *reader, struct live_process *process,
		       struct probe *probe, const struct runner *runner)
{
	bool is_stale = runner && runner->fell_asleep;
	struct probe *again = NULL;
	struct thread thread = { };
	pid_t tid = probe->tid;

	if (probe->is_kernel_thread && reader->reads_all)
		return;
	runner = runner && runner->stack ? runner : NULL;
	for (int attempt = 1;
	     !probe->gone && (is_stale || !fill_thread(reader, process, probe, runner, &thread));
	     attempt++) {
		thread_clear(&thread);
		free(again);
		probe_afresh(process, &tid, 1, &again);
		probe = again;
		is_stale = false;
		runner = probe->state == 'R' ? runner : NULL;
		if (attempt == ATTEMPTS) {
			probe->registers_error = -EBUSY;
			probe->state = 'R';
		}
	}
	if (!probe->gone) {
		*array_add(reader->snapshot->threads, reader->snapshot->nr_threads) = thread;
		*array_add(reader->runs, reader->nr_runs) = probe->runs;
	}
	free(again);
}

static struct probe *next_probe(struct probe *probe)
{
	return (void *)((char *)probe + probe->total_size);
}

static void add_batch(struct snapshot_reader *reader, struct live_process *process,
		      struct probe *probes, size_t nr)
{
	struct runner *runners = xcalloc(nr + 1, sizeof(*runners)), *runner = runners;
	struct probe *probe = probes;

	for (size_t i = 0; i < nr; i++, probe = next_probe(probe))
		if (probe->state == 'R' && !probe->gone && !probe->is_kernel_thread)
			runner++->probe = probe;
	runners_watch(runners, runner - runners, process->pid, &reader->wishes);
	for (probe = probes, runner = runners; nr--; probe = next_probe(probe)) {
		add_thread(reader, process, probe, runner->probe == probe ? runner : NULL);
		if (runner->probe == probe)
			free(runner++->stack);
	}
	free(runners);
}

static void add_threads(struct snapshot_reader *reader, struct live_process *process,
			const pid_t *tids, size_t nr_tids)
{
	while (nr_tids) {
		struct probe *probes;
		size_t nr = probe_afresh(process, tids, nr_tids, &probes);

		tids += nr;
		nr_tids -= nr;
		add_batch(reader, process, probes, nr);
		free(probes);
	}
}

static void add_identity(struct live_process *process, bool is_whole)
{
	struct snapshot *snapshot = process->snapshot;
	struct process *identity = array_add(snapshot->processes, snapshot->nr_processes);

	identity->pid = process->pid;
	identity->inner_pid = proc_inner_tid(process->pid);
	identity->cgroup = proc_cgroup(process->pid, "");
	identity->is_whole = is_whole;
	/* The command line is in the process's memory, which source lbr does without. */
	if (process->living_tid && (process->parts & PROBE_MEMORY) &&
	    process->options->source != ORIGIN_LBR)
		identity->command = probe_command(process->living_tid);
}

/* Ids wrap around, so counting from the process's own puts its first thread first. */
static int compare_from_first(const void *a, const void *b, void *first)
{
	u32 pid = *(const pid_t *)first;

	return compare_u64(*(const pid_t *)a - pid, *(const pid_t *)b - pid);
}

/* Reads @only, or all of its threads if that is NULL. Returns false if it has ended. */
static bool read_process(struct snapshot_reader *reader, pid_t pid, const struct pid_list *only)
{
	struct live_process process = {
		reader->options, pid, .parts = reader->parts, .snapshot = reader->snapshot,
	};
	ssize_t nr_tids = file_list_ids(&process.tids, "/proc/%d/task", pid);
	size_t first = reader->snapshot->nr_threads;

	if (nr_tids > 0) {
		process.nr_tids = nr_tids;
		qsort_r(process.tids, nr_tids, sizeof(pid_t), compare_from_first, &pid);
		add_threads(reader, &process, only ? only->pids : process.tids,
			    only ? only->count : process.nr_tids);
	}
	process_finish_runtime(&process, reader->options->list_tasks && !only);
	if (reader->options->describe_waits && reader->snapshot->nr_threads > first)
		add_identity(&process, !only);
	/* If reading a CPU's clock timed out, do not try again for the other processes. */
	if ((process.parts & PROBE_STATE) && !(process.parts & PROBE_CLOCK))
		reader->parts &= ~PROBE_CLOCK;
	forget_waits(&process);
	space_clear(&process.recorded);
	space_clear(&process.mapped);
	hashmap_clear(&process.pages, free);
	hashmap_clear(&process.inner_tids, NULL);
	hashmap_clear(&process.descriptors, NULL);
	free(process.ancestors.pids);
	free(process.tids);
	return nr_tids > 0;
}

static bool read_once(struct snapshot_reader *reader, pid_t pid)
{
	struct hashmap_entry *entry = hashmap_insert(&reader->read, &pid, sizeof(pid));
	size_t first = reader->snapshot->nr_threads;
	bool found = entry->value || read_process(reader, pid, NULL);

	/* A kernel thread that was passed over is read after all if a wait leads to it. */
	if (!reader->reads_all || reader->snapshot->nr_threads > first)
		entry->value = entry;
	return found;
}

static void add_named(struct snapshot_reader *reader, pid_t id)
{
	pid_t pid = proc_pid_of(id);
	bool found = pid;

	/* To follow a wait, any thread of the process may be needed. */
	if (pid && (pid == id || is_named(reader, pid) || reader->options->follow_waits))
		found = read_once(reader, pid);
	else if (pid)
		found = read_process(reader, pid, &(struct pid_list){ &id, 1 });
	if (!found && !reader->options->may_have_ended) {
		pr_err("no such process: %d", id);
		reader->lacks |= LIVE_NO_PROCESS;
	}
}

/* The snapshot grows as this goes, so it also follows the waits of the holders. */
static void add_holders(struct snapshot_reader *reader)
{
	struct hashmap tids_read = { };
	size_t listed = 0;

	reader->reads_all = false;
	for (size_t i = 0; i < reader->snapshot->nr_threads; i++) {
		const struct wait *wait = wait_of(&reader->snapshot->threads[i]);

		for (size_t k = 0; k < wait->nr_holders; k++) {
			pid_t id = wait->holders[k].id;

			for (; listed < reader->snapshot->nr_threads; listed++)
				hashmap_insert(&tids_read, &reader->snapshot->threads[listed].tid,
					       sizeof(pid_t))->value = reader;
			if (!hashmap_get(&tids_read, &id, sizeof(id)))
				read_once(reader, proc_pid_of(id));
		}
	}
	hashmap_clear(&tids_read, NULL);
}

static void add_all_processes(struct snapshot_reader *reader)
{
	pid_t *pids;
	ssize_t nr = file_list_ids(&pids, "/proc");

	if (nr <= 0)
		die("cannot list processes: is /proc mounted?");
	for (ssize_t i = 0; i < nr; i++)
		if (pids[i] != getpid() && pids[i] != killable_pid())
			read_once(reader, pids[i]);
	free(pids);
}

/*
 * The threads were read one after another, so an early one may have moved on since. And
 * the machine's descriptors were read only once, so they may predate a wait that is new.
 */
static void confirm_waits(const struct snapshot_reader *reader)
{
	for (size_t i = 0; i < reader->nr_runs; i++) {
		const struct thread *thread = &reader->snapshot->threads[i];
		struct wait *wait = thread->wait;

		if (wait && wait->nr_holders && wait->resource.kind != RESOURCE_RUNTIME_LOCK)
			wait->lasted = thread_runs(thread->pid, thread->tid) == reader->runs[i] &&
				       !(wait->holders->is_process && wait->is_new);
	}
}

static struct snapshot_reader begin_reading(const struct live_options *options,
					    struct snapshot *snapshot)
{
	struct snapshot_reader reader = {
		.options = options,
		.snapshot = snapshot,
		.parts = PROBE_STATE | PROBE_MEMORY | PROBE_CLOCK,
		.start_ns = monotonic_ns(),
	};

	if ((options->source == ORIGIN_NONE || options->source == ORIGIN_LBR) &&
	    !feature_lack(FEATURE_KERNEL))
		reader.parts |= PROBE_LBR;
	if (options->describe_waits)
		reader.wishes = (struct runner_wishes){
			.sample = options->source == ORIGIN_NONE,
			.cpu_ns = options->follow_waits ? BUSY_CPU_NS : 0,
			.patience_ns = PATIENCE_NS,
		};
	return reader;
}

static void end_reading(struct snapshot_reader *reader)
{
	sockets_forget();
	file_locks_forget();
	openers_forget();
	variables_forget();
	hashmap_clear(&reader->named, NULL);
	hashmap_clear(&reader->read, NULL);
	free(reader->runs);
}

void live_read_threads(const struct live_options *options, pid_t pid, const struct pid_list *tids,
		       struct snapshot *snapshot)
{
	struct live_options plain = {
		.source = options->source, .describe_waits = true,
		.native_only = options->native_only,
	};
	struct snapshot_reader reader = begin_reading(&plain, snapshot);

	/* A thread that is caught awake gets the time to go back to sleep. */
	reader.wishes.sample = false;
	reader.wishes.cpu_ns = BUSY_CPU_NS;
	read_process(&reader, pid, tids);
	end_reading(&reader);
}

unsigned int live_snapshot(const struct live_options *options, const pid_t *pids, size_t nr_pids,
			   struct snapshot *snapshot)
{
	struct snapshot_reader reader = begin_reading(options, snapshot);

	reader.reads_all = !pids;
	if (!pids)
		add_all_processes(&reader);
	for (size_t i = 0; pids && i < nr_pids; i++)
		hashmap_insert(&reader.named, &pids[i], sizeof(*pids))->value = &reader;
	for (size_t i = 0; pids && i < nr_pids; i++)
		add_named(&reader, pids[i]);
	if (options->follow_waits) {
		bool was_denied = reader.lacks & LIVE_NO_PTRACE;

		add_holders(&reader);
		if (!was_denied && (reader.lacks & LIVE_NO_PTRACE))
			reader.lacks ^= LIVE_NO_PTRACE | LIVE_HOLDER_DENIED;
	}
	confirm_waits(&reader);
	end_reading(&reader);
	return reader.lacks;
}
