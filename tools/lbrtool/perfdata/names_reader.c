// SPDX-License-Identifier: GPL-2.0
/* Reads the names at the end of a recording, ahead of the blocks that need them. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfdata/internal.h"
#include "perfdata/jit_history.h"
#include "perfdata/names_format.h"
#include "symbols/kept.h"
#include "util/alloc.h"
#include "util/error.h"

struct stored_names {
	struct names_entry entry;
	const char *first, *second;
};

static bool take_entry(struct bytes *records, struct stored_names *stored)
{
	struct perf_event_header header;
	struct bytes body;

	bytes_copy(records, &header, sizeof(header));
	body.left = header.size - sizeof(header);
	body.at = bytes_take(records, body.left);
	body.overrun = false;
	if (!body.at || header.type != PERFDATA_RECORD_EVENT_UPDATE)
		return false;
	bytes_copy(&body, &stored->entry, sizeof(stored->entry));
	stored->first = bytes_string(&body);
	stored->second = bytes_string(&body);
	return !body.overrun && stored->entry.update_kind == NAMES_UPDATE_KIND;
}

static struct dso *stored_file(const struct stored_names *stored)
{
	struct dso_id id = { .path = stored->first, .stamp = stored->entry.values[0] };

	id.build_id_size = build_id_parse(stored->second, id.build_id);
	return id.build_id_size || id.stamp ? dso_get(&id) : NULL;
}

static void keep_for_file(struct dso *dso, const struct stored_names *stored)
{
	const char *first = *stored->first ? stored->first : NULL;
	const char *second = *stored->second ? stored->second : NULL;
	const u64 *values = stored->entry.values;

	switch (stored->entry.type) {
	case NAMES_CODE_SEGMENT:
		dso_keep_code_segment(dso, values[0], values[1]);
		break;
	case NAMES_FUNCTION:
		dso_keep_function(dso, &(struct symbol){ first, values[0], values[1], values[2] },
				  second);
		break;
	case NAMES_OUTERMOST:
		dso_keep_outermost(dso, values[0]);
		break;
	case NAMES_LINE:
		dso_keep_line(dso, values[0], values[1],
			      &(struct source_line){ first, second, values[2] });
		break;
	default:
		break;
	}
}

static bool parse_names(struct bytes records, struct jit_history *jits)
{
	struct stored_names stored;
	const u64 *values = stored.entry.values;
	struct dso *dso = NULL;

	while (records.left) {
		if (!take_entry(&records, &stored))
			return false;
		if (stored.entry.type == NAMES_FILE)
			dso = stored_file(&stored);
		else if (stored.entry.type == NAMES_JIT_PROCESS)
			jit_history_add_process(jits, (pid_t)values[0], values[1], values[2],
						stored.first);
		else if (stored.entry.type == NAMES_JIT_FUNCTION)
			jit_history_add_function(jits, values[0], values[1], values[2],
						 stored.first);
		else if (dso)
			keep_for_file(dso, &stored);
	}
	return true;
}

/* Copies the rest of a pipe to a temporary file, at the same positions, and goes on from that. */
static int spool(struct perfdata *data)
{
	struct stream *stream = &data->stream;
	u64 position = stream->position;
	FILE *copy = tmpfile();
	bool copied = copy && !fseeko(copy, (off_t)position, SEEK_SET);
	const void *bytes;

	if (!copy) {
		pr_warn("/tmp cannot hold %s (%s), so the names at its end are not used",
			data->summary.name, strerror(errno));
		return 0;
	}
	while (copied && (bytes = stream_peek(stream, 1))) {
		copied = fwrite(bytes, stream_buffered(stream), 1, copy);
		stream_consume(stream, stream_buffered(stream));
	}
	copied = copied && !fflush(copy) && dup2(fileno(copy), stream->fd) >= 0 &&
		 stream_seek(stream, position);
	if (!copied)
		pr_err("cannot keep %s in a temporary file: %s; save it to a file, and name that",
		       data->summary.name, strerror(errno));
	fclose(copy);
	return copied ? 0 : -1;
}

/* The size of the names that end at byte @end. 0 if the recording is old, or was cut short. */
static u64 size_of_names(int fd, u64 end)
{
	u8 last[NAMES_END_SIZE];
	struct bytes record = bytes_over(last, sizeof(last));
	struct stored_names stored;

	if (end < sizeof(last) ||
	    pread(fd, last, sizeof(last), (off_t)(end - sizeof(last))) != sizeof(last) ||
	    !take_entry(&record, &stored) || stored.entry.type != NAMES_END)
		return 0;
	return min_u64(stored.entry.values[0], end - sizeof(last));
}

int perfdata_read_names(struct perfdata *data, struct jit_history *jits)
{
	int fd = data->stream.fd;
	struct stat file;
	u64 end, size;
	void *names;

	data->tasks.is_own_recording = true;
	if ((fstat(fd, &file) || !S_ISREG(file.st_mode)) && (spool(data) || fstat(fd, &file)))
		return -1;
	end = data->data_end ?: (u64)file.st_size;
	size = size_of_names(fd, end);
	if (!size)
		return 0;
	names = xmalloc(size);
	if (pread(fd, names, size, (off_t)(end - NAMES_END_SIZE - size)) != (ssize_t)size ||
	    !parse_names(bytes_over(names, size), jits))
		pr_warn("the names in %s are damaged, so some must come from the programs' files",
			data->summary.name);
	free(names);
	return 0;
}
