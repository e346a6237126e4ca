// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "source/file/branches/targets.h"
#include "source/file/branches/threads.h"
#include "stack/replay.h"
#include "util/alloc.h"
#include "util/error.h"

struct trace_thread *trace_thread_get(struct trace_threads *threads, pid_t tid)
{
	struct hashmap_entry *entry = hashmap_insert(&threads->by_tid, &tid, sizeof(tid));
	struct trace_thread *thread = entry->value;

	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		thread->record.tid = tid;
		thread->record.source = ORIGIN_LBR;
		thread->record.mode = LBR_STACK_MODE_BRANCHES;
		entry->value = thread;
	}
	return thread;
}

void trace_thread_name(struct trace_thread *thread, const struct perfdata_task *task)
{
	thread->record.pid = task->pid;
	memcpy(thread->record.comm, task->comm, sizeof(task->comm));
}

void trace_add_branch(struct trace_threads *threads, struct trace_thread *thread,
		      const struct address_space *space, u64 from, u64 to, enum branch_kind kind)
{
	struct record *record = &thread->record;
	struct branch *branch = record->nr_branches < HISTORY_MAX_BRANCHES ?
				record_add_branch(record) :
				&record->branches[record->branches_seen % HISTORY_MAX_BRANCHES];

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

static void add_open_calls(struct record *record)
{
	const struct branch *newest = record->branches;

	*record_add_frame(record) = is_kernel_address(newest->to.address) ? newest->from :
									    newest->to;
	history_open_calls(record);
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return compare_u64(b->branches_seen, a->branches_seen) ?: compare_u64(a->tid, b->tid);
}

void trace_threads_finish(struct trace_threads *threads, struct history *history)
{
	struct hashmap_entry *entry;
	size_t estimates = 0;

	for (size_t at = 0; (entry = hashmap_next(&threads->by_tid, &at));) {
		struct trace_thread *thread = entry->value;

		if (!thread->record.nr_branches)
			continue;
		put_newest_first(&thread->record);
		if (thread->lacks_targets)
			estimates += targets_infer(&thread->record);
		if (!thread->record.nr_branches) {
			record_clear(&thread->record);
			continue;
		}
		add_open_calls(&thread->record);
		*history_add_record(history) = thread->record;
	}
	if (estimates)
		pr_warn("the samples do not say where their branches went, so %zu targets are estimates; add -d to perf record",
			estimates);
	hashmap_clear(&threads->by_tid, free);
	if (history->nr_records)
		qsort(history->records, history->nr_records, sizeof(*history->records),
		      compare_records);
}
