/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What lbrtool can use, and how to get what is missing. lbrtool status prints this
 * table, and a command that fails quotes it, so the two always agree.
 */
#ifndef LBRTOOL_HOST_FEATURES_H
#define LBRTOOL_HOST_FEATURES_H

#include "host/machine.h"

enum feature {
	FEATURE_KERNEL,		/* CONFIG_LBR_STACK */
	FEATURE_CALL_STACKS,	/* of the CPU */
	FEATURE_PTRACE,		/* of every process */
	FEATURE_KERNEL_STACKS,
	FEATURE_ARMING,
	FEATURE_BPF_SOURCE,	/* all that source bpf needs */
	FEATURE_BUILD,		/* all that the usual build of lbrtool has */
	FEATURE_BPF,		/* loading any BPF program */
	NR_FEATURES
};

struct finding {
	const char *topic;	/* for lbrtool status; NULL if it does not list the feature */
	char *detail;		/* what the machine has or lacks */
	const char *fix;	/* NULL if all is well */
};

/* For this machine; cached. */
const struct finding *feature_find(enum feature feature);
/* NULL if this machine has the feature; else the detail and the fix, as one line. */
const char *feature_lack(enum feature feature);
/* For any machine. The caller frees the detail. */
struct finding feature_assess(enum feature feature, const struct machine *machine);

#endif /* LBRTOOL_HOST_FEATURES_H */
