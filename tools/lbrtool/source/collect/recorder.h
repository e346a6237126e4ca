/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_COLLECT_RECORDER_H
#define LBRTOOL_SOURCE_COLLECT_RECORDER_H

#include "source/collect/collector.h"

struct recorder_options {
	/* With TARGET_COMMAND, the recorder fills in the pid. */
	struct collector_options target;
	const char *source;	/* a collector's name, or NULL for the best that opens */
	const char *output;	/* "-" is standard output */
	u64 duration_ns;	/* or 0 */
	char **command;		/* or NULL; with another target it only sets the length */
};

bool collector_exists(const char *name);
/* Records until the time is up, the target is gone, or a signal comes. Returns 0 or -1. */
int recorder_run(const struct recorder_options *options);

#endif /* LBRTOOL_SOURCE_COLLECT_RECORDER_H */
