/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hooks are the scheduler's calls of lbr_stack. A static key turns them off while
 * nothing is armed. No file shows that key, so these functions watch it with kprobes.
 */
#ifndef LBR_SELFTEST_HOOKS_H
#define LBR_SELFTEST_HOOKS_H

#define KPROBE_PMU "/sys/bus/event_source/devices/kprobe/type"

/* Starts to count how often the hooks go off. */
void hooks_watch(void);
long hooks_times_off(void);
void wait_for_hooks_off(void);

#endif
