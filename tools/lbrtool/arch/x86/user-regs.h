/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_ARCH_X86_USER_REGS_H
#define LBRTOOL_ARCH_X86_USER_REGS_H

#include <linux/types.h>

/* So many bytes below the stack pointer are still the function's own. */
#define RED_ZONE 128

/* The kernel's pt_regs, in the order that ptrace has fixed. A port must have ip, sp and fp. */
struct user_regs {
	__u64 r15, r14, r13, r12, fp, bx;
	__u64 r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};

/* The return address that a register holds, on a machine that has one. */
#define user_regs_link(regs)	((void)(regs), 0)

#ifdef __bpf__
struct pt_regs {
	unsigned long ip;
	unsigned long sp;
	unsigned long bp;
} __attribute__((preserve_access_index));

struct thread_struct {
	unsigned long fsbase;
} __attribute__((preserve_access_index));

#define regs_ip(regs)		((regs)->ip)
#define regs_sp(regs)		((regs)->sp)
#define regs_fp(regs)		((regs)->bp)
#define regs_link(regs)		((void)(regs), 0)
#define thread_pointer(task)	((task)->thread.fsbase)

/* Other CPUs see the writes before this first. */
static __always_inline void order_writes(void)
{
	asm volatile("" : : : "memory");
}
#endif

#endif /* LBRTOOL_ARCH_X86_USER_REGS_H */
