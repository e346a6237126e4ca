// SPDX-License-Identifier: GPL-2.0
/* Parses the text of /proc/<pid>/lbr_stack, which is not trusted. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "stack/kernel_record.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/hashmap.h"
#include "util/number.h"

struct text_parser {
	struct record *record;
	pid_t pid;
	bool has_status;
	u64 nr_entries;
	u64 nr_proven;
	struct hashmap gaps;	/* the entries that a gap follows */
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
static bool parse_location(const struct text_parser *parser, char *text, struct frame *frame)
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
		.pid = parser->pid,
		.map_start = frame->address - frame->offset,
	});
	return true;
}

/* The location is the last column. A newer kernel may add others before it. */
static char *last_column(char *columns)
{
	char *space = strrchr(columns, ' ');

	return space ? space + 1 : columns;
}

static bool parse_ip(struct text_parser *parser, char *value)
{
	struct frame ip = { .kind = FRAME_IP, .origin = ORIGIN_LBR };

	if (parser->record->calls.nr_frames || !parse_hex(strsep(&value, " "), &ip.address) ||
	    (value && !parse_location(parser, last_column(value), &ip)))
		return false;
	stack_add(&parser->record->calls, ip);
	return true;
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
		if (strcmp(word, "-") != 0)
			flags |= flag ?: UNKNOWN_RECORD_FLAG;
	}
	return flags;
}

static bool parse_key(struct text_parser *parser, const char *key, char *value)
{
	struct record *record = parser->record;
	unsigned int word;
	u64 index;

	if (!strcmp(key, "status")) {
		parser->has_status = true;
		record->status = parse_word(value, status_name, &word) ?
				 word : LBR_STACK_STATUS_UNSUPPORTED;
	} else if (!strcmp(key, "mode")) {
		record->mode = parse_word(value, mode_name, &word) ? word : LBR_STACK_MODE_OFF;
	} else if (!strcmp(key, "flags")) {
		record->calls.flags = parse_flags(value);
	} else if (!strcmp(key, "gap_after")) {
		if (!parse_number(value, UINT32_MAX, &index))
			return false;
		hashmap_insert(&parser->gaps, &index, sizeof(index))->value = parser;
	} else if (!strcmp(key, "proven")) {
		return parse_number(value, UINT32_MAX, &parser->nr_proven);
	} else if (!strcmp(key, "time_ns")) {
		return parse_number(value, UINT64_MAX, &record->time_ns);
	} else if (!strcmp(key, "branches")) {
		return parse_number(value, UINT64_MAX, &record->branches_seen);
	} else if (!strcmp(key, "sp")) {
		return parse_hex(value, &record->sp);
	} else if (!strcmp(key, "ip")) {
		return parse_ip(parser, value);
	}
	return true;
}

/* "N 0xFROM -> 0xTO KIND LOCATION" */
static bool parse_entry(struct text_parser *parser, char *line)
{
	struct frame from = { };
	struct record *record = parser->record;
	const char *columns[5];
	u64 index;

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		columns[i] = strsep(&line, " ");
	if (!line || !record->calls.nr_frames || !parse_number(columns[0], UINT32_MAX, &index) ||
	    index != parser->nr_entries++ || !parse_hex(columns[1], &from.address) ||
	    strcmp(columns[2], "->") != 0 || !parse_hex(columns[3], &from.target) ||
	    !parse_location(parser, last_column(line), &from))
		return false;

	record_add_entry(record, from, !strcmp(columns[4], "signal"),
			 hashmap_get(&parser->gaps, &index, sizeof(index)));
	return true;
}

static bool parse_line(struct text_parser *parser, char *line)
{
	char *colon = strstr(line, ":\t");

	if (line[0] == '#')
		return parse_entry(parser, line + 1);
	if (!colon)
		return false;
	*colon = '\0';
	return parse_key(parser, line, colon + 2);
}

size_t record_parse_text(const char *text, size_t size, pid_t pid, struct record *record)
{
	struct text_parser parser = { .record = record, .pid = pid };
	const char *end = text + size;
	size_t number = 1;

	for (; text < end; number++) {
		const char *newline = memchr(text, '\n', end - text);
		char *line;
		bool good;

		if (!newline || memchr(text, '\0', newline - text))
			break;
		line = xstrndup(text, newline - text);
		good = parse_line(&parser, line);
		free(line);
		if (!good)
			break;
		text = newline + 1;
	}
	hashmap_clear(&parser.gaps, NULL);
	/* Only a record that is ok says where the thread is. */
	if (record->status != LBR_STACK_STATUS_OK)
		record->calls.nr_frames = 0;
	record->calls.source = ORIGIN_LBR;
	record_set_proven(record, parser.nr_proven);
	return text == end && parser.has_status ? 0 : number;
}

/* The file locates only the start of each branch. Its target is in code that others start from. */
static void locate_branch_targets(struct record *record, pid_t pid)
{
	struct address_space space = { .pid = pid };

	space_map_frame(&space, record->calls.frames);
	for (size_t i = 0; i < record->nr_branches; i++)
		space_map_frame(&space, &record->branches[i].from);
	for (size_t i = 0; i < record->nr_branches; i++)
		space_resolve(&space, &record->branches[i].to);
	space_clear(&space);
}

int record_read(pid_t pid, pid_t tid, struct record *record)
{
	size_t size, bad_line;
	char *text = file_read(&size, "/proc/%d/task/%d/lbr_stack", pid, tid);

	if (!text)
		return -errno;
	bad_line = record_parse_text(text, size, pid, record);
	free(text);
	/* The file is empty if the task called exec after we opened it. */
	if (bad_line)
		return size ? -EBADMSG : -EAGAIN;
	if (record->nr_branches)
		locate_branch_targets(record, pid);
	return 0;
}
