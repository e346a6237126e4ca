// SPDX-License-Identifier: GPL-2.0
/* Who owns the kernel lock that a thread waits for. Only BPF can tell. */
#include <bpf/libbpf.h>

#include "host/bpf.h"
#include "source/live/kernel_lock.bpf.h"
#include "source/live/process.h"
#include "kernel_lock.skel.h"

/* Stays loaded until the process ends. */
static struct kernel_lock_bpf *load_once(void)
{
	static struct kernel_lock_bpf *program;
	static bool tried;

	if (!tried && !loader_obstacle())
		program = kernel_lock_bpf__open_and_load();
	tried = true;
	return program;
}

void describe_kernel_lock(struct live_thread *thread, struct wait *wait)
{
	struct kernel_lock_bpf *program = load_once();
	pid_t tid = thread->probe->tid;
	struct kernel_lock_owner owner;

	if (!program)
		return;
	program->bss->wanted_tid = tid;
	if (!loader_ask_thread(program->progs.dump_lock_owner, tid, &owner, sizeof(owner)) ||
	    !owner.tid)
		return;
	wait_add_holder(wait, (struct holder){
		owner.tid, .role = owner.is_rwsem ? HOLDER_KERNEL_RWSEM : HOLDER_KERNEL_MUTEX,
	});
}
