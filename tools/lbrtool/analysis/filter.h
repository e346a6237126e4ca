/* SPDX-License-Identifier: GPL-2.0 */
/* Which threads and stacks a report is about. */
#ifndef LBRTOOL_ANALYSIS_FILTER_H
#define LBRTOOL_ANALYSIS_FILTER_H

#include <regex.h>

#include "host/target.h"
#include "model/snapshot.h"
#include "symbols/sites.h"

/* All zeroes lets everything pass. It owns nothing. */
struct filter {
	const char *comm;	/* a name or a shell pattern */
	struct pid_list ids;	/* of processes or threads */
	const regex_t *function;	/* some frame must match */
};

bool filter_is_set(const struct filter *filter);
bool filter_passes_comm(const struct filter *filter, const char *comm);
bool filter_passes_ids(const struct filter *filter, pid_t pid, pid_t tid);
bool filter_passes_sites(const struct filter *filter, const struct site_list *sites);
/* Drops the threads that do not pass. Both the stack and the branches of a thread count. */
void filter_snapshot(const struct filter *filter, struct snapshot *snapshot);

#endif /* LBRTOOL_ANALYSIS_FILTER_H */
