/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_FILE_PERF_SOURCES_H
#define LBRTOOL_SOURCE_FILE_PERF_SOURCES_H

#include "cmd/report.h"

/* The blocks in a recording of ours, or between the sched_switch samples of perf's. */
extern const struct report_source blocked_time_source;
/* Each sample's branch stack. */
extern const struct report_source branch_stacks_source;

#endif /* LBRTOOL_SOURCE_FILE_PERF_SOURCES_H */
