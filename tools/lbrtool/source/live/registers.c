// SPDX-License-Identifier: GPL-2.0
/* /proc gives a blocked thread's ip and sp. A BPF task iterator gives the rest. */
#include <bpf/libbpf.h>

#include "arch/arch.h"
#include "host/bpf.h"
#include "host/killable.h"
#include "source/live/process.h"
#include "user-regs.h"
#include "registers.skel.h"

struct registers_query {
	pid_t tid;
	struct user_regs regs;
};

/* The program stays loaded in the child that runs this. */
static int find_registers(void *data)
{
	struct registers_query *query = data;
	static struct registers_bpf *program;

	program = program ?: registers_bpf__open_and_load();
	if (!program)
		return -1;
	program->bss->wanted_tid = query->tid;
	return loader_ask_thread(program->progs.dump_registers, query->tid, &query->regs,
				 sizeof(query->regs));
}

bool bpf_complete_registers(pid_t tid, struct registers *regs)
{
	struct registers_query query = { .tid = tid };

	if (loader_obstacle() || killable_call(find_registers, &query, sizeof(query)) <= 0 ||
	    query.regs.ip != regs->value[REGISTER_IP] || query.regs.sp != regs->value[REGISTER_SP])
		return false;
	arch_load_registers(arch_host(), &arch_host()->regset, &query.regs, regs);
	return true;
}
