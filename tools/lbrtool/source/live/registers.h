/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_LIVE_REGISTERS_H
#define LBRTOOL_SOURCE_LIVE_REGISTERS_H

#include "stack/unwind.h"

struct user_regs;

void regs_from_kernel(struct unwind_regs *regs, const struct user_regs *kernel);

/*
 * Adds the other registers of a blocked thread to @regs, which has its ip and
 * sp. The first call loads a BPF program, so call it only for want of a
 * register. False, in silence, if BPF is not allowed or the thread has moved.
 */
bool bpf_complete_registers(pid_t tid, struct unwind_regs *regs);

#endif /* LBRTOOL_SOURCE_LIVE_REGISTERS_H */
