/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_ARCH_ARM64_USER_REGS_H
#define LBRTOOL_ARCH_ARM64_USER_REGS_H

#include <linux/types.h>

#define RED_ZONE 0

/* The start of the kernel's pt_regs, as ptrace has fixed it. */
struct user_regs {
	__u64 x[29], fp, lr, sp, ip, pstate;
};

#define user_regs_link(regs)	((regs)->lr)

#ifdef __bpf__
struct pt_regs {
	__u64 regs[31];
	__u64 sp;
	__u64 pc;
} __attribute__((preserve_access_index));

struct thread_struct {
	struct {
		unsigned long tp_value;
	} __attribute__((preserve_access_index)) uw;
} __attribute__((preserve_access_index));

#define regs_ip(saved)		((saved)->pc)
#define regs_sp(saved)		((saved)->sp)
#define regs_fp(saved)		((saved)->regs[29])
#define regs_link(saved)	((saved)->regs[30])
#define thread_pointer(task)	((task)->thread.uw.tp_value)

/* BPF has no fence, but an exchange is fully ordered. */
static __always_inline void order_writes(void)
{
	__u64 word = 0;

	__sync_lock_test_and_set(&word, 1);
}
#endif

#endif /* LBRTOOL_ARCH_ARM64_USER_REGS_H */
