// SPDX-License-Identifier: GPL-2.0
/*
 * Writes the owner of the kernel mutex or rwsem that one thread waits for. A new kernel notes
 * in the task which lock that is. In an old one, a waiter links an entry on its own stack into
 * the lock's list, so the one member of that list which is on no stack is in the lock.
 */
#include "host/bpf-types.h"
#include "source/live/kernel_lock.bpf.h"

#define MAX_WAITERS		65536
#define OWNER_FLAGS		7UL
#define MUTEX_HAS_WAITERS	1UL	/* in owner */
#define RWSEM_READER_OWNED	1UL	/* in owner */
#define RWSEM_WRITER_LOCKED	1UL	/* in count, as are the rest */
#define RWSEM_HAS_WAITERS	2UL
#define RWSEM_HANDOFF		4UL
#define RWSEM_READERS		0x3fffff00UL
#define BLOCKER_KIND		3UL
#define BLOCKER_RWSEM		2UL	/* set for a reader and for a writer */

/* The start of struct mutex_waiter, and of struct rwsem_waiter. */
struct lock_waiter_entry {
	unsigned long next, prev;
	struct task_struct *task;
};

struct lock_search {
	struct task_struct *task;
	unsigned long stack, stack_size;
	unsigned long entry;
	bool at_lock;
};

int wanted_tid;

static unsigned long word_at(unsigned long address)
{
	unsigned long word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/* Fails unless @address is a member of a list that has others. */
static bool read_entry(struct lock_waiter_entry *entry, unsigned long address)
{
	return !bpf_probe_read_kernel(entry, sizeof(*entry), (void *)address) &&
	       entry->prev != address && word_at(entry->prev) == address;
}

static long find_own_entry(__u32 index, struct lock_search *search)
{
	unsigned long address = search->stack + index * sizeof(long);
	struct lock_waiter_entry entry;

	if (!read_entry(&entry, address) || entry.task != search->task)
		return 0;
	search->entry = entry.prev;
	return 1;
}

static long pass_waiter(__u32 index, struct lock_search *search)
{
	struct lock_waiter_entry entry;
	struct task_struct *task;

	(void)index;
	if (!read_entry(&entry, search->entry))
		return 1;
	task = entry.task;
	search->at_lock = search->entry - (unsigned long)BPF_CORE_READ(task, stack) >=
			  search->stack_size;
	if (!search->at_lock)
		search->entry = entry.prev;
	return search->at_lock;
}

static struct task_struct *owner_of_rwsem(unsigned long rwsem)
{
	unsigned long count = word_at(rwsem + bpf_core_field_offset(struct rw_semaphore, count));
	unsigned long owner = word_at(rwsem + bpf_core_field_offset(struct rw_semaphore, owner));

	/* Of its readers it knows only the last, who may have left. */
	if (!(count & RWSEM_WRITER_LOCKED) || (owner & RWSEM_READER_OWNED))
		return NULL;
	return (struct task_struct *)(owner & ~OWNER_FLAGS);
}

static struct task_struct *owner_of_mutex(unsigned long mutex)
{
	unsigned long owner = word_at(mutex + bpf_core_field_offset(struct mutex, owner));

	return owner & MUTEX_HAS_WAITERS ? (struct task_struct *)(owner & ~OWNER_FLAGS) : NULL;
}

/* The list does not say what kind of lock it is in, so the words before it must. */
static struct task_struct *owner_of_list(unsigned long list, int *is_rwsem)
{
	unsigned long mutex = list - bpf_core_field_offset(struct mutex, wait_list);
	unsigned long rwsem = list - bpf_core_field_offset(struct rw_semaphore, wait_list);
	unsigned long count = word_at(rwsem + bpf_core_field_offset(struct rw_semaphore, count));

	*is_rwsem = (count & ~(RWSEM_READERS | RWSEM_HANDOFF | RWSEM_WRITER_LOCKED)) ==
		    RWSEM_HAS_WAITERS && (count & (RWSEM_READERS | RWSEM_WRITER_LOCKED));
	return *is_rwsem ? owner_of_rwsem(rwsem) : owner_of_mutex(mutex);
}

static __always_inline struct task_struct *search_for_owner(struct task_struct *task, int *is_rwsem)
{
	struct lock_search search = { .task = task };
	struct pt_regs *top;

	search.stack = (unsigned long)BPF_CORE_READ(task, stack);
	/* The verifier lets a pointer be subtracted from only once it has been read as a number. */
	top = task_pt_regs(task);
	search.stack_size = word_at((unsigned long)&top) - search.stack;
	bpf_loop(search.stack_size / sizeof(long), find_own_entry, &search, 0);
	bpf_loop(MAX_WAITERS, pass_waiter, &search, 0);
	return search.at_lock ? owner_of_list(search.entry, is_rwsem) : NULL;
}

/* A task has a blocker only with CONFIG_DETECT_HUNG_TASK_BLOCKER. */
static __always_inline struct task_struct *noted_owner(struct task_struct *task, int *is_rwsem)
{
	unsigned long blocker = bpf_core_field_exists(task->blocker) ? task->blocker : 0;

	*is_rwsem = !!(blocker & BLOCKER_RWSEM);
	if (*is_rwsem)
		return owner_of_rwsem(blocker & ~BLOCKER_KIND);
	return owner_of_mutex((unsigned long)BPF_CORE_READ(task, blocked_on));
}

static bool is_task(struct task_struct *task)
{
	struct upid *first = upid_at(BPF_CORE_READ(task, thread_pid), 0);
	int pid = BPF_CORE_READ(task, pid);

	return pid && BPF_CORE_READ(first, nr) == pid;
}

SEC("iter/task")
int dump_lock_owner(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task, *owner;
	struct pid_view view = current_pid_view();
	struct kernel_lock_owner found = { };

	if (!task || task_number(task, &view) != wanted_tid)
		return 0;
	if (bpf_core_field_exists(struct mutex, wait_list) &&
	    bpf_core_field_exists(struct rw_semaphore, wait_list))
		owner = search_for_owner(task, &found.is_rwsem);
	else
		owner = noted_owner(task, &found.is_rwsem);
	if (!owner || !is_task(owner))
		return 0;
	found.tid = task_number(owner, &view);
	bpf_seq_write(ctx->meta->seq, &found, sizeof(found));
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
