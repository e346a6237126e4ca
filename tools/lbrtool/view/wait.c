// SPDX-License-Identifier: GPL-2.0
/* What a thread waits for, in words. */
#include <inttypes.h>

#include "util/alloc.h"
#include "util/duration.h"
#include "view/threads.h"

#define DESCRIPTORS_SHOWN 3

static void append_descriptors(char **text, const struct descriptor_set *set,
			       const char *before_rest);

static void append_socket(char **text, const struct descriptor *socket)
{
	text_append(text, "%s%s", socket->protocol, *socket->protocol ? " " : "");
	if (!socket->local)
		text_append(text, "%s", socket->target);
	else if (socket->socket.role == SOCKET_LISTENING)
		text_append(text, "listening on %s", socket->local);
	else if (socket->remote)
		text_append(text, "%s -> %s", socket->local, socket->remote);
	else
		text_append(text, "%s", socket->local);
}

static void append_descriptor(char **text, const struct descriptor *descriptor)
{
	text_append(text, "fd %d (", descriptor->fd);
	switch (descriptor->kind) {
	case DESCRIPTOR_SOCKET:
		append_socket(text, descriptor);
		break;
	case DESCRIPTOR_EPOLL:
		text_append(text, "epoll%s", descriptor->watched.count ? " of " : "");
		append_descriptors(text, &descriptor->watched, " ");
		break;
	case DESCRIPTOR_CLOSED:
		text_append(text, "closed");
		break;
	default:
		text_append(text, "%s", descriptor->target ?: "unknown");
	}
	text_append(text, ")");
}

static void append_descriptors(char **text, const struct descriptor_set *set,
			       const char *before_rest)
{
	size_t shown = min_u64(set->count, DESCRIPTORS_SHOWN);

	for (size_t i = 0; i < shown; i++) {
		text_append(text, "%s", i ? ", " : "");
		append_descriptor(text, set->all[i].descriptor);
	}
	if (set->count > shown)
		text_append(text, "%sand %zu more", before_rest, set->count - shown);
}

char *descriptor_in_words(const struct descriptor *descriptor)
{
	char *text = NULL;

	append_descriptor(&text, descriptor);
	return text;
}

static char *lock_in_words(const struct resource *lock, const struct holder *holder)
{
	return xasprintf("%s 0x%" PRIx64 ", held by thread %d%s",
			 lock->kind == RESOURCE_MUTEX ? "mutex" : "rwlock", lock->address,
			 holder ? holder->id : lock->id,
			 holder ? "" : ", which has exited or is in another process");
}

static char *child_in_words(const struct resource *child, const struct holder *holder)
{
	if (!child->id)
		return xstrdup("a child");
	return holder ? xasprintf("child %d (%s)", child->id, holder->comm ?: "exited") :
			xasprintf("child %d", child->id);
}

/* The holder of the resource, and not one such as a tracer. */
static const struct holder *owner_of(const struct wait *wait)
{
	enum holder_role role = wait->nr_holders ? wait->holders->role : HOLDER_PEER;

	if (role == HOLDER_CHILD)
		return wait->resource.kind == RESOURCE_CHILD ? wait->holders : NULL;
	return role == HOLDER_OWNER || role == HOLDER_JOINED ? wait->holders : NULL;
}

char *wait_resource_in_words(const struct wait *wait)
{
	const struct holder *holder = owner_of(wait);
	const struct resource *resource = &wait->resource;
	char *text = NULL;

	switch (resource->kind) {
	case RESOURCE_FUTEX:
		return xasprintf("futex 0x%" PRIx64, resource->address);
	case RESOURCE_CONDITION:
		return xasprintf("condition variable 0x%" PRIx64, resource->address);
	case RESOURCE_MUTEX:
	case RESOURCE_RWLOCK:
		return lock_in_words(resource, holder);
	case RESOURCE_RUNTIME_LOCK:
		return holder ? xasprintf("%s, held by thread %d", resource->path, holder->id) :
				xstrdup(resource->path);
	case RESOURCE_THREAD_EXIT:
		return xasprintf("the exit of thread %d", resource->id);
	case RESOURCE_CHILD:
		return child_in_words(resource, holder);
	case RESOURCE_PATH:
		text = xasprintf("%s%s", resource->path,
				 *resource->path && resource->descriptors.count ? " in " : "");
		break;
	case RESOURCE_FILE_LOCK:
		text = xstrdup("a lock on ");
		break;
	case RESOURCE_DESCRIPTORS:
	case RESOURCE_UNKNOWN:
		break;
	}
	append_descriptors(&text, &resource->descriptors, ", ");
	if (holder)
		text_append(&text, ", held by process %d (%s)", holder->id,
			    holder->comm ?: "exited");
	return text;
}

static void append_timeout(char **text, const struct wait *wait)
{
	s64 left = wait->deadline_in_ns;

	if (wait->timeout_kind == TIMEOUT_LENGTH)
		text_append(text, ", timeout %s", duration_format(wait->timeout_ns).text);
	else if (wait->timeout_kind == TIMEOUT_CPU_TIME)
		text_append(text, ", until %s of CPU time", duration_format(wait->timeout_ns).text);
	else if (left > 0)
		text_append(text, ", deadline in %s", duration_format(left).text);
	else
		text_append(text, ", deadline passed %s ago", duration_format(-left).text);
}

/* These holders have nothing to do with the resource that the call names. */
static void append_kernel_holder(char **text, const struct holder *holder)
{
	if (holder->role == HOLDER_TRACER)
		text_append(text, ", stopped by tracer %d", holder->id);
	else if (holder->role == HOLDER_FUSE_SERVER && !holder->likely)
		text_append(text, ", waiting for FUSE server %d", holder->id);
	else if (holder->role == HOLDER_KERNEL_MUTEX || holder->role == HOLDER_KERNEL_RWSEM)
		text_append(text, ", behind a kernel lock that thread %d holds", holder->id);
}

char *wait_in_words(const struct wait *wait)
{
	char *resource = wait_resource_in_words(wait), *text = xstrdup(wait->syscall);

	if (resource)
		text_append(&text, " on %s", resource);
	if (wait->resource.variable)
		text_append(&text, ", in variable %s", wait->resource.variable);
	if (wait->has_timeout)
		append_timeout(&text, wait);
	if (wait->nr_holders)
		append_kernel_holder(&text, wait->holders);
	free(resource);
	return text;
}

const char *holder_role_name(enum holder_role role)
{
	static const char * const names[] = {
		[HOLDER_OWNER] = "owner", [HOLDER_JOINED] = "joined", [HOLDER_CHILD] = "child",
		[HOLDER_WRITER] = "writer", [HOLDER_READER] = "reader", [HOLDER_PEER] = "peer",
		[HOLDER_LISTENER] = "listener", [HOLDER_TRACER] = "tracer",
		[HOLDER_FUSE_SERVER] = "fuse_server", [HOLDER_KERNEL_MUTEX] = "kernel_mutex",
		[HOLDER_KERNEL_RWSEM] = "kernel_rwsem",
	};

	return names[role];
}
