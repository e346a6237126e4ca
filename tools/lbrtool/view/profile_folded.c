// SPDX-License-Identifier: GPL-2.0
#include "analysis/fold.h"
#include "util/duration.h"
#include "view/view.h"

static u64 microseconds(u64 ns)
{
	return (ns + NSEC_PER_USEC / 2) / NSEC_PER_USEC;
}

/* With a baseline, two numbers, old and new: the form of a differential flame graph. */
static void print_folded(struct report *report)
{
	struct folds folds = folds_make(report->profile, report->baseline);

	for (size_t i = 0; i < folds.count; i++) {
		fputs(folds.folds[i].line, report->out);
		if (report->baseline)
			fprintf(report->out, " %lu", microseconds(folds.folds[i].old_time_ns));
		fprintf(report->out, " %lu\n", microseconds(folds.folds[i].time_ns));
	}
	folds_free(&folds);
}

const struct report_view profile_folded_view = {
	"folded", CONTENT_BLOCKS, .print = print_folded, .print_diff = print_folded,
};
