// SPDX-License-Identifier: GPL-2.0

#include "util/error.h"
#include "util/escape.h"

/* The length of the well-formed UTF-8 sequence at @text, or 0. */
static size_t decode_utf8(const u8 *text, u32 *code)
{
	static const u32 smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length;

	*code = text[0];
	if (text[0] < 0x80)
		return 1;
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;
	length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* C0 and C1 controls, Unicode's line separators, and its direction overrides. */
static bool is_control(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static bool is_special(u32 code, enum escape_style style)
{
	switch (code) {
	case ';':
		return style == ESCAPE_FOLDED;
	case '\\':
		return style == ESCAPE_JSON;
	case '\'':
		return style == ESCAPE_HTML;
	case '"':
	case '<':
	case '>':
	case '&':
		return style == ESCAPE_HTML || style == ESCAPE_JSON;
	default:
		return is_control(code);
	}
}

static void print_special(FILE *out, const u8 *text, size_t length, u32 code,
			  enum escape_style style)
{
	if (style == ESCAPE_JSON && (code == '"' || code == '\\'))
		fprintf(out, "\\%c", (int)code);
	else if (style == ESCAPE_JSON)
		fprintf(out, "\\u%04x", code);
	else if (style == ESCAPE_HTML && !is_control(code))
		fprintf(out, "&#%u;", code);
	else
		for (size_t i = 0; i < length; i++)
			fprintf(out, "\\x%02x", text[i]);
}

void escape_print(FILE *out, const char *text, enum escape_style style)
{
	const u8 *at = (const u8 *)text, *plain = at;

	while (*at) {
		u32 code;
		size_t length = decode_utf8(at, &code);

		if (length && !is_special(code, style)) {
			at += length;
			continue;
		}
		fwrite(plain, 1, at - plain, out);
		if (length)
			print_special(out, at, length, code, style);
		else
			fprintf(out, "%s\\x%02x", style == ESCAPE_JSON ? "\\" : "", *at);
		at += length ?: 1;
		plain = at;
	}
	fwrite(plain, 1, at - plain, out);
}

char *escape_dup(const char *text, enum escape_style style)
{
	char *escaped;
	size_t size;
	FILE *out = open_memstream(&escaped, &size);

	if (!out)
		die("out of memory");
	escape_print(out, text, style);
	if (fclose(out))
		die("out of memory");
	return escaped;
}
