// SPDX-License-Identifier: GPL-2.0
/* Chooses the source of one thread's user stack. */
#include <errno.h>
#include <string.h>

#include "source/live/process.h"
#include "source/live/registers.h"
#include "stack/proc_lbr.h"
#include "stack/replay.h"
#include "stack/unwind.h"
#include "util/alloc.h"

#define INCOMPLETE (LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_GAP | LBR_STACK_FLAG_PARTIAL | \
		    RECORD_FLAG_UNVERIFIED)

static bool is_denied(int error)
{
	return error == -EACCES || error == -EPERM;
}

static void set_note(struct record *record, const char *note)
{
	free(record->note);
	record->note = xstrdup(note);
}

/* A system call's arguments are registers too: vfork() keeps its return address in one. */
static struct unwind_regs probed_registers(const struct probe *probe)
{
	static const enum unwind_reg arguments[][SYSCALL_NR_ARGS] = {
		{ UNWIND_DI, UNWIND_SI, UNWIND_DX, UNWIND_R10, UNWIND_R8, UNWIND_R9 },
		{ UNWIND_BX, UNWIND_CX, UNWIND_DX, UNWIND_SI, UNWIND_DI, UNWIND_BP },
	};
	struct unwind_regs regs = { };

	for (size_t i = 0; probe->syscall >= 0 && i < SYSCALL_NR_ARGS; i++)
		unwind_set_reg(&regs, arguments[probe->is_32bit][i], probe->args[i]);
	unwind_set_reg(&regs, UNWIND_SP, probe->sp);
	unwind_set_reg(&regs, UNWIND_IP, probe->ip);
	return regs;
}

static struct unwind_target target_of(struct thread *thread, const struct address_space *space)
{
	return (struct unwind_target){
		.space = space,
		.regs = probed_registers(thread->probe),
		.read = thread_read_stack,
		.context = thread,
	};
}

/* If not, it notes why. */
static bool can_walk(struct thread *thread, unsigned int *lacks)
{
	const struct probe *probe = thread->probe;
	int error = probe->registers_error ?: (probe->stack.size < 0 ? probe->stack.size : 0);

	if (is_denied(error)) {
		*lacks |= LIVE_NO_PTRACE;
		set_note(thread->record, "no ptrace access to the process");
	} else if (error == -ETIMEDOUT) {
		set_note(thread->record, thread->process->parts & PROBE_STATE ?
			 "timed out reading its memory: mmap_lock is held, or a page is stuck" :
			 "timed out reading its registers: it is stuck in exec");
	} else if (error && error != -EBUSY && error != -ENODATA) {
		thread->record->note = xasprintf("cannot read its stack: %s", strerror(-error));
	}
	return !error;
}

static void read_lbr(struct thread *thread)
{
	const struct probe *probe = thread->probe;
	struct record *record = thread->record;
	struct record lbr = { .pid = thread->process->living_tid, .tid = record->tid };
	bool good = false;

	if (probe->lbr.size > 0)
		good = !proc_lbr_parse(probe_data(probe, probe->lbr), probe->lbr.size, &lbr);
	/* A history needs no check against the stack, and may be too long for a probe. */
	if (lbr.nr_branches || probe->lbr.size == -EFBIG) {
		record_clear(&lbr);
		lbr = (struct record){ .pid = thread->process->living_tid, .tid = record->tid };
		good = !proc_lbr_read(&lbr);
	}
	if (!good) {
		record_clear(&lbr);
		return;
	}
	lbr.pid = record->pid;
	lbr.state = record->state;
	memcpy(lbr.comm, record->comm, sizeof(lbr.comm));
	*record = lbr;
}

/* The kernel gives no location for JIT code, nor while the mapping is locked. */
static void locate_frames(struct record *record, const struct address_space *space)
{
	for (size_t i = 0; i < record->nr_frames; i++)
		if (!record->frames[i].dso)
			space_resolve(space, &record->frames[i]);
}

static void verify(struct thread *thread, const struct address_space *space, bool join)
{
	struct unwind_target target = target_of(thread, space);

	locate_frames(thread->record, space);
	verify_stack(&target, thread->record, join);
}

