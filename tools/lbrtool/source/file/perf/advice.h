/* SPDX-License-Identifier: GPL-2.0 */
/* Says what a file of perf's lacks, and which of perf's options would have given it. */
#ifndef LBRTOOL_SOURCE_FILE_PERF_ADVICE_H
#define LBRTOOL_SOURCE_FILE_PERF_ADVICE_H

#include "perfdata/perfdata.h"

struct perf_lacks {
	const struct perfdata_event *event;	/* whose samples gave the blocks */
	u64 nr_estimated;
	u64 nr_unsampled;
	u64 nr_without_chain;
	bool has_switch_records;
	bool copies_too_short;
};

void advise_on_perf_file(const struct perfdata *perf, const struct perf_lacks *lacks);

#endif /* LBRTOOL_SOURCE_FILE_PERF_ADVICE_H */
