// SPDX-License-Identifier: GPL-2.0
/* /proc gives a blocked thread's ip and sp. A BPF task iterator gives the rest. */
#include <bpf/libbpf.h>
#include <string.h>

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

static struct bpf_link *attach_to_thread(struct registers_bpf *program, pid_t tid)
{
	struct bpf_iter_attach_opts options;
	union bpf_iter_link_info only;

	/* libbpf and the kernel refuse padding that is not zero. */
	memset(&options, 0, sizeof(options));
	memset(&only, 0, sizeof(only));
	only.task.tid = tid;
	options.sz = sizeof(options);
	options.link_info = &only;
	options.link_info_len = sizeof(only);
	/* Before Linux 6.1 an iterator ignores the choice of task, and visits them all. */
	program->bss->wanted_tid = tid;
	return bpf_program__attach_iter(program->progs.dump_registers, &options);
}

bool bpf_complete_registers(pid_t tid, struct registers *regs)
{
	struct registers_bpf *program = load_once();
	struct user_regs kernel;
	struct bpf_link *link;
	ssize_t size;

	if (!program)
		return false;
	link = attach_to_thread(program, tid);
	if (!link)
		return false;
	size = loader_iterate(link, &kernel, sizeof(kernel));
	bpf_link__destroy(link);
	if (size != sizeof(kernel) || kernel.ip != regs->value[REGISTER_IP] ||
	    kernel.sp != regs->value[REGISTER_SP])
		return false;
	arch_load_registers(arch_host(), &arch_host()->regset, &kernel, regs);
	return true;
}
