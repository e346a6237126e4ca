// SPDX-License-Identifier: GPL-2.0
#include "symbols/contents.h"
#include "symbols/go_table.h"
#include "symbols/internal.h"
#include "util/alloc.h"

#define WORD			sizeof(u64)
#define MAGIC_1_18		0xfffffff0
#define MAGIC_1_20		0xfffffff1
#define MAX_HEADER_SIZE		256
#define BUILD_INFO_HEADER	32
#define MAX_INLINING		256

/* Words of runtime.moduledata. The last is two further on from Go 1.20. */
#define MODULE_LOWEST_PC	20
#define MODULE_TEXT		22
#define MODULE_FUNCTION_DATA	38

/* Which of a function's tables of values, and of its data, describe inlining. */
#define VALUES_OF_INLINING	2
#define DATA_OF_INLINING	3
#define NO_DATA			UINT32_MAX

/* runtime.pcHeader. The last five count from its start. */
struct go_header {
	u32 magic;
	u8 padding[2], instruction_unit, word_size;
	u64 nr_functions, nr_files, text;
	u64 names, units, files, values, functions;
};

/* The start of runtime._func. */
struct go_record {
	u32 entry, name, arguments, defer_return, frame_sizes, files, lines, nr_values, unit;
};

static struct bytes from(struct bytes all, u64 offset)
{
	bytes_take(&all, offset);
	return all;
}

static u64 number_at(struct bytes all, u64 offset, size_t size)
{
	all = from(all, offset);
	return bytes_number(&all, size);
}

static const char *string_at(struct bytes bytes, u64 offset)
{
	bytes = from(bytes, offset);
	return bytes.left ? bytes_string(&bytes) : "";
}

