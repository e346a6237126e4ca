// SPDX-License-Identifier: GPL-2.0
/* The text of /proc/<pid>/lbr_stack. Nothing here trusts its input. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "stack/proc_lbr.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/options.h"

struct parser {
	struct record *record;
	struct frame ip;
	bool has_status;
	bool has_ip;
	u64 nr_entries;
};

/* "0x1f", and nothing else. */
static bool parse_hex(const char *text, u64 *value)
{
	char *end;

	if (!text || text[0] != '0' || text[1] != 'x' || !isxdigit((u8)text[2]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, 16);
	return !errno && !*end;
}

static bool unescape_octal(char *path)
{
	char *out = path;

	for (const char *in = path; *in; out++) {
		if (*in != '\\') {
			*out = *in++;
			continue;
		}
		if (strspn(in + 1, "01234567") < 3 || in[1] > '3')
			return false;
		*out = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
		if (!*out)
			return false;
		in += 4;
	}
	*out = '\0';
	return true;
}

/* "PATH+0xOFFSET" or "-" */
static bool parse_location(const struct parser *parser, char *text, struct frame *frame)
{
	char *plus = strrchr(text, '+');

	if (!strcmp(text, "-"))
		return true;
	if (!plus || plus == text || !parse_hex(plus + 1, &frame->offset))
		return false;
	*plus = '\0';
	if (!unescape_octal(text))
		return false;
	frame->dso = dso_get(&(struct dso_id){
		.path = text,
		.pid = parser->record->pid,
		.map_start = frame->address - frame->offset,
	});
	return true;
}

/* New columns may come before the location, which is always the last. */
static char *last_column(char *columns)
{
	char *space = strrchr(columns, ' ');

	return space ? space + 1 : columns;
}

static bool parse_ip(struct parser *parser, char *value)
{
	parser->ip = (struct frame){ .kind = FRAME_IP, .origin = ORIGIN_LBR };
	parser->has_ip = true;
	return parse_hex(strsep(&value, " "), &parser->ip.address) &&
	       (!value || parse_location(parser, last_column(value), &parser->ip));
}

static bool parse_word(const char *word, const char *(*name_of)(unsigned int), unsigned int *value)
{
	for (*value = 0; name_of(*value); ++*value)
		if (!strcmp(word, name_of(*value)))
			return true;
	return false;
}

static u32 parse_flags(char *list)
{
	const char *word;
	u32 flags = 0;

	while ((word = strsep(&list, ","))) {
		u32 flag = 1;

		while (flag && !(flag_name(flag) && !strcmp(word, flag_name(flag))))
			flag <<= 1;
		/* A newer kernel's flag warns of something, and must not be lost. */
		if (strcmp(word, "-") != 0)
			flags |= flag ?: RECORD_FLAG_UNVERIFIED;
	}
	return flags;
}

static bool parse_key(struct parser *parser, const char *key, char *value)
{
	struct record *record = parser->record;
	unsigned int word;
	u64 number;

	if (!strcmp(key, "status")) {
		parser->has_status = true;
		record->status = parse_word(value, status_name, &word) ?
				 word : LBR_STACK_STATUS_UNSUPPORTED;
	} else if (!strcmp(key, "mode")) {
		record->mode = parse_word(value, mode_name, &word) ? word : LBR_STACK_MODE_OFF;
	} else if (!strcmp(key, "state")) {
		record->state = value[0];
	} else if (!strcmp(key, "flags")) {
		record->flags = parse_flags(value);
	} else if (!strcmp(key, "cpu")) {
		if (!parse_number(value, UINT32_MAX, &number))
			return false;
		record->cpu = number;
	} else if (!strcmp(key, "gap_after")) {
		if (!parse_number(value, UINT32_MAX, &number))
			return false;
		/* The ip is frame 0. */
		record->gap_after = number + 1;
	} else if (!strcmp(key, "time_ns")) {
		return parse_number(value, UINT64_MAX, &record->time_ns);
	} else if (!strcmp(key, "seq")) {
		return parse_number(value, UINT64_MAX, &record->seq);
	} else if (!strcmp(key, "branches")) {
		return parse_number(value, UINT64_MAX, &record->branches_seen);
	} else if (!strcmp(key, "sp")) {
		return parse_hex(value, &record->sp);
	} else if (!strcmp(key, "ip")) {
		return parse_ip(parser, value);
	}
	return true;
}

static void add_ip_frame(struct parser *parser)
{
	if (parser->has_ip && !parser->record->nr_frames)
		*record_add_frame(parser->record) = parser->ip;
}

/* "N 0xFROM -> 0xTO KIND LOCATION" */
static bool parse_entry(struct parser *parser, char *line)
{
	struct frame from = { .origin = ORIGIN_LBR };
	struct record *record = parser->record;
	const char *columns[5];
	u64 index;

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		columns[i] = strsep(&line, " ");
	if (!line || !parser->has_ip || !parse_number(columns[0], UINT32_MAX, &index) ||
	    index != parser->nr_entries++ || !parse_hex(columns[1], &from.address) ||
	    strcmp(columns[2], "->") != 0 || !parse_hex(columns[3], &from.target) ||
	    !parse_location(parser, last_column(line), &from))
		return false;

	add_ip_frame(parser);
	if (record->mode == LBR_STACK_MODE_CALL_STACK) {
		from.kind = strcmp(columns[4], "signal") ? FRAME_CALL : FRAME_SIGNAL;
		*record_add_frame(record) = from;
	} else {
		*record_add_branch(record) = (struct branch){
			.from = from,
			.to = { .address = from.target, .origin = ORIGIN_LBR },
		};
	}
	return true;
}

static bool parse_line(struct parser *parser, char *line)
{
	char *colon = strstr(line, ":\t");

	if (line[0] == '#')
		return parse_entry(parser, line + 1);
	if (!colon)
		return false;
	*colon = '\0';
	return parse_key(parser, line, colon + 2);
}

size_t proc_lbr_parse(const char *text, size_t size, struct record *record)
{
	struct parser parser = { .record = record };
	const char *end = text + size;
	size_t number = 1;

	for (; text < end; number++) {
		const char *newline = memchr(text, '\n', end - text);
		char *line;
		bool good;

		if (!newline || memchr(text, '\0', newline - text))
			return number;
		line = xstrndup(text, newline - text);
		good = parse_line(&parser, line);
		free(line);
		if (!good)
			return number;
		text = newline + 1;
	}
	if (!parser.has_status)
		return number;
	add_ip_frame(&parser);
	if (record->gap_after >= record->nr_frames)
		record->gap_after = record->nr_frames ? record->nr_frames - 1 : 0;
	if (record->status == LBR_STACK_STATUS_OK)
		record->source = ORIGIN_LBR;
	return 0;
}
