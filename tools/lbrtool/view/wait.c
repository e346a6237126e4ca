// SPDX-License-Identifier: GPL-2.0
/* What a thread waits for, in words. */
#include <inttypes.h>

#include "util/alloc.h"
#include "view/parts.h"

static void append_descriptors(char **text, const struct descriptor_set *set,
			       const char *before_rest);

static void append_socket(char **text, const struct descriptor *socket)
{
	text_append(text, "%s%s", socket->protocol, *socket->protocol ? " " : "");
	if (!socket->local)
		text_append(text, "%s", socket->target);
	else if (socket->listening)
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
	size_t shown = min_u64(set->count, ARRAY_SIZE(set->first));

	for (size_t i = 0; i < shown; i++) {
		text_append(text, "%s", i ? ", " : "");
		append_descriptor(text, set->first[i]);
	}
	if (set->count > shown)
		text_append(text, "%sand %zu more", before_rest, set->count - shown);
}

static char *mutex_in_words(const struct resource *mutex, const struct holder *holder)
{
	return xasprintf("mutex 0x%" PRIx64 ", held by thread %d%s", mutex->address,
			 holder ? holder->id : mutex->id,
			 holder ? "" : ", which has exited or is in another process");
}

static char *child_in_words(const struct resource *child, const struct holder *holder)
{
	if (holder)
		return xasprintf("child %d (%s)", holder->id, holder->comm ?: "exited");
	return child->id ? xasprintf("child %d", child->id) : xstrdup("a child");
}

char *wait_resource_in_words(const struct wait *wait)
{
	const struct holder *holder = wait->nr_holders ? wait->holders : NULL;
	const struct resource *resource = &wait->resource;
	char *text = NULL;

	switch (resource->kind) {
	case RESOURCE_FUTEX:
		return xasprintf("futex 0x%" PRIx64, resource->address);
	case RESOURCE_CONDITION:
		return xasprintf("condition variable 0x%" PRIx64, resource->address);
	case RESOURCE_MUTEX:
		return mutex_in_words(resource, holder);
	case RESOURCE_RUNTIME_LOCK:
		return holder ? xasprintf("%s, held by thread %d", resource->path, holder->id) :
				xstrdup(resource->path);
	case RESOURCE_THREAD_EXIT:
		return xasprintf("the exit of thread %d", holder ? holder->id : 0);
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
			    holder->comm ?: "exited; a child has the descriptor");
	return text;
}
