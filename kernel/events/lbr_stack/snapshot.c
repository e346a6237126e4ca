// SPDX-License-Identifier: GPL-2.0
/* Reading a record while its task may be writing it. */

#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "internal.h"

/* The writer may be the code that we interrupted, so never wait for it. */
#define MAX_TRIES	16

/* Enough for any call stack, and less than a pipe may hold. */
#define MAX_FREE_SNAPSHOT	SZ_32K

/* A large ring is copied in pieces of this many entries, with a chance to reschedule. */
#define PIECE		4096

static void copy_ring(struct lbr_stack_record *rec, u32 head, struct lbr_stack_entry *entries,
		      u32 nr, bool may_sleep)
{
	while (nr) {
		u32 piece = min3(nr, rec->capacity - head, (u32)PIECE);

		memcpy(entries, rec->entries + head, piece * sizeof(*entries));
		entries += piece;
		nr -= piece;
		head = head + piece < rec->capacity ? head + piece : 0;
		if (may_sleep)
			cond_resched();
	}
}

/* The writer may be at work, so no index is trusted. */
static void copy_frames(struct lbr_stack_record *rec, struct lbr_stack_header *header,
			struct lbr_stack_entry *entries)
{
	u32 shown = READ_ONCE(rec->calls.shown), nr = min(header->nr_entries, shown), proven = nr;
	const struct lbr_frame *frame = rec->calls.frames + shown;

	for (u32 i = 0; i < nr; i++) {
		frame--;
		entries[i] = (struct lbr_stack_entry){
			lbr_frame_from(frame), frame->to, lbr_frame_kind(frame)
		};
	}

	if (unlikely(header->flags & LBR_STACK_FLAG_UNPROVEN)) {
		proven = min(nr, shown - READ_ONCE(rec->calls.unproven));
		if (proven && proven < nr) {
			header->flags |= LBR_STACK_FLAG_GAP;
			entries[proven - 1].flags |= LBR_STACK_ENTRY_GAP;
		}
	}

	header->nr_proven = proven;
}

static void copy_header(struct lbr_stack_record *rec, struct lbr_stack_header *header, u32 max)
{
	header->mode = rec->mode;
	header->status = rec->status;
	header->flags = READ_ONCE(rec->frozen) ? LBR_STACK_FLAG_FROZEN : 0;
	header->nr_entries = 0;
	header->branches = rec->mode == LBR_STACK_MODE_BTS ? rec->pushed : 0;
	if (header->status != LBR_STACK_STATUS_OK)
		return;

	header->flags |= rec->flags;
	if (READ_ONCE(rec->stale))
		header->flags |= LBR_STACK_FLAG_STALE;

	header->nr_entries = READ_ONCE(rec->nr);
	if (header->nr_entries > max) {
		header->nr_entries = max;
		header->flags |= LBR_STACK_FLAG_TRUNCATED;
	}

	header->cpu = rec->cpu;
	header->time_ns = rec->time_ns;
	header->seq = rec->captures;
	header->ip = rec->ip;
	header->sp = rec->sp;
}

/*
 * A running task refills a large ring faster than it can be copied, so a retry
 * might never end. But a trace only grows: keep what was not overwritten.
 */
static void copy_trace(struct lbr_stack_record *rec, u32 head, struct lbr_stack_header *header,
		       struct lbr_stack_entry *entries, bool may_sleep)
{
	unsigned long newer;
	u32 intact;

	copy_ring(rec, head, entries, header->nr_entries, may_sleep);
	/* Pairs with lbr_stack_add_branches(). */
	smp_rmb();
	newer = READ_ONCE(rec->reserved) - (unsigned long)header->branches;

	intact = newer < rec->capacity ? rec->capacity - newer : 0;
	if (intact < header->nr_entries) {
		header->nr_entries = intact;
		header->flags |= LBR_STACK_FLAG_TRUNCATED;
	}
}

/* Copies the newest @max entries of one capture. Fails if it kept racing. */
bool lbr_stack_copy(struct lbr_stack_record *rec, struct lbr_stack_header *header,
		    struct lbr_stack_entry *entries, u32 max, bool may_sleep)
{
	bool trace = rec->mode == LBR_STACK_MODE_BTS;

	for (int try = 0; try < MAX_TRIES; try++) {
		unsigned int seq = raw_seqcount_begin(&rec->seq);
		u32 head = READ_ONCE(rec->head);

		copy_header(rec, header, max);
		if (lbr_stack_has_calls(rec))
			copy_frames(rec, header, entries);
		else if (!trace)
			copy_ring(rec, head, entries, header->nr_entries, false);
		if (read_seqcount_retry(&rec->seq, seq)) {
			cpu_relax();
			continue;
		}

		if (trace)
			copy_trace(rec, head, header, entries, may_sleep);
		return true;
	}

