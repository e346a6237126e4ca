// SPDX-License-Identifier: GPL-2.0
/* One step of a chain, in words. */
#include <inttypes.h>

#include "util/alloc.h"
#include "view/causes.h"
#include "view/threads.h"

static void append_traffic(char **text, const struct descriptor *descriptor)
{
	const struct socket_state *socket = &descriptor->socket;

	if (socket->connecting)
		text_append(text, "; no answer to connect yet");
	else if (socket->has_totals && !socket->bytes_received)
		text_append(text, "; nothing received");
	if (socket->peer_receive_queue)
		text_append(text, "; %" PRIu32 " bytes unread there", socket->peer_receive_queue);
	else if (socket->send_queue && descriptor->remote && !socket->connecting)
		text_append(text, "; %" PRIu32 " bytes not delivered", socket->send_queue);
}

static char *descriptor_step(const struct holder *holder)
{
	char *via = descriptor_in_words(holder->via), *text;

	if (holder->role == HOLDER_WRITER)
		text = xasprintf("reads %s, which %d writes", via, holder->id);
	else if (holder->role == HOLDER_READER)
		text = xasprintf("writes %s, which is full until %d reads", via, holder->id);
	else if (holder->role == HOLDER_LISTENER)
		text = xasprintf("waits on %s, which %d has not accepted", via, holder->id);
	else
		text = xasprintf("waits on %s, whose other end is in %d", via, holder->id);
	append_traffic(&text, holder->via);
	free(via);
	return text;
}

static char *lock_step(const struct wait *wait, const struct holder *holder)
{
	char *lock, *text;

	if (wait->resource.kind == RESOURCE_FILE_LOCK) {
		lock = descriptor_in_words(wait->resource.descriptors.all->descriptor);
		text = xasprintf("waits for a lock on %s, which %d holds", lock, holder->id);
	} else {
		lock = wait_resource_in_words(wait);
		text = xasprintf("waits for %s", lock);
	}
	if (wait->resource.variable)
		text_append(&text, ", in variable %s", wait->resource.variable);
	free(lock);
	return text;
}

static char *holder_step(const struct wait *wait, const struct holder *holder)
{
	switch (holder->role) {
	case HOLDER_OWNER:
		return lock_step(wait, holder);
	case HOLDER_JOINED:
		return xasprintf("waits for thread %d to exit", holder->id);
	case HOLDER_CHILD:
		return xasprintf("waits for its child %d", holder->id);
	case HOLDER_TRACER:
		return xasprintf("is stopped by its tracer %d", holder->id);
	case HOLDER_FUSE_SERVER:
		return xasprintf("waits for an answer from the FUSE server %d", holder->id);
	case HOLDER_KERNEL_MUTEX:
		return xasprintf("waits for a kernel mutex, which %d holds", holder->id);
	case HOLDER_KERNEL_RWSEM:
		return xasprintf("waits for a kernel rwsem, which %d holds", holder->id);
	default:
		return descriptor_step(holder);
	}
}

static char *subject_step(const struct wait *wait)
{
	char *subject = descriptor_in_words(wait->subject), *text;

	if (wait->purpose == AWAITS_REMOTE)
		text = xasprintf("waits for another machine, on %s", subject);
	else if (wait->purpose == AWAITS_TERMINAL)
		text = xasprintf("waits for its terminal, %s", subject);
	else
		text = xasprintf("waits on %s, whose other end is not known", subject);
	append_traffic(&text, wait->subject);
	free(subject);
	return text;
}

static char *last_step(const struct thread *thread)
{
	const struct wait *wait = wait_of(thread);
	const char *verb = "waits";
	char *call, *text;

	if (thread->state == 'R')
		return xstrdup("is running");
	if (thread->state == 'T' || thread->state == 't')
		return xasprintf("is stopped by a %s", thread->state == 'T' ? "signal" : "tracer");
	if (thread_has_exited(thread))
		return xstrdup("has exited");
	if (!thread->wait && thread->note)
		return xasprintf("cannot be followed: %s", thread->note);
	if (wait->purpose == AWAITS_THAW)
		return xstrdup("is frozen with its cgroup");
	if (wait->purpose == AWAITS_US)
		return xstrdup("waits for lbrtool itself");
	if (wait->subject)
		return subject_step(wait);
	if (thread->state == 'D')
		verb = "is in uninterruptible sleep";
	else if (wait->purpose == AWAITS_TIME)
		verb = "sleeps";
	if (!wait->syscall)
		return xasprintf("%s%s", verb, thread->wait ? " outside a system call" : "");
	call = wait_in_words(wait);
	text = xasprintf("%s in %s%s", verb, call, thread_is_in_kernel(thread, "wait_for_partner") ?
			 "; nobody has opened the other end of this FIFO" : "");
	free(call);
	return text;
}

char *step_in_words(const struct trail *step)
{
	const struct wait *wait = wait_of(step->thread);

	return step->holder ? holder_step(wait, step->holder) : last_step(step->thread);
}
