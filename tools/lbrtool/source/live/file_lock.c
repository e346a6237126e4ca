// SPDX-License-Identifier: GPL-2.0
/* Who holds the file lock that a thread waits for. */
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "host/file_locks.h"
#include "source/live/process.h"
#include "util/bytes.h"
#include "util/file.h"

/* Narrows @wanted to what the thread's struct flock asks for. False if that is not known. */
static bool read_range(struct live_thread *thread, const struct wait *wait, const char *info,
		       struct file_lock *wanted)
{
	bool is_32bit = thread->probe->is_32bit;
	size_t width = is_32bit && (int)wait->args[1] == F_SETLKW ? sizeof(s32) : sizeof(s64);
	size_t header = is_32bit ? sizeof(u32) : sizeof(u64);
	u8 request[3 * sizeof(u64)];
	s64 start, length;
	u64 whence;

	if (!thread_read_data(thread, wait->args[2], request, header + 2 * width))
		return false;
	wanted->exclusive = load_number(request, sizeof(u16)) == F_WRLCK;
	whence = load_number(request + sizeof(u16), sizeof(u16));
	start = (s64)load_number(request + header, width);
	length = (s64)load_number(request + header + width, width);
	if (width == sizeof(s32)) {
		start = (s32)start;
		length = (s32)length;
	}
	/* The size of the file cannot be had without touching it. */
	if (whence == SEEK_END)
		return false;
	wanted->start = start;
	if (whence == SEEK_CUR)
		wanted->start += strtoull(status_field(info, "pos"), NULL, 10);
	if (length)
		wanted->end = wanted->start + (length > 0 ? length : 0) - 1;
	wanted->start += length < 0 ? length : 0;
	return true;
}

static void add_blockers(struct wait *wait, const struct file_locks *locks,
			 const struct file_lock *wanted, bool likely)
{
	for (size_t i = 0; i < locks->count && !wait->has_other_wakers; i++) {
		const struct file_lock *lock = &locks->all[i];

		if (lock->pid && file_lock_blocks(lock, wanted))
			wait_add_process(wait, (struct holder){ lock->pid, .likely = likely });
	}
}

void describe_file_lock(struct live_thread *thread, struct wait *wait)
{
	struct file_lock wanted = {
		.exclusive = true, .end = UINT64_MAX, .pid = thread->process->pid,
		.fd = (int)wait->args[0],
	};
	char *info = file_read(NULL, "/proc/%d/fdinfo/%d", thread->probe->tid, wanted.fd);
	struct file_id id = file_id_of(thread->probe->tid, info);
	bool likely = false;
	const char *path;

	wait->resource.kind = RESOURCE_FILE_LOCK;
	descriptor_set_add(&wait->resource.descriptors, thread->process, wanted.fd, false);
	path = wait->resource.descriptors.all->descriptor->target;
	if (!strcmp(wait->syscall, "flock")) {
		wanted.exclusive = wait->args[1] & LOCK_EX;
	} else {
		wanted.kind = (int)wait->args[1] == F_OFD_SETLKW ? FILE_LOCK_OFD : FILE_LOCK_POSIX;
		likely = !read_range(thread, wait, info, &wanted);
	}
	if (path)
		add_blockers(wait, file_locks_of_openers(path, id), &wanted, likely);
	/* The holder may be another user, or know the file by another name. */
	if (!wait->nr_holders) {
		add_blockers(wait, file_locks_listed(id), &wanted, likely);
		likely |= wanted.kind != FILE_LOCK_POSIX;
	}
	wait->has_other_wakers |= likely;
	free(info);
}
