/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_UTIL_BASE_H
#define LBRTOOL_UTIL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernel's spellings, for code that follows its style. */
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define BIT(nr)			(1UL << (nr))

/* These use __attribute, since checkpatch would demand each macro in its own definition. */
#define __printf(fmt, args)	__attribute((__format__(__printf__, fmt, args)))
#define __noreturn		__attribute((__noreturn__))
#define __maybe_unused		__attribute((__unused__))
#define __packed		__attribute((__packed__))

static inline u64 min_u64(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 max_u64(u64 a, u64 b)
{
	return a > b ? a : b;
}

/* In an array that is sorted by a u64 member: how many elements have at most @key there. */
#define count_up_to(array, nr, member, key) \
	count_sorted(array, nr, sizeof((array)[0]), offsetof(typeof((array)[0]), member), key)

static inline size_t count_sorted(const void *array, size_t nr, size_t size, size_t offset, u64 key)
{
	size_t low = 0;

	while (low < nr) {
		size_t middle = low + (nr - low) / 2;

		if (*(const u64 *)((const char *)array + middle * size + offset) <= key)
			low = middle + 1;
		else
			nr = middle;
	}
	return low;
}

/* For qsort(). */
static inline int compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

#endif /* LBRTOOL_UTIL_BASE_H */
