// SPDX-License-Identifier: GPL-2.0
/* V8's strings, the names of its functions, and the lines of its scripts. */
#include <string.h>

#include "stack/runtime/node/node.h"

#define WORD			sizeof(u64)
#define NO_TYPE			UINT32_MAX
/* An object begins with its "map", which describes it. */
#define MAP_TYPE		12

/* The type of a string is below this, and is made of the bits that follow. */
#define FIRST_NOT_STRING	128
#define STRING_FORM		7
#define STRING_IS_NARROW	BIT(3)
#define STRING_IS_UNCACHED	BIT(4)
#define STRING_LENGTH		12
#define STRING_FIRST		16
#define STRING_SECOND		24
#define MAX_STRING_DEPTH	256
#define CHUNK			2048U

enum string_form { STRING_FLAT, STRING_JOINED, STRING_EXTERNAL, STRING_SLICE, STRING_ALIAS = 5 };

#define SHARED_NAME		16
#define SHARED_SCRIPT		32
#define DEBUG_INFO_SCRIPT	24
#define SCRIPT_SOURCE		8
#define SCRIPT_NAME		16
#define SCRIPT_FIRST_LINE	24
#define MAX_SOURCE_LENGTH	(64U << 20)

#define SCOPE_FLAGS		8
#define SCOPE_NR_LOCALS		24
#define SCOPE_LOCALS		32
/* From this many on, the locals' names are in one table of their own. */
#define SCOPE_MANY_LOCALS	75
#define SCOPE_HAS_CLASS		BIT(10)
#define SCOPE_HAS_NAME		(BIT(12) | BIT(13))
#define SCOPE_HAS_INFERRED_NAME	BIT(14)

struct node_lines {
	u64 *starts;		/* the position of each line; none if the source is unreadable */
	size_t count;
};

u32 node_type(struct node *node, u64 value)
{
	u16 type;
	u64 map;

	if (node_is_object(value) && remote_try(node->memory, value - 1, &map, sizeof(map)) &&
	    node_is_object(map) &&
	    remote_try(node->memory, map - 1 + MAP_TYPE, &type, sizeof(type)))
		return type;
	return NO_TYPE;
}

bool node_is(struct node *node, u64 value, enum node_field type)
{
	return node_type(node, value) == node->fields[type];
}

/* 0 for anything but a string. */
static u32 string_length(struct node *node, u64 value)
{
	return node_type(node, value) < FIRST_NOT_STRING ?
	       remote_u32(node->memory, value - 1 + STRING_LENGTH) : 0;
}

static void read_units(struct node *node, u64 data, u32 type, u32 from, u32 count, u16 *units)
{
	u8 bytes[CHUNK];

	if (!(type & STRING_IS_NARROW)) {
		remote_read(node->memory, data + from * sizeof(u16), units, count * sizeof(u16));
		return;
	}
	remote_read(node->memory, data + from, bytes, count);
	for (u32 i = 0; i < count; i++)
		units[i] = bytes[i];
}

/* Reads @count units of UTF-16, at most a CHUNK. */
static void read_string(struct node *node, u64 string, u32 from, u32 count, u16 *units, int depth)
{
	u32 type = node_type(node, string), split, head;
	u64 first, data;

	if (!count || !remote_expect(node->memory, depth < MAX_STRING_DEPTH &&
				     (u64)from + count <= string_length(node, string)))
		return;
	if ((type & STRING_FORM) == STRING_FLAT) {
		read_units(node, string - 1 + STRING_FIRST, type, from, count, units);
		return;
	}
	first = node_word(node, string, STRING_FIRST);
	switch (type & STRING_FORM) {
	case STRING_EXTERNAL:
		/* The first member is a C++ object, which has the address if the string has not. */
		data = type & STRING_IS_UNCACHED ? remote_u64(node->memory, first + WORD) :
						   node_word(node, string, STRING_SECOND);
		read_units(node, data, type, from, count, units);
		break;
	case STRING_JOINED:
		split = string_length(node, first);
		head = from < split ? min_u64(count, split - from) : 0;
		read_string(node, first, from, head, units, depth + 1);
		read_string(node, node_word(node, string, STRING_SECOND), from + head - split,
			    count - head, units + head, depth + 1);
		break;
	case STRING_SLICE:
		read_string(node, first, from + node_integer(node, string, STRING_SECOND), count,
			    units, depth + 1);
		break;
	default:
		remote_expect(node->memory, (type & STRING_FORM) == STRING_ALIAS);
		read_string(node, first, from, count, units, depth + 1);
	}
}

