// SPDX-License-Identifier: GPL-2.0
/* What is behind a file descriptor. The file itself is never touched, since it may hang. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/sockets.h"
#include "source/live/process.h"
#include "util/alloc.h"
#include "util/file.h"

/* Takes an epoll for a plain file. */
static struct descriptor *read_descriptor(struct live_process *process, int fd)
{
	struct descriptor *descriptor = xcalloc(1, sizeof(*descriptor));
	struct snapshot *snapshot = process->snapshot;
	char link[48], target[PATH_MAX];
	ssize_t length;

	*array_add(snapshot->descriptors, snapshot->nr_descriptors) = descriptor;
	descriptor->fd = fd;
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", process->living_tid, fd);
	length = readlink(link, target, sizeof(target) - 1);
	if (length < 0) {
		descriptor->kind = errno == ENOENT ? DESCRIPTOR_CLOSED : DESCRIPTOR_UNKNOWN;
		return descriptor;
	}
	descriptor->kind = DESCRIPTOR_FILE;
	descriptor->target = xstrndup(target, length);
	if (!strncmp(descriptor->target, "socket:[", strlen("socket:["))) {
		descriptor->kind = DESCRIPTOR_SOCKET;
		socket_describe(process->living_tid, descriptor);
	}
	return descriptor;
}

static void read_epoll(struct live_process *process, struct descriptor *epoll)
{
	char *info = file_read(NULL, "/proc/%d/fdinfo/%d", process->living_tid, epoll->fd);
	struct descriptor_set *watched = &epoll->watched;

	epoll->kind = DESCRIPTOR_EPOLL;
	for (char *at = info; at && (at = strstr(at, "\ntfd:")); watched->count++) {
		int fd = (int)strtol(at + strlen("\ntfd:"), &at, 10);

		if (watched->count < ARRAY_SIZE(watched->first))
			watched->first[watched->count] = read_descriptor(process, fd);
	}
	free(info);
}

static const struct descriptor *describe_descriptor(struct live_process *process, int fd)
{
	struct hashmap_entry *entry = hashmap_insert(&process->descriptors, &fd, sizeof(fd));
	struct descriptor *descriptor = entry->value;

	if (descriptor)
		return descriptor;
	descriptor = read_descriptor(process, fd);
	if (descriptor->target && !strcmp(descriptor->target, "anon_inode:[eventpoll]"))
		read_epoll(process, descriptor);
	entry->value = descriptor;
	return descriptor;
}

void descriptor_set_add(struct descriptor_set *set, struct live_process *process, int fd)
{
	if (set->count < ARRAY_SIZE(set->first))
		set->first[set->count] = describe_descriptor(process, fd);
	set->count++;
}
