/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bounds-checked reading of untrusted bytes. A read past the end gives zero or
 * NULL and sets overrun for good, so a parser needs to check only once.
 */
#ifndef LBRTOOL_UTIL_BYTES_H
#define LBRTOOL_UTIL_BYTES_H

#include <string.h>

#include "util/base.h"

struct bytes {
	const u8 *at;
	size_t left;
	bool overrun;
};

static inline struct bytes bytes_over(const void *data, size_t size)
{
	return (struct bytes){ .at = data, .left = size };
}

static inline const void *bytes_take(struct bytes *bytes, u64 size)
{
	const void *start = bytes->at;

	if (size > bytes->left) {
		bytes->overrun = true;
		bytes->left = 0;
		return NULL;
	}
	bytes->at += size;
	bytes->left -= size;
	return start;
}

static inline const void *bytes_take_array(struct bytes *bytes, u64 count, size_t size)
{
	u64 total;

	if (__builtin_mul_overflow(count, size, &total))
		total = UINT64_MAX;
	return bytes_take(bytes, total);
}

static inline void bytes_copy(struct bytes *bytes, void *to, size_t size)
{
	const void *from = bytes_take(bytes, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

/* A little-endian number of up to 8 bytes, at any alignment. */
static inline u64 load_number(const void *at, size_t size)
{
	u64 value = 0;

	memcpy(&value, at, size);
	return value;
}

static inline u64 bytes_number(struct bytes *bytes, size_t size)
{
	const void *at = bytes_take(bytes, size);

	return at ? load_number(at, size) : 0;
}

#define bytes_u32(bytes) bytes_number(bytes, sizeof(u32))
#define bytes_u64(bytes) bytes_number(bytes, sizeof(u64))

/* Gives "" where the terminator is missing. */
static inline const char *bytes_string(struct bytes *bytes)
{
	const char *text = bytes_take(bytes, strnlen((const char *)bytes->at, bytes->left) + 1);

	return text ? text : "";
}

#endif /* LBRTOOL_UTIL_BYTES_H */
