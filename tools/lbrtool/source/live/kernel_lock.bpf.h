/* SPDX-License-Identifier: GPL-2.0 */
/* What kernel_lock.bpf.c tells kernel_lock.c. */
#ifndef LBRTOOL_SOURCE_LIVE_KERNEL_LOCK_BPF_H
#define LBRTOOL_SOURCE_LIVE_KERNEL_LOCK_BPF_H

struct kernel_lock_owner {
	int tid;
	int is_rwsem;
};

#endif /* LBRTOOL_SOURCE_LIVE_KERNEL_LOCK_BPF_H */
