// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "perfdata/writer.h"
#include "util/alloc.h"

#define FLUSH_SIZE	(256UL << 10)
#define TEXT_ALIGN	64

struct writer_event {
	struct perf_event_attr attr;
	u64 id;
	char *name;
};

struct writer_feature {
	enum perfdata_feature feature;
	void *body;
	size_t size;
};

struct perfdata_writer {
	int fd;
	ssize_t (*send)(void *context, const void *bytes, size_t size);
	void *send_context;
	bool pipe_mode;
	bool started;
	int error;
	struct perfdata_file_header header;
	struct writer_event *events;
	size_t nr_events;
	struct writer_feature *features;
	size_t nr_features;

	u8 *buffer;
	size_t used, capacity;
	size_t record_start;
	u64 written;
};

struct perfdata_writer *writer_new(int fd, bool pipe_mode)
{
	struct perfdata_writer *writer = xcalloc(1, sizeof(*writer));

	writer->fd = fd;
	writer->pipe_mode = pipe_mode;
	memcpy(writer->header.magic, PERFDATA_MAGIC, PERFDATA_MAGIC_SIZE);
	writer->header.size = pipe_mode ? PERFDATA_PIPE_HEADER_SIZE : sizeof(writer->header);
	return writer;
}

void writer_send_through(struct perfdata_writer *writer,
			 ssize_t (*send)(void *context, const void *bytes, size_t size),
			 void *context)
{
	writer->send = send;
	writer->send_context = context;
}

void writer_add_event(struct perfdata_writer *writer, const struct perf_event_attr *attr, u64 id,
		      const char *name)
{
	struct writer_event *event = array_add(writer->events, writer->nr_events);

	*event = (struct writer_event){ *attr, id, xstrdup(name) };
	/* perf refuses attributes that are larger than its own. This size is that of Linux 5.5. */
	event->attr.size = PERF_ATTR_SIZE_VER6;
}

void writer_add_feature(struct perfdata_writer *writer, enum perfdata_feature feature,
			const void *body, size_t size)
{
	*array_add(writer->features, writer->nr_features) =
		(struct writer_feature){ feature, xmemdup(body, size), size };
}

void writer_add_text_feature(struct perfdata_writer *writer, enum perfdata_feature feature,
			     const char *text)
{
	u32 padded = (strlen(text) / TEXT_ALIGN + 1) * TEXT_ALIGN;
	char *body = xcalloc(1, sizeof(padded) + padded);

	memcpy(mempcpy(body, &padded, sizeof(padded)), text, strlen(text) + 1);
	writer_add_feature(writer, feature, body, sizeof(padded) + padded);
	free(body);
}

void writer_put(struct perfdata_writer *writer, const void *bytes, size_t size)
{
	if (size > writer->capacity - writer->used) {
		writer->capacity = writer->used + size + 2 * FLUSH_SIZE;
		writer->buffer = xreallocarray(writer->buffer, writer->capacity, 1);
	}
	if (size)
		memcpy(writer->buffer + writer->used, bytes, size);
	writer->used += size;
}

void writer_put_u64(struct perfdata_writer *writer, u64 value)
{
	writer_put(writer, &value, sizeof(value));
}

void writer_put_pair(struct perfdata_writer *writer, u32 first, u32 second)
{
	writer_put_u64(writer, first | (u64)second << 32);
}

static void put_padded(struct perfdata_writer *writer, const void *bytes, size_t size)
{
	static const u64 zero;

	writer_put(writer, bytes, size);
	writer_put(writer, &zero, -size % sizeof(zero));
}

void writer_put_string(struct perfdata_writer *writer, const char *text)
{
	put_padded(writer, text, strlen(text) + 1);
}

static void open_record(struct perfdata_writer *writer, u32 type, u16 misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };

	writer->record_start = writer->used;
	writer_put(writer, &header, sizeof(header));
}

size_t writer_begin_sized(struct perfdata_writer *writer)
{
	writer_put(writer, &(u32){ 0 }, sizeof(u32));
	return writer->used;
}

void writer_end_sized(struct perfdata_writer *writer, size_t start)
{
	u32 size = writer->used - start;

	memcpy(writer->buffer + start - sizeof(size), &size, sizeof(size));
}