/* NULL for an empty string, and for anything else. The caller frees it. */
static char *string_text(struct node *node, u64 value)
{
	u32 length = min_u64(string_length(node, value), REMOTE_MAX_TEXT);
	u16 units[REMOTE_MAX_TEXT] = { };

	read_string(node, value, 0, length, units, 0);
	return length ? units_to_utf8(units, length, sizeof(*units)) : NULL;
}

/* A function without a name has one inferred from what it was assigned to. */
static char *function_name(struct node *node, u64 shared)
{
	u64 scope = node_word(node, shared, SHARED_NAME), at = SCOPE_LOCALS;
	char *name = NULL;
	u32 flags, locals;

	if (!node_is(node, scope, V8_SCOPE_INFO))
		return string_text(node, scope);
	flags = node_integer(node, scope, SCOPE_FLAGS);
	locals = node_integer(node, scope, SCOPE_NR_LOCALS);
	at += WORD * ((u64)locals + (locals < SCOPE_MANY_LOCALS ? locals : 1) +
		      !!(flags & SCOPE_HAS_CLASS));
	if (flags & SCOPE_HAS_NAME) {
		name = string_text(node, node_word(node, scope, at));
		at += 2 * WORD;
	}
	if (!name && flags & SCOPE_HAS_INFERRED_NAME)
		name = string_text(node, node_word(node, scope, at));
	return name;
}

void node_lines_free(void *value)
{
	struct node_lines *lines = value;

	free(lines->starts);
	free(lines);
}

static void scan_source(struct node *node, u64 source, struct node_lines *lines)
{
	u32 length = string_length(node, source);
	u16 units[CHUNK] = { }, before = 0;

	remote_expect(node->memory, length && length <= MAX_SOURCE_LENGTH);
	*array_add(lines->starts, lines->count) = 0;
	for (u32 at = 0; at < length && !node->memory->failed; at++) {
		u16 unit;

		if (at % CHUNK == 0)
			read_string(node, source, at, min_u64(length - at, CHUNK), units, 0);
		unit = units[at % CHUNK];
		if (unit == '\n' && before == '\r')
			lines->starts[lines->count - 1]++;
		else if (unit == '\n' || unit == '\r' || unit == 0x2028 || unit == 0x2029)
			*array_add(lines->starts, lines->count) = at + 1;
		before = unit;
	}
}

/* V8 counts a script's lines only when it needs them. A failure here costs only the line. */
static unsigned int find_line(struct node *node, u64 script, s32 position)
{
	struct node_lines *lines = hashmap_get(&node->lines, &script, sizeof(script));
	u64 allowance = node->memory->allowance;

	if (position < 0 || node->memory->failed)
		return 0;
	if (!lines) {
		lines = hashmap_get_or_new(&node->lines, &script, sizeof(script), sizeof(*lines));
		remote_begin(node->memory, RUNTIME_LIST_READS);
		node->memory->pages_ahead = REMOTE_MAX_PAGES_AHEAD;
		scan_source(node, node_word(node, script, SCRIPT_SOURCE), lines);
		node->memory->pages_ahead = 0;
		lines->count = node->memory->failed ? 0 : lines->count;
		/* The walk pays a little, so that it cannot scan without end. */
		remote_begin(node->memory, allowance - min_u64(allowance, (RUNTIME_LIST_READS -
					   node->memory->allowance) / 16));
	}
	if (!lines->count)
		return 0;
	return count_sorted(lines->starts, lines->count, sizeof(u64), 0, position) +
	       (u32)node_integer(node, script, SCRIPT_FIRST_LINE);
}

void node_add_frame(struct node *node, u64 shared, s32 position, struct stack *stack)
{
	char *function, *file = NULL;
	unsigned int line = 0;
	u64 script;

	if (!remote_expect(node->memory, node_is(node, shared, V8_SHARED_INFO)))
		return;
	function = function_name(node, shared);
	script = node_word(node, shared, SHARED_SCRIPT);
	if (node_is(node, script, V8_DEBUG_INFO))
		script = node_word(node, script, DEBUG_INFO_SCRIPT);
	if (node_is(node, script, V8_SCRIPT))
		file = string_text(node, node_word(node, script, SCRIPT_NAME));
	if (file)
		line = find_line(node, script, position);
	if (!node->memory->failed)
		stack_add(stack, runtime_frame("node", function ?: "<anonymous>", file, line));
	free(function);
	free(file);
}
