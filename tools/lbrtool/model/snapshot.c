// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <string.h>

#include "model/snapshot.h"
#include "util/alloc.h"

void thread_clear(struct thread *thread)
{
	stack_clear(&thread->stack);
	record_clear(&thread->record);
	wait_free(thread->wait);
	free(thread->name);
	free(thread->note);
	*thread = (struct thread){ };
}

void snapshot_clear(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->nr_threads; i++)
		thread_clear(&snapshot->threads[i]);
	for (size_t i = 0; i < snapshot->nr_descriptors; i++)
		descriptor_free(snapshot->descriptors[i]);
	runtime_tasks_clear(&snapshot->tasks);
	for (size_t i = 0; i < snapshot->nr_processes; i++) {
		free(snapshot->processes[i].command);
		free(snapshot->processes[i].cgroup);
	}
	for (size_t i = 0; i < snapshot->nr_deadlocks; i++) {
		free(snapshot->deadlocks[i]->tids);
		free(snapshot->deadlocks[i]);
	}
	free(snapshot->processes);
	free(snapshot->deadlocks);
	free(snapshot->threads);
	free(snapshot->descriptors);
	*snapshot = (struct snapshot){ };
}

const struct process *snapshot_process_of(const struct snapshot *snapshot,
					  const struct thread *thread)
{
	return snapshot->nr_processes ? &snapshot->processes[thread->process_index] : NULL;
}

bool thread_is_in_kernel(const struct thread *thread, const char *part_of_name)
{
	struct stack kernel = stack_kernel_part(&thread->stack);

	for (size_t i = 0; i < kernel.nr_frames; i++)
		if (strstr(frame_name_of(kernel.frames[i].name)->function ?: "", part_of_name))
			return true;
	return false;
}

const struct thread *snapshot_crashed_thread(const struct snapshot *snapshot)
{
	for (size_t i = 0; snapshot->crash.signal && i < snapshot->nr_threads; i++)
		if (snapshot->threads[i].tid == snapshot->crash.tid)
			return &snapshot->threads[i];
	return NULL;
}

void crash_set_signal(struct crash *crash, int signal, int code, u64 address)
{
	bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
			signal == SIGFPE || signal == SIGTRAP;

	crash->signal = signal;
	/* kill() has a code below 1. A general protection fault has SI_KERNEL, and no address. */
	crash->has_address = is_fault && code > 0 && code != SI_KERNEL;
	crash->address = crash->has_address ? address : 0;
}

char *crash_signal_name(const struct crash *crash)
{
	const char *name = sigabbrev_np(crash->signal);

	return name ? xasprintf("SIG%s", name) : xasprintf("signal %d", crash->signal);
}

bool crash_is_at_ip(const struct crash *crash, const struct record *record)
{
	return crash->signal == SIGSEGV && crash->has_address && record->calls.nr_frames &&
	       crash->address == record->calls.frames[0].address;
}

const struct branch *crash_wild_branch(const struct crash *crash, const struct record *record)
{
	if (!crash_is_at_ip(crash, record))
		return NULL;
	for (size_t i = 0; i < record->nr_branches; i++) {
		const struct branch *branch = &record->branches[i];

		if (branch->to.address == crash->address)
			return branch;
		/* The fault itself may have been recorded, as a branch into the kernel. */
		if (!is_kernel_address(branch->to.address))
			break;
	}
	return NULL;
}
