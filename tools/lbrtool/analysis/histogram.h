/* SPDX-License-Identifier: GPL-2.0 */
/* Quantiles to within 1/32 of their value, in at most 1,920 buckets however many values come. */
#ifndef LBRTOOL_ANALYSIS_HISTOGRAM_H
#define LBRTOOL_ANALYSIS_HISTOGRAM_H

#include "util/base.h"

/* All zeroes is an empty one. */
struct histogram {
	struct histogram_bucket *buckets;	/* those in use, in order */
	size_t nr_buckets;
};

/* Adds @count values, taken to be equal, whose sum is @sum. */
void histogram_add(struct histogram *histogram, u64 sum, u64 count);
/* The smallest value that @percent of all do not exceed; 0 if there are none. */
u64 histogram_percentile(const struct histogram *histogram, unsigned int percent);
void histogram_free(struct histogram *histogram);

#endif /* LBRTOOL_ANALYSIS_HISTOGRAM_H */
