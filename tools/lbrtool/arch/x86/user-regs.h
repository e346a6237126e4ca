/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_ARCH_X86_USER_REGS_H
#define LBRTOOL_ARCH_X86_USER_REGS_H

#include <linux/types.h>

/* The kernel's pt_regs on x86-64, whose order ptrace has fixed. */
struct user_regs {
	__u64 r15, r14, r13, r12, bp, bx;
	__u64 r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};

#endif /* LBRTOOL_ARCH_X86_USER_REGS_H */
