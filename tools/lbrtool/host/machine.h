/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_MACHINE_H
#define LBRTOOL_HOST_MACHINE_H

#include <sys/types.h>

#include "util/base.h"

#define LBR_SYSFS	"/sys/kernel/lbr_stack"
#define KERNEL_BTF	"/sys/kernel/btf/vmlinux"

/* The most that perf_event_paranoid may be for a user to arm their own tasks. */
#define PARANOID_ALLOWS_ARMING 2

/* What this machine offers, and what this user may do. A string is NULL if unknown. */
struct machine {
	char *kernel_release;
	bool has_lbr_stack;
	char *source;
	char *depth;
	char *mode;
	char *available_modes;
	bool cpu_has_lbr;	/* as perf's driver says, on any kernel */
	bool has_btf;
	int paranoid;
	int ptrace_scope;	/* Yama's; 0 without it */
	bool may_ptrace_all;
	bool may_read_kernel_stacks;	/* CAP_SYS_ADMIN */
	bool may_load_bpf;
	bool bpf_forbidden;	/* by LBRTOOL_NO_BPF */
	bool may_profile;	/* whatever perf_event_paranoid says */
};

/* Reads it once. For advice to the user, see host/features.h. */
const struct machine *machine_get(void);
/* Whether an environment variable is set, and not to "" or "0". */
bool switched_on(const char *variable);
bool machine_has_mode(const struct machine *machine, const char *mode);
/* What would give this user ptrace access to a process that was refused. */
const char *machine_ptrace_advice(const struct machine *machine);

#endif /* LBRTOOL_HOST_MACHINE_H */
