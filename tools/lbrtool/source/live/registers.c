// SPDX-License-Identifier: GPL-2.0
/* /proc gives a blocked thread's ip and sp. A BPF task iterator gives the rest. */
#include <bpf/libbpf.h>

#include "arch/arch.h"
#include "host/bpf.h"
#include "source/live/process.h"
#include "user-regs.h"
#include "registers.skel.h"

/* Stays loaded until the process ends. */
static struct registers_bpf *load_once(void)
{
	static struct registers_bpf *program;
	static bool tried;

	if (!tried && !loader_obstacle())
		program = registers_bpf__open_and_load();
	tried = true;
	return program;
}

bool bpf_complete_registers(pid_t tid, struct registers *regs)
{
	struct registers_bpf *program = load_once();
	struct user_regs kernel;

	if (!program)
		return false;
	program->bss->wanted_tid = tid;
	if (!loader_ask_thread(program->progs.dump_registers, tid, &kernel, sizeof(kernel)) ||
	    kernel.ip != regs->value[REGISTER_IP] || kernel.sp != regs->value[REGISTER_SP])
		return false;
	arch_load_registers(arch_host(), &arch_host()->regset, &kernel, regs);
	return true;
}
