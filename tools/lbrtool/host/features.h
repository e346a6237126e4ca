/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_FEATURES_H
#define LBRTOOL_HOST_FEATURES_H

#include "host/machine.h"

/* One thing that lbrtool can use. */
struct finding {
	const char *topic;
	char *detail;
	const char *fix;	/* NULL if all is well */
};

struct armed_process {
	pid_t pid;
	char *comm;
	char *mode;
};

struct status {
	struct machine machine;
	struct finding *findings;
	size_t nr_findings;
	struct armed_process *armed;	/* those that this user may look at */
	size_t nr_armed;
	const char *best_source;
	const char *next_step;
};

/* Fills an empty status. */
void status_read(struct status *status);
/* Its last step: the findings and the advice, from the machine and the armed processes. */
void status_assess(struct status *status);
void status_clear(struct status *status);

#endif /* LBRTOOL_HOST_FEATURES_H */
