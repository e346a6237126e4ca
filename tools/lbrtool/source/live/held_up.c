// SPDX-License-Identifier: GPL-2.0
/* What holds a thread up whatever its system call: a stop, a freezer, FUSE or a kernel lock. */
#include <string.h>

#include "host/freezer.h"
#include "host/openers.h"
#include "source/live/process.h"

static void forget_holders(struct wait *wait, enum wait_purpose purpose)
{
	/* A lock is described by its holder, so without one it is just a futex. */
	if (wait->resource.kind == RESOURCE_MUTEX || wait->resource.kind == RESOURCE_RWLOCK)
		wait->resource.kind = RESOURCE_FUTEX;
	wait_drop_holders(wait);
	wait->has_other_wakers = false;
	wait->purpose = purpose;
	wait->subject = NULL;
}

/* Version 2 parks a thread where it takes signals. Version 1 leaves it in state D. */
static bool is_frozen(struct live_thread *thread)
{
	struct live_process *process = thread->process;
	const struct thread *result = thread->result;

	if (result->state != 'D' && !thread_is_in_kernel(result, "freezer") &&
	    !thread_is_in_kernel(result, "get_signal"))
		return false;
	if (!process->freezer_read)
		process->is_frozen = freezer_holds(result->tid);
	process->freezer_read = true;
	return process->is_frozen;
}

/* A tail call may leave no function of FUSE's in the stack, so the file is asked too. */
static bool is_in_fuse(const struct thread *thread, const struct descriptor_set *files)
{
	if (thread_is_in_kernel(thread, "fuse_"))
		return true;
	for (size_t i = 0; i < files->count; i++)
		if (file_is_on_fuse(thread->tid, files->all[i].descriptor->fd))
			return true;
	return false;
}

/* A read asks the server in the background, and then waits for the page. */
static bool awaits_fuse(const struct thread *thread, const struct wait *wait)
{
	return thread_is_in_kernel(thread, "request_wait_answer") ||
	       thread_is_in_kernel(thread, "fuse_get_req") ||
	       (thread_is_in_kernel(thread, "folio_wait") &&
		is_in_fuse(thread, &wait->resource.descriptors));
}

/* Nothing in /proc says which mount a server has, so it is certain only if there is one. */
static void add_fuse_servers(struct live_thread *thread, struct wait *wait)
{
	const struct openers *servers = openers_of("/dev/fuse");
	bool several = servers->count && servers->all->pid != servers->all[servers->count - 1].pid;

	forget_holders(wait, AWAITS_UNKNOWN);
	wait->has_other_wakers = several;
	for (size_t i = 0; i < servers->count; i++)
		if (!several || servers->all[i].pid != thread->process->pid)
			wait_add_process(wait, (struct holder){
				servers->all[i].pid, .role = HOLDER_FUSE_SERVER, .likely = several,
				.tie = several ? TIE_INPUT : TIE_OWED,
			});
}

void describe_held_up(struct live_thread *thread, struct wait *wait)
{
	const struct thread *result = thread->result;
	pid_t tracer = result->state == 't' ? proc_tracer(result->tid) : 0;

	if (result->state == 'T' || result->state == 't') {
		forget_holders(wait, AWAITS_UNKNOWN);
		if (tracer)
			wait_add_process(wait, (struct holder){ tracer, .role = HOLDER_TRACER });
	} else if (is_frozen(thread)) {
		forget_holders(wait, AWAITS_THAW);
	} else if (awaits_fuse(result, wait)) {
		add_fuse_servers(thread, wait);
	} else if (result->state == 'D' && wait->resource.kind != RESOURCE_CHILD) {
		/* It has not got as far as waiting for what its arguments name. */
		forget_holders(wait, AWAITS_UNKNOWN);
		describe_kernel_lock(thread, wait);
	}
}
