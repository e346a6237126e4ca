// SPDX-License-Identifier: GPL-2.0
/* Who holds the lock that a thread waits for. */
#include <linux/futex.h>
#include <string.h>

#include "source/live/process.h"
#include "util/alloc.h"
#include "util/file.h"

#define MUTEX_CONTENDED		2
#define MUTEX_KIND_BITS		0x3f3
#define MUTEX_MAX_USERS		0xffff
#define OFD_LOCK_PID		(-1)

/* glibc's pthread_mutex_t. In 32-bit programs the last two are swapped. */
struct glibc_mutex {
	u32 lock;
	u32 count;
	u32 owner;
	u32 users;
	u32 kind;
};

/* Finds a thread by the id that it has in its own pid namespace, which is what a lock holds. */
pid_t process_find_thread(struct live_process *process, u32 inner_tid)
{
	const pid_t *found;

	if (!process->inner_tids.count) {
		bool nested = proc_inner_tid(process->pid) != process->pid;

		for (size_t i = 0; i < process->nr_tids; i++) {
			pid_t tid = process->tids[i];
			u32 inner = nested ? proc_inner_tid(tid) : tid;

			hashmap_insert(&process->inner_tids, &inner, sizeof(inner))->value =
				&process->tids[i];
		}
	}
	found = hashmap_get(&process->inner_tids, &inner_tid, sizeof(inner_tid));
	return found ? *found : 0;
}

/* The owner of a glibc mutex, or 0. Other locks use the same values, so each field is checked. */
static u32 mutex_owner(struct live_thread *thread, u64 address, u32 expected)
{
	bool swapped = thread->probe->is_32bit;
	struct glibc_mutex mutex;
	u32 users, kind;

	if ((expected != MUTEX_CONTENDED && !(expected & FUTEX_WAITERS)) ||
	    !thread_read_data(thread, address, &mutex, sizeof(mutex)) || mutex.lock != expected)
		return 0;
	users = swapped ? mutex.kind : mutex.users;
	kind = swapped ? mutex.users : mutex.kind;
	if (!users || users > MUTEX_MAX_USERS || (kind & ~MUTEX_KIND_BITS))
		return 0;
	/* A robust mutex has its owner in the futex word too. */
	if (expected != MUTEX_CONTENDED && (expected & FUTEX_TID_MASK) != mutex.owner)
		return 0;
	return mutex.owner <= FUTEX_TID_MASK ? mutex.owner : 0;
}

static bool is_in_function(const struct live_thread *thread, const char *part_of_name)
{
	struct stack user = stack_user_part(&thread->result->stack);

	for (size_t i = 0; i < user.nr_frames && i < 4; i++) {
		const struct symbol *symbol = frame_symbol(&user.frames[i]);

		if (symbol && strstr(symbol->name, part_of_name))
			return true;
	}
	return false;
}

void describe_futex(struct live_thread *thread, struct wait *wait)
{
	u32 command = wait->args[1] & FUTEX_CMD_MASK, expected = wait->args[2], owner = 0;
	u64 address = wait->args[0];
	pid_t holder = 0;

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) {
		if (thread_read_data(thread, address, &owner, sizeof(owner)))
			owner &= FUTEX_TID_MASK;
	} else if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) {
		owner = mutex_owner(thread, address, expected);
	}
	wait->resource = (struct resource){ RESOURCE_FUTEX, address, .id = (pid_t)owner };
	if (owner) {
		holder = process_find_thread(thread->process, owner);
		if (holder || is_in_function(thread, "pthread_mutex"))
			wait->resource.kind = RESOURCE_MUTEX;
	} else if (command == FUTEX_WAIT_BITSET && !(wait->args[1] & FUTEX_PRIVATE_FLAG) &&
		   expected > 1 && process_find_thread(thread->process, expected)) {
		/* pthread_join() waits for the kernel to clear the thread's id. */
		holder = process_find_thread(thread->process, expected);
		wait->resource.kind = RESOURCE_THREAD_EXIT;
	}
	if (holder)
		*array_add(wait->holders, wait->nr_holders) = (struct holder){ .id = holder };
	if (wait->resource.kind == RESOURCE_FUTEX && is_in_function(thread, "pthread_cond"))
		wait->resource.kind = RESOURCE_CONDITION;
}

/*
 * /proc/locks lists each lock, "1: FLOCK ADVISORY WRITE PID DEV:INODE ...", and
 * then its waiters in the same form with "->" after the number. Waiters for
 * different ranges of a file can look alike: then the holder is unknown, and 0.
 */
static pid_t lock_holder(pid_t waiter, u64 inode)
{
	char *text = file_read(NULL, "/proc/locks"), *rest = text, *line;
	pid_t holder = 0, found = 0;

	while ((line = strsep(&rest, "\n"))) {
		bool waits = strstr(line, "->");
		char *field = strstr(line, "WRITE") ?: strstr(line, "READ");
		pid_t pid;

		if (!field)
			continue;
		pid = (pid_t)strtol(strchrnul(field, ' '), &field, 10);
		field = strrchr(field, ':');
		if (!waits)
			holder = pid;
		else if (pid == waiter && field &&
			 (inode ? strtoull(field + 1, NULL, 10) == inode : pid != OFD_LOCK_PID))
			found = holder > 0 && (!found || found == holder) ? holder : -1;
	}
	free(text);
	return found > 0 ? found : 0;
}

void describe_file_lock(struct live_thread *thread, struct wait *wait)
{
	pid_t waiter = (int)wait->args[1] == F_OFD_SETLKW ? OFD_LOCK_PID : thread->process->pid;
	int fd = (int)wait->args[0];
	char *info = file_read(NULL, "/proc/%d/fdinfo/%d", thread->probe->tid, fd);
	pid_t holder = lock_holder(waiter, strtoull(status_field(info, "ino"), NULL, 10));

	wait->resource.kind = RESOURCE_FILE_LOCK;
	descriptor_set_add(&wait->resource.descriptors, thread->process, fd);
	if (holder)
		*array_add(wait->holders, wait->nr_holders) = (struct holder){
			holder, .is_process = true, .comm = file_read_line("/proc/%d/comm", holder),
		};
	free(info);
}
