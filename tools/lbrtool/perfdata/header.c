// SPDX-License-Identifier: GPL-2.0
/* The start of a perf.data file and, in file mode, the sections that it points to. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfdata/internal.h"
#include "util/alloc.h"
#include "util/error.h"

#define MAX_ATTR_SIZE		4096
#define HEADER_WITHOUT_FEATURES	offsetof(struct perfdata_file_header, features)
#define FEATURES_READ	(BIT(PERFDATA_FEATURE_TRACING_DATA) | BIT(PERFDATA_FEATURE_BUILD_ID) | \
			 BIT(PERFDATA_FEATURE_OSRELEASE) | BIT(PERFDATA_FEATURE_CPUID) | \
			 BIT(PERFDATA_FEATURE_EVENT_DESC) | BIT(PERFDATA_FEATURE_DIR_FORMAT) | \
			 BIT(PERFDATA_FEATURE_NR_CPUS) | BIT(PERFDATA_FEATURE_ARCH))

bool perfdata_has_magic(const void *head, size_t size)
{
	return size >= PERFDATA_MAGIC_SIZE &&
	       (!memcmp(head, PERFDATA_MAGIC, PERFDATA_MAGIC_SIZE) ||
		!memcmp(head, PERFDATA_MAGIC_SWAPPED, PERFDATA_MAGIC_SIZE) ||
		!memcmp(head, PERFDATA_MAGIC_V1, PERFDATA_MAGIC_SIZE));
}

static bool in_file(struct perfdata_section section, u64 file_size)
{
	return section.offset <= file_size && section.size <= file_size - section.offset;
}

static int ends_in_header(const struct perfdata *data, u64 size)
{
	return pr_err("%s ends at byte %lu, inside its header, and holds no records; copy it again",
		      data->summary.name, size);
}

/* The caller frees the result. */
static void *read_section(struct perfdata *data, struct perfdata_section section, u64 file_size)
{
	void *bytes;

	if (section.size > PERFDATA_MAX_SECTION_BYTES) {
		perfdata_damaged(data,
				 "a header section of %llu bytes is past the limit of %llu MiB",
				 section.size, PERFDATA_MAX_SECTION_BYTES >> 20);
		return NULL;
	}
	if (!in_file(section, file_size)) {
		ends_in_header(data, file_size);
		return NULL;
	}
	bytes = xmalloc(section.size + 1);
	if (pread(data->stream.fd, bytes, section.size, (off_t)section.offset) ==
	    (ssize_t)section.size)
		return bytes;
	pr_err("cannot read %s: %s", data->summary.name, strerror(errno));
	free(bytes);
	return NULL;
}

/* @budget limits the ids of all events together, so that a damaged file cannot fill memory. */
static int read_event(struct perfdata *data, const u8 *entry, size_t size, u64 file_size,
		      u64 *budget)
{
	struct perfdata_event *event;
	struct perfdata_section list;
	u64 *ids;

	event = perfdata_add_event(data, entry, size - sizeof(list));
	if (!event)
		return -1;
	memcpy(&list, entry + size - sizeof(list), sizeof(list));
	if (list.size > *budget)
		return perfdata_damaged(data, "its events have too many ids");
	*budget -= list.size;
	ids = read_section(data, list, file_size);
	if (!ids)
		return -1;
	for (size_t i = 0; i < list.size / sizeof(*ids); i++)
		perfdata_add_id(data, event, ids[i]);
	free(ids);
	return 0;
}

static int read_events(struct perfdata *data, const struct perfdata_file_header *header,
		       u64 file_size)
{
	u64 size = header->attr_size, budget = PERFDATA_MAX_SECTION_BYTES;
	int result = 0;
	u8 *entries;

	if (size < PERF_ATTR_SIZE_VER0 + sizeof(struct perfdata_section) || size > MAX_ATTR_SIZE)
		return perfdata_damaged(data, "its header gives an event %lu bytes", size);
	if (header->attrs.size < size)
		return perfdata_damaged(data, "its header lists no event");
	entries = read_section(data, header->attrs, file_size);
	if (!entries)
		return -1;
	for (u64 at = 0; !result && at + size <= header->attrs.size; at += size)
		result = read_event(data, entries + at, size, file_size, &budget);
	free(entries);
	return result;
}

/* A table of sections follows the records, one for each bit that is set. */
static int read_features(struct perfdata *data, u64 present, u64 file_size)
{
	u64 slot = data->data_end;

	for (; present; present &= present - 1, slot += sizeof(struct perfdata_section)) {
		unsigned int feature = __builtin_ctzll(present);
		struct perfdata_section section;
		void *body;
		int result;

		if (pread(data->stream.fd, &section, sizeof(section), (off_t)slot) !=
		    sizeof(section) || !in_file(section, file_size)) {
			data->features_cut = true;
			break;
		}
		if (!(BIT(feature) & FEATURES_READ))
			continue;
		body = read_section(data, section, file_size);
		if (!body)
			return -1;
		result = feature_parse(data, feature, bytes_over(body, section.size));
		free(body);
		if (result)
			return -1;
	}
	return 0;
}

static int read_file_header(struct perfdata *data, u64 size)
{
	struct perfdata_file_header header = {};
	const void *bytes;
	struct stat file;

	if (size != sizeof(header) && size != HEADER_WITHOUT_FEATURES)
		return perfdata_damaged(data, "its header claims to have %lu bytes", size);
	bytes = stream_peek(&data->stream, size);
	if (!bytes)
		return ends_in_header(data, stream_buffered(&data->stream));
	memcpy(&header, bytes, size);
	if (fstat(data->stream.fd, &file) || !S_ISREG(file.st_mode))
		return pr_err("%s is a pipe; name the file itself, or record with -o -",
			      data->summary.name);
	if (read_events(data, &header, file.st_size))
		return -1;
	if (header.data.offset > (u64)file.st_size)
		return ends_in_header(data, file.st_size);
	if (header.data.offset < size || !in_file(header.data, INT64_MAX))
		return perfdata_damaged(data, "its header does not point to the records");

	/* A perf that was killed leaves the size at zero, and writes no sections. */
	if (header.data.size) {
		data->data_end = header.data.offset + header.data.size;
		if (read_features(data, header.features[0], file.st_size))
			return -1;
	} else {
		data->features_cut = true;
	}
	if (!stream_seek(&data->stream, header.data.offset))
		return pr_err("cannot seek in %s: %s", data->summary.name, strerror(errno));
	return 0;
}

int header_read(struct perfdata *data)
{
	const char *start = stream_peek(&data->stream, PERFDATA_PIPE_HEADER_SIZE);
	u64 size;

	if (!start)
		return ends_in_header(data, stream_buffered(&data->stream));
	if (!memcmp(start, PERFDATA_MAGIC_SWAPPED, PERFDATA_MAGIC_SIZE))
		return pr_err("%s comes from a big-endian machine; read it with perf",
			      data->summary.name);
	if (memcmp(start, PERFDATA_MAGIC, PERFDATA_MAGIC_SIZE) != 0)
		return pr_err("%s is not in the perf.data format of Linux 3.4 and later",
			      data->summary.name);
	memcpy(&size, start + PERFDATA_MAGIC_SIZE, sizeof(size));
	if (size != PERFDATA_PIPE_HEADER_SIZE)
		return read_file_header(data, size);
	data->pipe_mode = true;
	stream_consume(&data->stream, size);
	return 0;
}
