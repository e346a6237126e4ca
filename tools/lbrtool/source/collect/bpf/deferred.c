// SPDX-License-Identifier: GPL-2.0
#include "host/proc.h"
#include "source/collect/bpf/deferred.h"
#include "source/live/live.h"
#include "util/alloc.h"
#include "util/file.h"

/* False too if it has exited, or is on a CPU again and has yet to leave it. */
static bool in_same_block(const struct thread_slot *slot, const struct record *record)
{
	char *status = file_read(NULL, "/proc/%d/task/%d/status", slot->pid, slot->tid);
	u64 switches = strtoull(status_field(status, "voluntary_ctxt_switches"), NULL, 10) +
		       strtoull(status_field(status, "nonvoluntary_ctxt_switches"), NULL, 10);

	free(status);
	return record->nr_frames && record->state != 'R' && switches == slot->switches;
}

void deferred_take(struct deferred_stacks *deferred, const struct thread_slot *blocked, size_t nr)
{
	const struct live_options options = { .source = ORIGIN_UNWIND };
	struct hashmap slots = { }, processes = { };
	struct snapshot snapshot = { };
	pid_t *pids = xcalloc(nr + 1, sizeof(*pids));

	for (size_t i = 0; i < nr; i++) {
		const struct thread_slot *slot = &blocked[i];

		if (slot->tally != TALLY_DEFERRED || slot->state == 'R')
			continue;
		hashmap_insert(&slots, &slot->tid, sizeof(slot->tid))->value = (void *)slot;
		pids[processes.count] = slot->pid;
		hashmap_insert(&processes, &slot->pid, sizeof(slot->pid));
	}
	live_snapshot(&options, pids, processes.count, &snapshot);
	for (size_t i = 0; i < snapshot.nr_records; i++) {
		const struct record *record = &snapshot.records[i];
		const pid_t *tid = &record->tid;
		const struct thread_slot *slot = hashmap_get(&slots, tid, sizeof(*tid));

		if (slot && in_same_block(slot, record))
			hashmap_insert(&deferred->stacks, tid, sizeof(*tid))->value =
				owned_stack_from(record, RECOGNIZE_NEVER);
	}
	snapshot_clear(&snapshot);
	hashmap_clear(&slots, NULL);
	hashmap_clear(&processes, NULL);
	free(pids);
}

const struct owned_stack *deferred_stack(const struct deferred_stacks *deferred, pid_t tid)
{
	return hashmap_get(&deferred->stacks, &tid, sizeof(tid));
}

void deferred_clear(struct deferred_stacks *deferred)
{
	hashmap_clear(&deferred->stacks, free);
}
