// SPDX-License-Identifier: GPL-2.0
/* /proc gives a blocked thread's ip and sp. A BPF task iterator gives the rest. */
#include <bpf/libbpf.h>
#include <string.h>

#include "arch/x86/user-regs.h"
#include "host/bpf.h"
#include "source/live/registers.h"
#include "registers.skel.h"

void regs_from_kernel(struct unwind_regs *regs, const struct user_regs *kernel)
{
	*regs = (struct unwind_regs){
		.value = {
			kernel->ax, kernel->dx, kernel->cx, kernel->bx, kernel->si, kernel->di,
			kernel->bp, kernel->sp, kernel->r8, kernel->r9, kernel->r10, kernel->r11,
			kernel->r12, kernel->r13, kernel->r14, kernel->r15, kernel->ip,
		},
		.known = BIT(UNWIND_NR_REGS) - 1,
	};
}

/* Stays loaded until the process ends. */
static struct registers_bpf *load_once(void)
{
	static struct registers_bpf *program;
	static bool tried;
	char *obstacle;

	if (tried)
		return program;
	tried = true;
	obstacle = loader_obstacle();
	if (!obstacle)
		program = registers_bpf__open_and_load();
	free(obstacle);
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

bool bpf_complete_registers(pid_t tid, struct unwind_regs *regs)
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
	if (size != sizeof(kernel) || kernel.ip != regs->value[UNWIND_IP] ||
	    kernel.sp != regs->value[UNWIND_SP])
		return false;
	regs_from_kernel(regs, &kernel);
	return true;
}