/* Tries without the maps first: a whole record names every file that it needs. */
static void verify_and_join(struct thread *thread, bool join)
{
	struct record *record = thread->record, original = *record;
	struct process *process = thread->process;
	const struct address_space *maps;

	original.frames = xmemdup(record->frames, record->nr_frames * sizeof(*record->frames));
	verify(thread, &process->recorded, join);
	maps = join && (record->flags & INCOMPLETE) ? process_maps(process) : NULL;
	if (maps) {
		record->flags = original.flags;
		record->gap_after = original.gap_after;
		record->nr_frames = 0;
		for (size_t i = 0; i < original.nr_frames; i++)
			*record_add_frame(record) = original.frames[i];
		verify(thread, maps, join);
	}
	free(original.frames);
}

static bool describes_now(const struct thread *thread)
{
	const struct record *record = thread->record;

	return !(record->flags & (LBR_STACK_FLAG_STALE | LBR_STACK_FLAG_FROZEN)) &&
	       record->sp == thread->probe->sp;
}

static void use_call_stack(struct thread *thread, bool join, unsigned int *lacks)
{
	struct address_space *recorded = &thread->process->recorded;
	struct record *record = thread->record;

	recorded->pid = thread->process->living_tid;
	for (size_t i = 0; i < record->nr_frames; i++)
		space_map_frame(recorded, &record->frames[i]);
	if (can_walk(thread, lacks) && describes_now(thread)) {
		verify_and_join(thread, join);
	} else {
		locate_frames(record, recorded);
		record->flags |= RECORD_FLAG_UNVERIFIED;
	}
}

static void use_unwind(struct thread *thread, unsigned int *lacks)
{
	static const struct address_space no_maps;
	struct record *record = thread->record;
	struct unwind_target target;

	record->source = ORIGIN_UNWIND;
	record->nr_frames = 0;
	record->flags = 0;
	can_walk(thread, lacks);
	if (thread->probe->registers_error)
		return;
	target = target_of(thread, process_maps(thread->process) ?: &no_maps);
	if (unwind_stack(&target, record) && bpf_complete_registers(record->tid, &target.regs)) {
		record->nr_frames = 0;
		record->flags = 0;
		unwind_stack(&target, record);
	}
}

static void explain_no_record(struct thread *thread, unsigned int *lacks)
{
	static const char * const reasons[] = {
		[LBR_STACK_STATUS_OFF] = "not armed",
		[LBR_STACK_STATUS_UNSUPPORTED] = "this CPU cannot record it",
		[LBR_STACK_STATUS_PENDING] = "armed, but it has not run since",
		[LBR_STACK_STATUS_BUSY] = "perf or a guest has the hardware",
		[LBR_STACK_STATUS_NO_MEMORY] = "the kernel had no memory for its record",
		[LBR_STACK_STATUS_KERNEL_THREAD] = "a kernel thread",
		[LBR_STACK_STATUS_EXITED] = "it has exited",
	};
	struct record *record = thread->record;

	record->source = ORIGIN_LBR;
	if (is_denied(thread->probe->lbr.size)) {
		*lacks |= LIVE_NO_PTRACE;
		set_note(record, "no ptrace access to the process");
		return;
	}
	if (record->status == LBR_STACK_STATUS_OFF)
		*lacks |= LIVE_NOT_ARMED;
	set_note(record, reasons[record->status] ?: "its record could not be read");
}

unsigned int thread_find_stack(struct thread *thread, enum origin source)
{
	struct record *record = thread->record;
	unsigned int lacks = 0;
	bool has_record;

	read_lbr(thread);
	has_record = record->source == ORIGIN_LBR && record->nr_frames;
	if (has_record && record->mode == LBR_STACK_MODE_CALL_STACK)
		use_call_stack(thread, source == ORIGIN_NONE, &lacks);
	else if (has_record && (source == ORIGIN_LBR || (record->flags & LBR_STACK_FLAG_FROZEN) ||
				thread->probe->registers_error))
		history_open_calls(record);
	else if (source == ORIGIN_LBR)
		explain_no_record(thread, &lacks);
	else
		use_unwind(thread, &lacks);
	return lacks;
}
