// SPDX-License-Identifier: GPL-2.0
/* The three encodings of a code object's table of lines. */
#include "stack/runtime/python/python.h"
#include "util/bytes.h"

#define NO_LINE_IN_3_10		(-128)

/* From 3.11 on, an entry begins with a byte of 1, a form in 4 bits, and a length in 3. */
#define ENTRY_START		0x80
#define FORM_NEAR		10	/* and 11 and 12: so many lines further, less 10 */
#define FORM_NO_COLUMNS		13
#define FORM_LONG		14
#define FORM_NO_LINE		15

/* Pairs of the distances to the next line's code, and to that line. */
static unsigned int line_in_3_9(const u8 *table, size_t size, u32 line, u64 offset)
{
	for (size_t i = 0; i + 1 < size && table[i] <= offset; i += 2) {
		offset -= table[i];
		line += (int8_t)table[i + 1];
	}
	return line;
}

/* Pairs of the length of some code, and its line's distance from the one before. */
static unsigned int line_in_3_10(const u8 *table, size_t size, u32 line, u64 offset)
{
	for (size_t i = 0; i + 1 < size; i += 2) {
		bool has_line = (int8_t)table[i + 1] != NO_LINE_IN_3_10;

		line += has_line ? (int8_t)table[i + 1] : 0;
		if (offset < table[i])
			return has_line ? line : 0;
		offset -= table[i];
	}
	return 0;
}

/* Groups of 6 bits, the lowest first. The number's own lowest bit is its sign. */
static u32 take_signed(struct bytes *bytes)
{
	u32 value = 0, byte = BIT(6);

	for (unsigned int shift = 0; shift < 32 && (byte & BIT(6)); shift += 6) {
		byte = bytes_number(bytes, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static unsigned int line_from_3_11(struct bytes table, u32 line, u64 offset)
{
	while (table.left) {
		u8 first = bytes_number(&table, 1), form = (first >> 3) & 15;
		u64 length = 2UL * ((first & 7) + 1);

		if (!(first & ENTRY_START))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += take_signed(&table);
		else if (form >= FORM_NEAR && form < FORM_NO_COLUMNS)
			line += form - FORM_NEAR;
		if (offset < length)
			return form == FORM_NO_LINE ? 0 : line;
		offset -= length;
	}
	return 0;
}

unsigned int python_line(unsigned int minor, const u8 *table, size_t size, u32 first_line,
			 u64 offset)
{
	if (minor == 9)
		return line_in_3_9(table, size, first_line, offset);
	if (minor == 10)
		return line_in_3_10(table, size, first_line, offset);
	return line_from_3_11(bytes_over(table, size), first_line, offset);
}
