// SPDX-License-Identifier: GPL-2.0
/* What is behind a file descriptor. The file itself is never touched, since it may hang. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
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
	descriptor->pid = process->pid;
	descriptor->fd = fd;
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", process->living_tid, fd);
	length = readlink(link, target, sizeof(target) - 1);
	if (length < 0) {
		descriptor->kind = errno == ENOENT ? DESCRIPTOR_CLOSED : DESCRIPTOR_UNKNOWN;
		return descriptor;
	}
	descriptor->kind = DESCRIPTOR_FILE;
	descriptor->target = xstrndup(target, length);
	if (descriptor_is(descriptor, "socket:[")) {
		descriptor->kind = DESCRIPTOR_SOCKET;
		socket_describe(process->living_tid, descriptor, process->options->follow_waits);
	}
	return descriptor;
}

/* Each line is "tfd: FD events: HEX ...". */
static void read_epoll(struct live_process *process, struct descriptor *epoll)
{
	char *info = file_read(NULL, "/proc/%d/fdinfo/%d", process->living_tid, epoll->fd);
	char *rest = info, *line;

	epoll->kind = DESCRIPTOR_EPOLL;
	while ((line = strsep(&rest, "\n"))) {
		const char *events = strstr(line, "events:");

		if (strncmp(line, "tfd:", strlen("tfd:")) != 0 || !events)
			continue;
		*array_add(epoll->watched.all, epoll->watched.count) = (struct watch){
			read_descriptor(process, (int)strtol(line + strlen("tfd:"), NULL, 10)),
			.for_writing = strtoul(events + strlen("events:"), NULL, 16) & EPOLLOUT,
		};
	}
	free(info);
}

static const struct descriptor *describe_descriptor(struct live_process *process, int fd)
{
	struct hashmap_entry *entry = hashmap_insert(&process->descriptors, &fd, sizeof(fd));
	struct descriptor *descriptor = entry->value ?: hashmap_get(&process->epolls, &fd,
								    sizeof(fd));

	if (descriptor)
		return descriptor;
	descriptor = read_descriptor(process, fd);
	if (descriptor_is(descriptor, "anon_inode:[eventpoll]")) {
		read_epoll(process, descriptor);
		hashmap_insert(&process->epolls, &fd, sizeof(fd))->value = descriptor;
	}
	entry->value = descriptor;
	return descriptor;
}

bool descriptor_is(const struct descriptor *descriptor, const char *start_of_target)
{
	return descriptor->target &&
	       !strncmp(descriptor->target, start_of_target, strlen(start_of_target));
}

void descriptor_set_add(struct descriptor_set *set, struct live_process *process, int fd,
			bool for_writing)
{
	*array_add(set->all, set->count) =
		(struct watch){ describe_descriptor(process, fd), for_writing };
}
