/* SPDX-License-Identifier: GPL-2.0 */
/* Branches in ordinary samples: perf record -b, and -e branches:u -c 1, which is BTS. */
#ifndef LBRTOOL_SOURCE_FILE_BRANCHES_SAMPLES_H
#define LBRTOOL_SOURCE_FILE_BRANCHES_SAMPLES_H

#include "source/file/branches/threads.h"

bool samples_hold_branches(const struct perfdata_event *event);
/* Sets @source to "lbr" or "bts". Returns 0, or -1 after a message. */
int samples_read(struct perfdata *data, struct trace_threads *threads, const char **source);

#endif /* LBRTOOL_SOURCE_FILE_BRANCHES_SAMPLES_H */