static u32 take_varint(struct bytes *bytes)
{
	u32 value = 0, byte = 0x80;

	for (unsigned int shift = 0; shift < 32 && (byte & 0x80); shift += 7) {
		byte = bytes_number(bytes, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

bool dso_is_go(struct dso *dso)
{
	u64 vaddr;

	return dso_section(dso, ".noptrdata", &vaddr).left;
}

unsigned int dso_go_minor(struct dso *dso)
{
	static const char prefix[] = "go1.";
	u64 vaddr, minor = 0;
	struct bytes info = from(dso_section(dso, ".go.buildinfo", &vaddr), BUILD_INFO_HEADER);
	u32 length = take_varint(&info);
	const char *text = bytes_take(&info, length);
	char *version = xstrndup(text ?: "", length), *end = version;

	if (!strncmp(version, prefix, strlen(prefix)))
		minor = strtoul(version + strlen(prefix), &end, 10);
	/* A prerelease goes on with "rc" or "beta". */
	if (minor < GO_OLDEST_MINOR || minor > GO_NEWEST_MINOR || !strchr(". -", *end))
		minor = 0;
	free(version);
	return minor;
}

/* The module's description begins with the addresses of the header and of the names. */
static bool read_module(struct dso *dso, struct bytes module, struct go_table *table)
{
	u64 start = number_at(module, 0, WORD), names = number_at(module, WORD, WORD) - start;
	struct go_header header;
	struct bytes all, rest;

	if (names < sizeof(header) || names > MAX_HEADER_SIZE)
		return false;
	all = dso_bytes_at(dso, start);
	rest = all;
	bytes_copy(&rest, &header, sizeof(header));
	if ((header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) || header.names != names)
		return false;
	*table = (struct go_table){
		.has_start_lines = header.magic == MAGIC_1_20,
		.arch = dso->code.arch,
		.text = number_at(module, MODULE_TEXT * WORD, WORD),
		.nr_functions = header.nr_functions,
		.names = from(all, header.names),
		.units = from(all, header.units),
		.files = from(all, header.files),
		.values = from(all, header.values),
		.functions = from(all, header.functions),
	};
	if (dso_go_minor(dso)) {
		u64 word = MODULE_FUNCTION_DATA + 2 * table->has_start_lines;

		table->function_data = dso_bytes_at(dso, number_at(module, word * WORD, WORD));
	}
	return table->nr_functions < table->functions.left / WORD &&
	       table->text + number_at(table->functions, 0, sizeof(u32)) ==
	       number_at(module, MODULE_LOWEST_PC * WORD, WORD);
}

/* The table has no section of its own in some programs, so it is found through the module. */
static struct go_table *find_table(struct dso *dso)
{
	static const char * const sections[] = { ".go.module", ".noptrdata" };
	struct go_table table;
	u64 vaddr;

	if (!dso_open(dso) || !dso->code.arch || dso->code.arch->word_size != WORD)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		for (struct bytes at = dso_section(dso, sections[i], &vaddr); at.left;
		     bytes_take(&at, WORD))
			if (read_module(dso, at, &table))
				return xmemdup(&table, sizeof(table));
	return NULL;
}

struct go_table *dso_go_table(struct dso *dso)
{
	if (!dso->go_loaded)
		dso->go = find_table(dso);
	dso->go_loaded = true;
	return dso->go;
}

void go_table_free(struct go_table *table)
{
	if (table)
		hashmap_clear(&table->rows, free);
	free(table);
}

/* The index has the start of each function and the place of its record, and then the end. */
static u64 entry_of(const struct go_table *table, u64 index)
{
	return table->text + number_at(table->functions, index * WORD, sizeof(u32));
}

bool go_function_by_index(const struct go_table *table, u64 index, struct go_function *function)
{
	struct go_record record;
	struct bytes rest;
	u8 nr_data;

	if (!table || index >= table->nr_functions)
		return false;
	rest = from(table->functions,
		    number_at(table->functions, index * WORD + sizeof(u32), sizeof(u32)));
	bytes_copy(&rest, &record, sizeof(record));
	bytes_take(&rest, table->has_start_lines * sizeof(u32));
	*function = (struct go_function){
		.name = string_at(table->names, record.name),
		.entry = entry_of(table, index),
		.size = entry_of(table, index + 1) - entry_of(table, index),
		.flags = number_at(rest, 1, 1),
		.frame_sizes = record.frame_sizes,
		.files = record.files,
		.lines = record.lines,
		.unit = record.unit,
	};
	nr_data = number_at(rest, 3, 1);
	bytes_take(&rest, sizeof(u32));
	if (record.nr_values > VALUES_OF_INLINING)
		function->inlining = number_at(rest, VALUES_OF_INLINING * sizeof(u32), sizeof(u32));
	bytes_take_array(&rest, record.nr_values, sizeof(u32));
	function->inlined_calls = nr_data <= DATA_OF_INLINING ? NO_DATA :
				  number_at(rest, DATA_OF_INLINING * sizeof(u32), sizeof(u32));
	return !rest.overrun && *function->name && function->entry == table->text + record.entry &&
	       function->size <= UINT32_MAX;
}

bool go_function_at(const struct go_table *table, u64 vaddr, struct go_function *function)
{
	u64 low = 0, high = table ? table->nr_functions : 0;

	while (high - low > 1) {
		u64 middle = low + (high - low) / 2;

		if (entry_of(table, middle) <= vaddr)
			low = middle;
		else
			high = middle;
	}
	/* Go's linker lists the C functions that it has linked too, but without their frames. */
	return go_function_by_index(table, low, function) && function->frame_sizes &&
	       vaddr - function->entry < function->size;
}

bool go_function_named(const struct go_table *table, const char *name,
		       struct go_function *function)
{
	for (u64 i = 0; table && i < table->nr_functions; i++)
		if (go_function_by_index(table, i, function) && !strcmp(function->name, name))
			return true;
	return false;
}

/* A table of values has pairs: a change of the value, and how much code has the new one. */
static s32 value_at(const struct go_table *table, u32 values, u64 distance)
{
	struct bytes pairs = from(table->values, values);
	u32 value = UINT32_MAX;

	for (u64 covered = 0; values && pairs.left;) {
		u32 change = take_varint(&pairs), length = take_varint(&pairs);

		if (!length || (!change && covered))
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		covered += (u64)length * table->arch->instruction_alignment;
		if (distance < covered)
			return (s32)value;
	}
	return -1;
}

s32 go_frame_size(const struct go_table *table, const struct go_function *function, u64 vaddr)
{
	return value_at(table, function->frame_sizes, vaddr - function->entry);
}

/* Go prints the type arguments of a generic function as "[...]". */
static char *printed_name(const char *name)
{
	const char *open = strchr(name, '['), *close = strrchr(name, ']');

	if (!open || !close || close < open)
		return xstrdup(name);
	return xasprintf("%.*s[...%s", (int)(open - name), name, close);
}

static struct source_line line_at(const struct go_table *table, const struct go_function *function,
				  u64 distance, const char *name)
{
	s32 file = value_at(table, function->files, distance);
	s32 number = value_at(table, function->lines, distance);
	struct source_line line = { .function = printed_name(name) };
	u64 slot = ((u64)function->unit + file) * sizeof(u32);
	const char *path = string_at(table->files, number_at(table->units, slot, sizeof(u32)));

	if (file >= 0 && number >= 0 && *path) {
		line.file = path;
		line.line = number;
	}
	return line;
}

size_t go_source_lines(const struct go_table *table, u64 vaddr, struct source_line **lines)
{
	struct go_function function;
	size_t nr = 0, size, name_at;
	u64 distance;

	*lines = NULL;
	if (!go_function_at(table, vaddr, &function) || !table->function_data.left)
		return 0;
	/* In runtime.inlinedCall, the place of the call follows the name. */
	size = table->has_start_lines ? 16 : 20;
	name_at = table->has_start_lines ? 4 : 12;
	distance = vaddr - function.entry;
	while (function.inlined_calls != NO_DATA && nr < MAX_INLINING) {
		s32 index = value_at(table, function.inlining, distance);
		struct bytes call;

		if (index < 0)
			break;
		call = from(table->function_data, function.inlined_calls + index * size + name_at);
		*array_add(*lines, nr) = line_at(table, &function, distance,
						 string_at(table->names, bytes_u32(&call)));
		distance = bytes_u32(&call);
	}
	*array_add(*lines, nr) = line_at(table, &function, distance, function.name);
	return nr;
}
