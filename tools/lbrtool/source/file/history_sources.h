/* SPDX-License-Identifier: GPL-2.0 */
/* The sources of lbrtool report whose result is a struct history. */
#ifndef LBRTOOL_SOURCE_FILE_HISTORY_SOURCES_H
#define LBRTOOL_SOURCE_FILE_HISTORY_SOURCES_H

#include "cmd/report.h"

extern const struct report_source core_dump_source;
/* perf.data with the trace of an intel_pt or intel_bts event. */
extern const struct report_source aux_trace_source;
/* perf.data with a sample for each branch, or with the last branches in each sample. */
extern const struct report_source branch_samples_source;

#endif /* LBRTOOL_SOURCE_FILE_HISTORY_SOURCES_H */
