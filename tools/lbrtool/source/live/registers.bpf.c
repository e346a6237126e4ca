// SPDX-License-Identifier: GPL-2.0
/* Writes the user registers of one thread. It reads no user memory, so it never waits. */
#include "host/bpf-types.h"

int wanted_tid;

SEC("iter/task")
int dump_registers(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct pid_view view = current_pid_view();
	struct user_regs regs;

	if (task && task_number(task, &view) == wanted_tid && !read_user_regs(&regs, task))
		bpf_seq_write(ctx->meta->seq, &regs, sizeof(regs));
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