	return false;
}

static void explain_no_record(struct task_struct *task, struct lbr_stack_header *header)
{
	if (task->flags & (PF_KTHREAD | PF_USER_WORKER)) {
		header->status = LBR_STACK_STATUS_KERNEL_THREAD;
	} else if (task->flags & PF_EXITING) {
		header->status = LBR_STACK_STATUS_EXITED;
	} else if (lbr_stack_hw.source == LBR_STACK_SOURCE_NONE) {
		header->status = LBR_STACK_STATUS_UNSUPPORTED;
	} else {
		header->mode = lbr_stack_wanted_shape(task).mode;
		if (header->mode == LBR_STACK_MODE_OFF)
			header->status = LBR_STACK_STATUS_OFF;
		else if (READ_ONCE(task->lbr_stack_settings.no_memory))
			header->status = LBR_STACK_STATUS_NO_MEMORY;
		else
			header->status = LBR_STACK_STATUS_PENDING;
	}
}

static int read_record(struct task_struct *task, struct lbr_stack_record *rec,
		       struct lbr_stack_header *header, struct lbr_stack_entry *entries, u32 max,
		       enum lbr_effort effort)
{
	bool live = false;

	*header = (struct lbr_stack_header){
		.version	= LBR_STACK_VERSION,
		.header_size	= sizeof(*header),
		.entry_size	= sizeof(*entries),
		.source		= lbr_stack_hw.source,
		.tid		= task->pid,
	};

	/* Without an mm there is no telling whether the task was dumpable. */
	if (!rec || !READ_ONCE(task->mm)) {
		explain_no_record(task, header);
		return 0;
	}

	/* In the scheduler it has just been captured, and is not stale. */
	if (task == current && READ_ONCE(rec->stale)) {
		lbr_stack_refresh(effort);
		guard(irqsave)();
		live = lbr_stack_live() == rec;
	}

	if (!lbr_stack_copy(rec, header, entries, max, effort == LBR_EFFORT_FULL))
		return -EBUSY;

	if (live)
		header->flags &= ~LBR_STACK_FLAG_STALE;
	return 0;
}

/* Any task's last capture, or current's live state where it can be had. Safe in any context. */
int lbr_stack_read(struct task_struct *task, struct lbr_stack_header *header,
		   struct lbr_stack_entry *entries, u32 max)
{
	guard(rcu)();
	return read_record(task, rcu_dereference(task->lbr_stack), header, entries, max,
			   lbr_stack_effort_here());
}

/* An open file keeps its snapshot, so a large one counts as the reader's locked memory. */
static struct lbr_stack_snapshot *alloc_snapshot(u32 max, bool limited)
{
	struct lbr_stack_snapshot *snapshot;
	size_t size = struct_size(snapshot, entries, max);
	struct user_struct *payer = NULL;

	if (limited && size > MAX_FREE_SNAPSHOT && !capable(CAP_IPC_LOCK)) {
		payer = lbr_stack_lock_copy(size);
		if (!payer)
			return NULL;
	}

	snapshot = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!snapshot) {
		lbr_stack_unlock_memory(payer, size);
		return NULL;
	}

	snapshot->payer = payer;
	snapshot->size = size;
	return snapshot;
}

void lbr_stack_free_snapshot(struct lbr_stack_snapshot *snapshot)
{
	if (snapshot)
		lbr_stack_unlock_memory(snapshot->payer, snapshot->size);
	kvfree(snapshot);
}

struct lbr_stack_snapshot *lbr_stack_snapshot(struct task_struct *task, bool limited)
{
	for (;;) {
		struct lbr_stack_record *rec = lbr_stack_get(task);
		u32 max = rec ? rec->capacity : 0;
		struct lbr_stack_snapshot *snapshot = alloc_snapshot(max, limited);
		int err = -ENOMEM;

		if (snapshot)
			err = read_record(task, rec, &snapshot->header, snapshot->entries, max,
					  LBR_EFFORT_FULL);
		lbr_stack_put(rec);
		if (!err)
			return snapshot;

		lbr_stack_free_snapshot(snapshot);
		if (err != -EBUSY)
			return ERR_PTR(err);
		if (fatal_signal_pending(current))
			return ERR_PTR(-EINTR);
		cond_resched();
	}
}

/* Only a trace can hold kernel branches, and a trace has no gap mark to move. */
void lbr_stack_hide_kernel(struct lbr_stack_snapshot *snapshot)
{
	struct lbr_stack_entry *entries = snapshot->entries;
	u32 kept = 0;

	for (u32 i = 0; i < snapshot->header.nr_entries; i++) {
		if (lbr_stack_is_user_branch(entries[i].from, entries[i].to))
			entries[kept++] = entries[i];
	}
	snapshot->header.nr_entries = kept;
}
