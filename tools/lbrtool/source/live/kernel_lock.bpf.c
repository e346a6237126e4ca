// SPDX-License-Identifier: GPL-2.0
/*
 * Writes the owner of the kernel mutex or rwsem that one thread waits for. The kernel does not
 * note which lock that is. But a waiter links an entry on its own stack into the lock's list,
 * so the one member of that list which is on no stack is in the lock.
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

/* The list does not say what kind of lock it is in, so the words before it must. */
static struct task_struct *find_owner(unsigned long list, int *is_rwsem)
{
	unsigned long mutex = list - bpf_core_field_offset(struct mutex, wait_list);
	unsigned long rwsem = list - bpf_core_field_offset(struct rw_semaphore, wait_list);
	unsigned long count = word_at(rwsem + bpf_core_field_offset(struct rw_semaphore, count));
	unsigned long owner;

	*is_rwsem = (count & ~(RWSEM_READERS | RWSEM_HANDOFF | RWSEM_WRITER_LOCKED)) ==
		    RWSEM_HAS_WAITERS && (count & (RWSEM_READERS | RWSEM_WRITER_LOCKED));
	if (*is_rwsem) {
		/* Of its readers it knows only the last, who may have left. */
		owner = word_at(rwsem + bpf_core_field_offset(struct rw_semaphore, owner));
		if (!(count & RWSEM_WRITER_LOCKED) || (owner & RWSEM_READER_OWNED))
			return NULL;
	} else {
		owner = word_at(mutex + bpf_core_field_offset(struct mutex, owner));
		if (!(owner & MUTEX_HAS_WAITERS))
			return NULL;
	}
	return (struct task_struct *)(owner & ~OWNER_FLAGS);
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
	struct lock_search search = { .task = task };
	struct kernel_lock_owner found;
	struct pt_regs *top;

	if (!task || task_number(task, &view) != wanted_tid)
		return 0;
	search.stack = (unsigned long)BPF_CORE_READ(task, stack);
	/* The verifier lets a pointer be subtracted from only once it has been read as a number. */
	top = task_pt_regs(task);
	search.stack_size = word_at((unsigned long)&top) - search.stack;
	bpf_loop(search.stack_size / sizeof(long), find_own_entry, &search, 0);
	bpf_loop(MAX_WAITERS, pass_waiter, &search, 0);
	owner = search.at_lock ? find_owner(search.entry, &found.is_rwsem) : NULL;
	if (!owner || !is_task(owner))
		return 0;
	found.tid = task_number(owner, &view);
	bpf_seq_write(ctx->meta->seq, &found, sizeof(found));
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
