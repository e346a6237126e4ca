// SPDX-License-Identifier: GPL-2.0
#include "perfdata/names_writer.h"

/* perf refuses an update of an event that the file lacks. A recording has this one. */
#define FIRST_EVENT_ID 1

static size_t put_text(struct perfdata_writer *writer, const char *text)
{
	size_t length = text ? strnlen(text, NAMES_MAX_TEXT) : 0;

	writer_put(writer, text, length);
	writer_put(writer, "", 1);
	return length + 1;
}

void names_put(struct perfdata_writer *writer, enum names_type type, const u64 values[3],
	       const char *first, const char *second)
{
	struct names_entry entry = {
		NAMES_UPDATE_KIND, FIRST_EVENT_ID, type, { values[0], values[1], values[2] },
	};
	const u64 padding = 0;
	size_t size;

	writer_begin(writer, PERFDATA_RECORD_EVENT_UPDATE, 0);
	writer_put(writer, &entry, sizeof(entry));
	size = put_text(writer, first);
	size += put_text(writer, second);
	writer_put(writer, &padding, -size % sizeof(padding));
	writer_end(writer);
}
