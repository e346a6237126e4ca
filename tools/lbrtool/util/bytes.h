/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Bounds-checked reading of untrusted bytes. A read past the end gives zero or
 * NULL and sets overrun for good, so a parser needs to check only once.
 */
#ifndef LBRTOOL_UTIL_BYTES_H
#define LBRTOOL_UTIL_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <linux/perf_event.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .at = data, .left = size };
}

static inline struct cursor cursor_over_body(const struct perf_event_header *record)
{
	return cursor_over(record + 1, record->size - sizeof(*record));
}

static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	const void *start = cursor->at;

	if (size > cursor->left) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return start;
}

static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
	uint64_t total;

	if (__builtin_mul_overflow(count, size, &total))
		total = UINT64_MAX;
	return cursor_take(cursor, total);
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = cursor_take(cursor, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

/* Gives "" where the terminator is missing. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const char *text = cursor_take(cursor, strnlen((const char *)cursor->at, cursor->left) + 1);

	return text ? text : "";
}

#endif /* LBRTOOL_UTIL_BYTES_H */
