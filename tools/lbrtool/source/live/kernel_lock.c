// SPDX-License-Identifier: GPL-2.0
/* Who owns the kernel lock that a thread waits for. Only BPF can tell. */
#include <bpf/libbpf.h>

#include "host/bpf.h"
#include "host/killable.h"
#include "source/live/kernel_lock.bpf.h"
#include "source/live/process.h"
#include "kernel_lock.skel.h"

struct owner_query {
	pid_t tid;
	struct kernel_lock_owner owner;
};

/* The program stays loaded in the child that runs this. */
static int find_owner(void *data)
{
	static struct kernel_lock_bpf *program;
	struct owner_query *query = data;

	program = program ?: kernel_lock_bpf__open_and_load();
	if (!program)
		return -1;
	program->bss->wanted_tid = query->tid;
	return loader_ask_thread(program->progs.dump_lock_owner, query->tid, &query->owner,
				 sizeof(query->owner));
}

void describe_kernel_lock(struct live_thread *thread, struct wait *wait)
{
	struct owner_query query = { .tid = thread->probe->tid };

	if (loader_obstacle() || killable_call(find_owner, &query, sizeof(query)) <= 0 ||
	    !query.owner.tid)
		return;
	wait_add_holder(wait, (struct holder){
		query.owner.tid,
		.role = query.owner.is_rwsem ? HOLDER_KERNEL_RWSEM : HOLDER_KERNEL_MUTEX,
	});
}