void writer_end(struct perfdata_writer *writer)
{
	u8 *record = writer->buffer + writer->record_start;
	u16 size = writer->used - writer->record_start;

	memcpy(record + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void put_pipe_header(struct perfdata_writer *writer)
{
	for (size_t i = 0; i < writer->nr_events; i++) {
		open_record(writer, PERFDATA_RECORD_ATTR, 0);
		writer_put(writer, &writer->events[i].attr, PERF_ATTR_SIZE_VER6);
		writer_put_u64(writer, writer->events[i].id);
		writer_end(writer);
	}
	for (size_t i = 0; i < writer->nr_features; i++) {
		const struct writer_feature *feature = &writer->features[i];

		if (feature->feature == PERFDATA_FEATURE_TRACING_DATA) {
			open_record(writer, PERFDATA_RECORD_TRACING_DATA, 0);
			writer_put_pair(writer, feature->size + -feature->size % sizeof(u64), 0);
			writer_end(writer);
			put_padded(writer, feature->body, feature->size);
			continue;
		}
		open_record(writer, PERFDATA_RECORD_FEATURE, 0);
		writer_put_u64(writer, feature->feature);
		put_padded(writer, feature->body, feature->size);
		writer_end(writer);
	}
}

static void put_file_events(struct perfdata_writer *writer)
{
	struct perfdata_file_header *header = &writer->header;

	for (size_t i = 0; i < writer->nr_events; i++)
		writer_put_u64(writer, writer->events[i].id);
	header->attr_size = PERF_ATTR_SIZE_VER6 + sizeof(struct perfdata_section);
	header->attrs.offset = writer->used;
	header->attrs.size = writer->nr_events * header->attr_size;
	for (size_t i = 0; i < writer->nr_events; i++) {
		writer_put(writer, &writer->events[i].attr, PERF_ATTR_SIZE_VER6);
		writer_put_u64(writer, sizeof(*header) + i * sizeof(u64));
		writer_put_u64(writer, sizeof(u64));
	}
	header->data.offset = writer->used;
}

/* Event names are written as records, because a killed program never writes its features. */
static void start(struct perfdata_writer *writer)
{
	writer->started = true;
	writer_put(writer, &writer->header, writer->header.size);
	if (writer->pipe_mode)
		put_pipe_header(writer);
	else
		put_file_events(writer);
	for (size_t i = 0; i < writer->nr_events; i++) {
		open_record(writer, PERFDATA_RECORD_EVENT_UPDATE, 0);
		writer_put_u64(writer, PERFDATA_UPDATE_NAME);
		writer_put_u64(writer, writer->events[i].id);
		writer_put_string(writer, writer->events[i].name);
		writer_end(writer);
	}
}

/* Returns how much of it was written. */
static size_t write_buffer(struct perfdata_writer *writer)
{
	size_t done = 0;

	while (done < writer->used && !writer->error) {
		const u8 *rest = writer->buffer + done;
		size_t size = writer->used - done;
		ssize_t wrote = writer->send ? writer->send(writer->send_context, rest, size) :
					       write(writer->fd, rest, size);

		if (wrote >= 0)
			done += wrote;
		else if (errno != EINTR)
			writer->error = errno;
	}
	return done;
}

/* The size of the records that lie wholly within the first @size bytes of the buffer. */
static size_t whole_records(const struct perfdata_writer *writer, size_t size)
{
	struct perf_event_header header;
	size_t at;

	for (at = 0; size - at >= sizeof(header); at += header.size) {
		memcpy(&header, writer->buffer + at, sizeof(header));
		if (!header.size || header.size > size - at)
			break;
	}
	return at;
}

/* Writes the buffer first and the header second, so that the header never claims too much. */
static int commit(struct perfdata_writer *writer, bool records)
{
	struct perfdata_file_header *header = &writer->header;
	size_t done = write_buffer(writer);

	/* Keep only whole records. The first write has the header, so keep all of it or none. */
	if (done < writer->used)
		done = records && writer->written ? whole_records(writer, done) : 0;
	writer->written += done;
	writer->used = 0;
	if (writer->pipe_mode)
		return writer->error;
	if (writer->error && ftruncate(writer->fd, (off_t)writer->written))
		return errno;
	if (records && done)
		header->data.size = writer->written - header->data.offset;
	if (done && pwrite(writer->fd, header, sizeof(*header), 0) < 0)
		writer->error = writer->error ?: errno;
	return writer->error;
}

int writer_flush(struct perfdata_writer *writer)
{
	if (!writer->started)
		start(writer);
	return commit(writer, true);
}

static void make_room(struct perfdata_writer *writer)
{
	if (!writer->started || writer->used >= FLUSH_SIZE)
		writer_flush(writer);
}

void writer_begin(struct perfdata_writer *writer, u32 type, u16 misc)
{
	make_room(writer);
	open_record(writer, type, misc);
}

void writer_copy(struct perfdata_writer *writer, const void *bytes, size_t size)
{
	make_room(writer);
	writer_put(writer, bytes, size);
}

void writer_end_round(struct perfdata_writer *writer)
{
	writer_begin(writer, PERFDATA_RECORD_ROUND, 0);
	writer_end(writer);
}

static void put_file_features(struct perfdata_writer *writer)
{
	u64 offset = writer->written + writer->nr_features * sizeof(struct perfdata_section);

	for (size_t i = 0; i < writer->nr_features; i++) {
		writer->header.features[0] |= BIT(writer->features[i].feature);
		writer_put_u64(writer, offset);
		writer_put_u64(writer, writer->features[i].size);
		offset += writer->features[i].size;
	}
	for (size_t i = 0; i < writer->nr_features; i++)
		writer_put(writer, writer->features[i].body, writer->features[i].size);
}

int writer_close(struct perfdata_writer *writer)
{
	int error = writer_flush(writer);

	if (!error && !writer->pipe_mode) {
		put_file_features(writer);
		error = commit(writer, false);
	}
	for (size_t i = 0; i < writer->nr_events; i++)
		free(writer->events[i].name);
	for (size_t i = 0; i < writer->nr_features; i++)
		free(writer->features[i].body);
	free(writer->events);
	free(writer->features);
	free(writer->buffer);
	free(writer);
	return error;
}

u64 writer_size(const struct perfdata_writer *writer)
{
	return writer->written + writer->used;
}
