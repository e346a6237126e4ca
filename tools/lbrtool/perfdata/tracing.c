// SPDX-License-Identifier: GPL-2.0
/*
 * The formats of tracepoints, which say where each field of the raw data is.
 * They come from a file, and libtraceevent leaks on a damaged one.
 */
#include "perfdata/internal.h"
#include "util/alloc.h"

#define TRACING_MAGIC		"\027\010\104tracing"
#define MAX_FORMAT_SIZE		(64U << 10)
#define MAX_NAME_LENGTH		128

/* What follows @prefix, or NULL if @text does not start with it. */
static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* A format begins with the lines "name: sched_switch" and "ID: 316". */
void perfdata_add_format(struct perfdata *data, const char *system, const char *text, size_t size)
{
	char *format = xstrndup(text, min_u64(size, MAX_FORMAT_SIZE));
	const char *name = after(format, "name: ");
	const char *id_text = after(strchrnul(format, '\n'), "\nID: ");
	u64 id = id_text ? strtoull(id_text, NULL, 10) : 0;

	if (!name || !id_text || hashmap_get(&data->formats, &id, sizeof(id))) {
		free(format);
		return;
	}
	hashmap_insert(&data->formats, &id, sizeof(id))->value = format;
	for (size_t i = 0; i < data->nr_events; i++) {
		struct perfdata_event *event = data->events[i];

		if (event->attr.type != PERF_TYPE_TRACEPOINT || event->attr.config != id)
			continue;
		free(event->name);
		event->name = xasprintf("%.*s:%.*s", MAX_NAME_LENGTH, system,
					(int)min_u64(strcspn(name, "\n"), MAX_NAME_LENGTH), name);
		event->format = format;
	}
}

static void parse_system(struct perfdata *data, struct bytes *body, const char *system)
{
	for (u32 left = bytes_u32(body); left && !body->overrun; left--) {
		u64 size = bytes_u64(body);
		const char *text = bytes_take(body, size);

		if (text)
			perfdata_add_format(data, system, text, size);
	}
}

int tracing_data_parse(struct perfdata *data, struct bytes body)
{
	const void *magic = bytes_take(&body, strlen(TRACING_MAGIC));

	if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return perfdata_damaged(data, "the tracepoint formats lack their signature");
	bytes_string(&body);			/* version */
	bytes_take(&body, 2 + sizeof(u32));	/* byte order, size of long, page size */
	for (int i = 0; i < 2; i++) {		/* header_page and header_event */
		bytes_string(&body);
		bytes_take(&body, bytes_u64(&body));
	}
	parse_system(data, &body, "ftrace");
	for (u32 left = bytes_u32(&body); left && !body.overrun; left--)
		parse_system(data, &body, bytes_string(&body));
	return body.overrun ? perfdata_damaged(data, "the tracepoint formats are cut short") : 0;
}

/* @line is such as "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;". */
static bool parse_field(const char *line, const char *name, struct perfdata_field *field)
{
	const char *declaration = after(line, "\tfield:"), *name_end, *offset, *size;
	size_t length = strlen(name);
	char *end;
	u32 value;

	if (!declaration)
		return false;
	name_end = declaration + strcspn(declaration, "[;\n");
	if ((size_t)(name_end - declaration) <= length || *(name_end - length - 1) != ' ' ||
	    !after(name_end - length, name))
		return false;
	offset = after(name_end + strcspn(name_end, ";\n"), ";\toffset:");
	if (!offset)
		return false;
	value = strtoul(offset, &end, 10);
	size = after(end, ";\tsize:");
	if (size)
		*field = (struct perfdata_field){ value, strtoul(size, NULL, 10) };
	return size;
}

bool perfdata_find_field(const struct perfdata_event *event, const char *name,
			 struct perfdata_field *field)
{
	*field = (struct perfdata_field){};
	for (const char *at = event->format; at && (at = strchr(at, '\n'));)
		if (parse_field(++at, name, field))
			return true;
	return false;
}

u64 perfdata_field_value(const struct perfdata_sample *sample, struct perfdata_field field)
{
	u64 value = 0;

	if (field.size && field.size <= sizeof(value) &&
	    (u64)field.offset + field.size <= sample->raw.size)
		memcpy(&value, sample->raw.data + field.offset, field.size);
	return value;
}
