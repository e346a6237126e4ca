// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/profile.h"
#include "util/alloc.h"

#define PRECISION_BITS 5

struct histogram_bucket {
	u64 floor;
	u64 count;
	u64 sum;	/* so that a bucket of equal values gives that value exactly */
};

/* The lowest value of a bucket: the leading one bit and PRECISION_BITS more. */
static u64 bucket_floor(u64 value)
{
	int dropped = 63 - __builtin_clzll(value | 1) - PRECISION_BITS;

	return dropped > 0 ? value >> dropped << dropped : value;
}

void histogram_add(struct histogram *histogram, u64 sum, u64 count)
{
	size_t low;
	u64 floor;

	if (!count)
		return;
	floor = bucket_floor(count == 1 ? sum : sum / count);
	low = floor ? count_up_to(histogram->buckets, histogram->nr_buckets, floor, floor - 1) : 0;
	if (low == histogram->nr_buckets || histogram->buckets[low].floor != floor) {
		array_add(histogram->buckets, histogram->nr_buckets);
		memmove(histogram->buckets + low + 1, histogram->buckets + low,
			(histogram->nr_buckets - 1 - low) * sizeof(*histogram->buckets));
		histogram->buckets[low] = (struct histogram_bucket){ .floor = floor };
	}
	histogram->buckets[low].count += count;
	histogram->buckets[low].sum += sum;
}

u64 histogram_percentile(const struct histogram *histogram, unsigned int percent)
{
	u64 total = 0, seen = 0;

	for (size_t i = 0; i < histogram->nr_buckets; i++)
		total += histogram->buckets[i].count;
	for (size_t i = 0; i < histogram->nr_buckets; i++) {
		const struct histogram_bucket *bucket = &histogram->buckets[i];

		seen += bucket->count;
		if (seen * 100 >= total * percent)
			return bucket->sum / max_u64(bucket->count, 1);
	}
	return 0;
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->buckets);
}
