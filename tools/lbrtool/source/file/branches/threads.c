// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source/file/branches/threads.h"
#include "stack/build.h"
#include "util/alloc.h"
#include "util/error.h"

struct trace_thread *trace_thread_get(struct trace_threads *threads, pid_t tid)
{
	struct trace_thread *thread = hashmap_get_or_new(&threads->by_tid, &tid, sizeof(tid),
							 sizeof(*thread));

	thread->thread.tid = tid;
	thread->thread.record.mode = LBR_STACK_MODE_BRANCHES;
	return thread;
}

void trace_thread_name(struct trace_thread *thread, const struct perfdata_task *task)
{
	thread->thread.pid = task->pid;
	memcpy(thread->thread.comm, task->comm, sizeof(task->comm));
}

void trace_add_branch(struct trace_threads *threads, struct trace_thread *thread,
		      const struct address_space *space, u64 from, u64 to, enum branch_kind kind)
{
	struct record *record = &thread->thread.record;
	struct branch *branch = record->nr_branches < RECORD_MAX_BRANCHES ?
				array_add(record->branches, record->nr_branches) :
				&record->branches[record->branches_seen % RECORD_MAX_BRANCHES];

	*branch = (struct branch){
		.from = { .address = from, .origin = ORIGIN_LBR },
		.to = { .address = to, .origin = ORIGIN_LBR },
		.kind = kind,
		.after_gap = record->branches_seen &&
			     (thread->gap || thread->losses != threads->losses),
	};
	space_resolve(space, &branch->from);
	space_resolve(space, &branch->to);
	record->branches_seen++;
	threads->nr_branches++;
	thread->gap = false;
	thread->losses = threads->losses;
}

static void reverse(struct branch *branches, size_t nr)
{
	for (size_t i = 0; i < nr / 2; i++) {
		struct branch other = branches[nr - 1 - i];

		branches[nr - 1 - i] = branches[i];
		branches[i] = other;
	}
}

static void put_newest_first(struct record *record)
{
	size_t oldest = record->branches_seen % record->nr_branches;

	reverse(record->branches, oldest);
	reverse(record->branches + oldest, record->nr_branches - oldest);
}

static void build_stack(struct thread *thread)
{
	static const struct address_space already_resolved;
	struct record *record = &thread->record;
	const struct branch *newest = record->branches;

	record->calls.source = ORIGIN_LBR;
	stack_add(&record->calls, is_kernel_address(newest->to.address) ? newest->from :
		  newest->to);
	thread->stack = stack_build(&(struct capture){ &already_resolved, .record = record });
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	return compare_u64(b->record.branches_seen, a->record.branches_seen) ?:
	       compare_u64(a->tid, b->tid);
}

int trace_threads_finish(struct trace_threads *threads, struct snapshot *history, const char *name,
			 int result)
{
	struct hashmap_entry *entry;
	size_t estimates = 0;

	for (size_t at = 0; (entry = hashmap_next(&threads->by_tid, &at));) {
		struct trace_thread *thread = entry->value;
		struct record *record = &thread->thread.record;

		if (record->nr_branches)
			put_newest_first(record);
		if (record->nr_branches && thread->lacks_targets)
			estimates += targets_infer(record);
		if (!record->nr_branches) {
			record_clear(record);
			continue;
		}
		build_stack(&thread->thread);
		*array_add(history->threads, history->nr_threads) = thread->thread;
	}
	if (estimates)
		pr_warn("the samples do not say where their branches went, so %zu targets are estimates; add -d to perf record",
			estimates);
	hashmap_clear(&threads->by_tid, free);
	if (history->nr_threads)
		qsort(history->threads, history->nr_threads, sizeof(*history->threads),
		      compare_threads);
	else if (!result)
		return pr_err("%s holds no branches: %s", name,
			      "the traced tasks did not run, or the hardware recorded nothing");
	return result;
}
