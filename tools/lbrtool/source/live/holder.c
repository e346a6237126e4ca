// SPDX-License-Identifier: GPL-2.0
/* Who holds the futex that a thread waits on: a mutex, an rwlock or the exit of a thread. */
#include <linux/futex.h>
#include <string.h>

#include "source/live/process.h"
#include "symbols/variables.h"

#define MUTEX_CONTENDED		2
#define MUTEX_KIND_BITS		0x3f3
#define MUTEX_MAX_USERS		0xffff
#define RWLOCK_WRITE_HELD	3	/* in readers: a write phase, and a writer has the lock */
#define RWLOCK_FUTEX_USED	2
#define RWLOCK_AWAITED		(1 | RWLOCK_FUTEX_USED)

/* glibc's pthread_mutex_t. In 32-bit programs the last two are swapped. */
struct glibc_mutex {
	u32 lock;
	u32 count;
	u32 owner;
	u32 users;
	u32 kind;
};

/* glibc's pthread_rwlock_t. */
struct glibc_rwlock {
	u32 readers;
	u32 writers;
	u32 phase_futex;
	u32 writers_futex;
	u32 padding[2];
	u32 writer[2];		/* the second in 32-bit programs */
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

/* The writer that holds a glibc rwlock, or 0. Moves @address from the futex to the lock. */
static u32 rwlock_writer(struct live_thread *thread, u64 *address)
{
	static const size_t futexes[] = {
		offsetof(struct glibc_rwlock, phase_futex),
		offsetof(struct glibc_rwlock, writers_futex),
	};
	struct glibc_rwlock lock;

	for (size_t i = 0; i < ARRAY_SIZE(futexes); i++) {
		if (thread_read_data(thread, *address - futexes[i], &lock, sizeof(lock)) &&
		    (lock.readers & RWLOCK_WRITE_HELD) == RWLOCK_WRITE_HELD &&
		    (lock.phase_futex | RWLOCK_FUTEX_USED) == RWLOCK_AWAITED &&
		    (lock.writers_futex | RWLOCK_FUTEX_USED) == RWLOCK_AWAITED) {
			*address -= futexes[i];
			return lock.writer[thread->probe->is_32bit];
		}
	}
	return 0;
}

/* A lock in shared memory may be held by a thread of another process. */
static pid_t find_owner(struct live_thread *thread, const struct wait *wait, u32 owner)
{
	pid_t holder = process_find_thread(thread->process, owner);

	if (!holder && wait->resource.kind != RESOURCE_FUTEX &&
	    !(wait->args[1] & FUTEX_PRIVATE_FLAG) && !proc_pid_level(thread->process->pid) &&
	    proc_pid_of((pid_t)owner))
		return (pid_t)owner;
	return holder;
}

static void find_lock(struct live_thread *thread, struct wait *wait)
{
	u32 command = wait->args[1] & FUTEX_CMD_MASK, expected = wait->args[2], owner = 0;
	struct resource *lock = &wait->resource;
	pid_t holder;

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) {
		if (thread_read_data(thread, lock->address, &owner, sizeof(owner)))
			owner &= FUTEX_TID_MASK;
	} else if (expected == RWLOCK_AWAITED && is_in_function(thread, "pthread_rwlock")) {
		owner = rwlock_writer(thread, &lock->address);
		lock->kind = owner ? RESOURCE_RWLOCK : RESOURCE_FUTEX;
	} else if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) {
		owner = mutex_owner(thread, lock->address, expected);
	}
	if (!owner)
		return;
	lock->id = (pid_t)owner;
	if (lock->kind == RESOURCE_FUTEX && (process_find_thread(thread->process, owner) ||
					     is_in_function(thread, "pthread_mutex")))
		lock->kind = RESOURCE_MUTEX;
	holder = find_owner(thread, wait, owner);
	if (holder)
		wait_add_holder(wait, (struct holder){ .id = holder });
}

/* pthread_join() waits for the kernel to clear the thread's id. */
static void find_joined(struct live_thread *thread, struct wait *wait)
{
	u32 expected = wait->args[2];
	pid_t joined;

	if ((wait->args[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET ||
	    (wait->args[1] & FUTEX_PRIVATE_FLAG) || expected <= 1)
		return;
	joined = process_find_thread(thread->process, expected);
	if (!joined)
		return;
	wait->resource.kind = RESOURCE_THREAD_EXIT;
	wait->resource.id = joined;
	wait_add_holder(wait, (struct holder){ joined, .role = HOLDER_JOINED, .tie = TIE_INPUT });
}

/* The slow paths of the locks of glibc, musl and Rust. These may record no owner. */
static bool is_taking_lock(const struct live_thread *thread)
{
	static const char * const functions[] = {
		"pthread_mutex", "pthread_rwlock", "lll_lock", "_contended", "lock_slow",
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (is_in_function(thread, functions[i]))
			return true;
	return false;
}

void describe_futex(struct live_thread *thread, struct wait *wait)
{
	struct resource *resource = &wait->resource;
	struct live_process *process = thread->process;
	bool is_lock;

	*resource = (struct resource){ RESOURCE_FUTEX, .address = wait->args[0] };
	find_lock(thread, wait);
	if (!resource->id)
		find_joined(thread, wait);
	if (resource->kind == RESOURCE_FUTEX && is_in_function(thread, "pthread_cond"))
		resource->kind = RESOURCE_CONDITION;

	is_lock = resource->kind == RESOURCE_MUTEX || resource->kind == RESOURCE_RWLOCK ||
		  is_taking_lock(thread);
	if (!is_lock && !wait->nr_holders)
		wait->purpose = AWAITS_WORK;
	/* Source lbr promises to do without the maps. */
	if (is_lock && process->options->source != ORIGIN_LBR && process_maps(process))
		resource->variable = variable_name(process_maps(process), resource->address);
}
