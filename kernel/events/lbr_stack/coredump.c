// SPDX-License-Identifier: GPL-2.0
/* A note in the core dump for each armed thread. */

#include <linux/coredump.h>
#include <linux/elf.h>
#include <linux/sched/signal.h>

#include "internal.h"

#define NOTE_ALIGN	4

static size_t payload_size(struct lbr_stack_snapshot *snapshot)
{
	return sizeof(snapshot->header) +
	       snapshot->header.nr_entries * sizeof(*snapshot->entries);
}

static size_t lbr_stack_collect_note(struct list_head *notes, struct task_struct *task)
{
	struct lbr_stack_snapshot *snapshot;

	if (!rcu_access_pointer(task->lbr_stack))
		return 0;

	/* A core without this note is better than none. */
	snapshot = lbr_stack_snapshot(task, false);
	if (IS_ERR(snapshot))
		return 0;

	/* There is no telling who will read the file. */
	lbr_stack_hide_kernel(snapshot);
	snapshot->header.tid = task_pid_vnr(task);
	/* The thread has run since its fatal signal, but only in the kernel. */
	if (snapshot->header.ip == instruction_pointer(task_pt_regs(task)) &&
	    snapshot->header.sp == user_stack_pointer(task_pt_regs(task)))
		snapshot->header.flags &= ~LBR_STACK_FLAG_STALE;
	list_add_tail(&snapshot->node, notes);

	return sizeof(struct elf_note) + ALIGN(sizeof(LBR_STACK_NOTE_NAME), NOTE_ALIGN) +
	       payload_size(snapshot);
}

/* Takes copies, since sizes are fixed before anything is written. Returns their size. */
size_t lbr_stack_notes_collect(struct list_head *notes)
{
	struct core_thread *thread;
	size_t size = 0;

	for (thread = &current->signal->core_state->dumper; thread; thread = thread->next)
		size += lbr_stack_collect_note(notes, thread->task);
	return size;
}

bool lbr_stack_notes_write(struct list_head *notes, struct coredump_params *cprm)
{
	struct lbr_stack_snapshot *snapshot;

	static_assert(offsetofend(struct lbr_stack_snapshot, header) ==
		      offsetof(struct lbr_stack_snapshot, entries));

	list_for_each_entry(snapshot, notes, node) {
		struct elf_note note = {
			.n_namesz	= sizeof(LBR_STACK_NOTE_NAME),
			.n_descsz	= payload_size(snapshot),
			.n_type		= NT_LBR_STACK,
		};

		if (!dump_emit(cprm, &note, sizeof(note)) ||
		    !dump_emit(cprm, LBR_STACK_NOTE_NAME, note.n_namesz) ||
		    !dump_align(cprm, NOTE_ALIGN) ||
		    !dump_emit(cprm, &snapshot->header, note.n_descsz))
			return false;
	}

	return true;
}

void lbr_stack_notes_free(struct list_head *notes)
{
	struct lbr_stack_snapshot *snapshot, *next;

	list_for_each_entry_safe(snapshot, next, notes, node)
		lbr_stack_free_snapshot(snapshot);
}
