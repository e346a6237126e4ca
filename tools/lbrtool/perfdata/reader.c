// SPDX-License-Identifier: GPL-2.0
/* Cuts the input into records, and sends each where it belongs. */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "arch/arch.h"
#include "perfdata/internal.h"
#include "symbols/elf_file.h"
#include "util/alloc.h"
#include "util/error.h"

#define MAX_RECORD_SIZE		(UINT16_MAX + 1)
#define RECORDS_IN_A_TURN	16

enum read_result {
	READ_FAILED = -1,
	READ_DONE,
	READ_AT_END,
};

int perfdata_damaged(const struct perfdata *data, const char *fmt, ...)
{
	char cause[160];
	va_list args;

	va_start(args, fmt);
	vsnprintf(cause, sizeof(cause), fmt, args);
	va_end(args);
	if (!data->stream.position)
		return pr_err("%s is damaged: %s", data->summary.name, cause);
	return pr_err("%s is damaged at or before byte %lu: %s", data->summary.name,
		      data->stream.position, cause);
}

static int parse_attr(struct perfdata *data, struct bytes body)
{
	struct perfdata_event *event;
	struct bytes start = body;
	const void *attr;
	u32 size;

	bytes_u32(&start);
	size = bytes_u32(&start);
	attr = bytes_take(&body, size);
	if (!attr || size < PERF_ATTR_SIZE_VER0)
		return perfdata_damaged(data, "an event's attributes claim %u bytes", size);
	event = perfdata_add_event(data, attr, size);
	while (event && body.left >= sizeof(u64))
		perfdata_add_id(data, event, bytes_u64(&body));
	return event ? 0 : -1;
}

static void parse_event_update(struct perfdata *data, struct bytes body)
{
	u64 kind = bytes_u64(&body);
	u64 id = bytes_u64(&body);

	if (kind == PERFDATA_UPDATE_NAME)
		event_set_name(event_by_id(data, id), bytes_string(&body));
}

int perfdata_feed(struct perfdata *data, const struct perf_event_header *record)
{
	struct bytes body = record_body(record);
	struct perfdata_sample id;
	u64 feature;

	switch (record->type) {
	case PERFDATA_RECORD_ATTR:
		return parse_attr(data, body);
	case PERFDATA_RECORD_BUILD_ID:
		return build_id_record_parse(data, record->misc, body);
	case PERFDATA_RECORD_EVENT_UPDATE:
		parse_event_update(data, body);
		return 0;
	case PERFDATA_RECORD_FEATURE:
		feature = bytes_u64(&body);
		return feature_parse(data, feature, body);
	case PERFDATA_RECORD_ROUND:
		return data->nr_parts ? 0 : perfdata_end_round(data);
	case PERFDATA_RECORD_THREAD_MAP:
		/* One thread with the id -1 stands for any. */
		data->summary.is_of_cpus = bytes_u64(&body) == 1 && (pid_t)bytes_u64(&body) == -1;
		return 0;
	default:
		break;
	}
	if (record->type >= PERFDATA_RECORD_FIRST)
		return data->handlers->tool_record ?
		       data->handlers->tool_record(data->context, record) : 0;
	if (record->type > PERFDATA_RECORD_CALLCHAIN_DEFERRED)
		return 0;
	if (!record_identify(data, record, &id) || !id.time || id.time == UINT64_MAX)
		return record_deliver(data, record);
	data->fed_time = id.time;
	return order_add(&data->order, record, id.time);
}

int perfdata_end_round(struct perfdata *data)
{
	return order_end_round(&data->order);
}

int perfdata_flush(struct perfdata *data, u64 time)
{
	return order_flush(&data->order, time);
}

/* The size of the record at @bytes; 0, with a message, if it is impossible. */
static size_t record_size(const struct perfdata *data, const void *bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	if (header.size >= sizeof(header))
		return header.size;
	perfdata_damaged(data, "a record claims to have %u bytes", header.size);
	return 0;
}

/* A compressed record may have any size, so the next record may be misaligned. */
static const struct perf_event_header *aligned(struct perfdata *data, const void *bytes,
					       size_t size)
{
	return (uintptr_t)bytes % sizeof(u64) ? memcpy(data->aligned, bytes, size) : bytes;
}

static int feed_compressed(struct perfdata *data, u32 type, struct bytes body)
{
	struct stream *inflated = &data->inflater.stream;
	const void *bytes;

	if (type == PERFDATA_RECORD_COMPRESSED2) {
		u64 size = bytes_u64(&body);

		body.left = min_u64(body.left, size);
	}
	inflater_add(&data->inflater, body.at, body.left);
	while ((bytes = stream_peek(inflated, sizeof(struct perf_event_header)))) {
		size_t size = record_size(data, bytes);

		if (!size)
			return -1;
		bytes = stream_peek(inflated, size);
		if (!bytes)
			break;
		stream_consume(inflated, size);
		if (perfdata_feed(data, aligned(data, bytes, size)))
			return -1;
	}
	if (inflated->error)
		return perfdata_damaged(data, "cannot decompress its records: %s", inflated->error);
	return 0;
}

/* Two kinds of record are followed by bytes that their size does not count. */
static enum read_result read_payload(struct perfdata *data, u32 type, struct bytes body)
{
	bool is_trace = type == PERFDATA_RECORD_AUXTRACE;
	u64 limit = is_trace ? PERFDATA_MAX_AUX_BYTES : PERFDATA_MAX_SECTION_BYTES;
	struct perfdata_auxtrace_body piece = {};
	const void *payload;
	int result = 0;

	if (is_trace)
		bytes_copy(&body, &piece, sizeof(piece));
	else
		piece.size = bytes_u32(&body);
	if (body.overrun || piece.size > limit)
		return perfdata_damaged(data,
					"a payload of %llu bytes is not within the limit of %lu MiB",
					piece.size, limit >> 20);
	payload = stream_peek(&data->stream, piece.size);
	if (!payload) {
		data->summary.truncated = true;
		return READ_AT_END;
	}
	stream_consume(&data->stream, piece.size);
	if (!is_trace)
		result = tracing_data_parse(data, bytes_over(payload, piece.size));
	else if (data->handlers->auxtrace)
		result = data->handlers->auxtrace(data->context, &piece, payload);
	return result ? READ_FAILED : READ_DONE;
}

static enum read_result read_record(struct perfdata *data)
{
	const struct perf_event_header *record;
	struct stream *stream = &data->stream;
	const void *bytes;
	size_t size = 0;

	if (data->data_end && stream->position >= data->data_end)
		return READ_AT_END;
	bytes = stream_peek(stream, sizeof(*record));
	if (bytes) {
		size = record_size(data, bytes);
		if (!size)
			return READ_FAILED;
		if (data->data_end && size > data->data_end - stream->position)
			return perfdata_damaged(data, "a record runs past the end of the records");
		bytes = stream_peek(stream, size);
	}
	if (!bytes) {
		data->summary.truncated |= data->data_end || stream_buffered(stream);
		return READ_AT_END;
	}
	stream_consume(stream, size);

	record = aligned(data, bytes, size);
	switch (record->type) {
	case PERFDATA_RECORD_AUXTRACE:
	case PERFDATA_RECORD_TRACING_DATA:
		return read_payload(data, record->type, record_body(record));
	case PERFDATA_RECORD_COMPRESSED:
	case PERFDATA_RECORD_COMPRESSED2:
		return feed_compressed(data, record->type,
				       bytes_over((const u8 *)bytes + sizeof(*record),
						  size - sizeof(*record)));
	default:
		return perfdata_feed(data, record) ? READ_FAILED : READ_DONE;
	}
}

static bool header_record_is_next(struct perfdata *data)
{
	const void *bytes = stream_peek(&data->stream, sizeof(struct perf_event_header));
	u32 type = 0;

	if (bytes)
		memcpy(&type, bytes, sizeof(type));
	return (type >= PERFDATA_RECORD_ATTR && type <= PERFDATA_RECORD_BUILD_ID) ||
	       type == PERFDATA_RECORD_EVENT_UPDATE || type == PERFDATA_RECORD_FEATURE;
}

/* In pipe mode the header comes as records. Reads those, so that the events are known. */
static int read_pipe_header(struct perfdata *data)
{
	enum read_result result = READ_DONE;

	while (result == READ_DONE && header_record_is_next(data))
		result = read_record(data);
	if (result == READ_FAILED)
		return -1;
	if (!data->nr_events)
		return pr_err("%s lists no event in its first %lu bytes: it is cut or damaged",
			      data->summary.name,
			      data->stream.position + stream_buffered(&data->stream));
	return 0;
}

static struct perfdata *perfdata_new(const char *name)
{
	static const struct perfdata_handlers none;
	struct perfdata *data = xcalloc(1, sizeof(*data));

	data->summary.name = xstrdup(name);
	data->summary.arch = arch_host();
	data->handlers = &none;
	data->aligned = xmalloc(MAX_RECORD_SIZE);
	data->recorded_symbols = (struct ksyms){ .fallback = find_running_symbol, .context = data };
	data->tasks.kernel = &data->recorded_symbols;
	data->order.deliver = record_deliver;
	data->order.context = data;
	data->order.max_bytes = PERFDATA_MAX_QUEUE_BYTES;
	return data;
}

struct perfdata *perfdata_open(struct stream *stream, const char *name)
{
	struct perfdata *data = perfdata_new(name);
	struct stat file;

	data->stream = *stream;
	stream->buffer = NULL;
	data->tasks.recorded_ns = !fstat(stream->fd, &file) && S_ISREG(file.st_mode) ?
				  timespec_ns(file.st_mtim) : UINT64_MAX;
	if (!header_read(data) && !(data->pipe_mode && read_pipe_header(data)))
		return data;
	perfdata_close(data);
	return NULL;
}

struct perfdata *perfdata_open_live(const struct perfdata_handlers *handlers, void *context)
{
	struct perfdata *data = perfdata_new("the kernel's ring buffer");

	data->handlers = handlers;
	data->context = context;
	data->tasks.of_running_kernel = true;
	data->tasks.is_live = true;
	return data;
}

void perfdata_add_part(struct perfdata *data, int fd)
{
	stream_init(&array_add(data->parts, data->nr_parts)->stream, fd);
}

static void swap_with_part(struct perfdata *data, struct perfdata_part *part)
{
	struct perfdata_part other = { data->stream, data->inflater, data->fed_time };

	data->stream = part->stream;
	data->inflater = part->inflater;
	data->fed_time = part->time;
	*part = other;
}

static struct perfdata_part *part_furthest_behind(struct perfdata *data)
{
	struct perfdata_part *found = NULL;

	for (struct perfdata_part *part = data->parts; part < data->parts + data->nr_parts; part++)
		if (part->time < (found ? found->time : UINT64_MAX))
			found = part;
	return found;
}

/* The parts have no rounds. Reading them in step lets the queue sort what it can hold. */
static enum read_result read_parts(struct perfdata *data)
{
	enum read_result result = READ_AT_END;
	struct perfdata_part *part;

	data->data_end = 0;
	while (result != READ_FAILED && (part = part_furthest_behind(data))) {
		swap_with_part(data, part);
		result = READ_DONE;
		for (int i = 0; i < RECORDS_IN_A_TURN && result == READ_DONE; i++)
			result = read_record(data);
		swap_with_part(data, part);
		data->stream.error = data->stream.error ?: part->stream.error;
		if (result != READ_DONE)
			part->time = UINT64_MAX;
	}
	return result;
}

int perfdata_read(struct perfdata *data, const struct perfdata_handlers *handlers, void *context)
{
	struct stream *stream = &data->stream;
	enum read_result result = data->summary.truncated ? READ_AT_END : READ_DONE;

	data->handlers = handlers;
	data->context = context;
	data->tasks.keep_exited = handlers->keep_exited_tasks;
	while (result == READ_DONE)
		result = read_record(data);
	if (result != READ_FAILED && data->nr_parts)
		result = read_parts(data);
	if (result == READ_FAILED || perfdata_flush(data, UINT64_MAX))
		return -1;
	if (stream->error)
		return pr_err("cannot read %s: %s", data->summary.name, stream->error);

	if (data->summary.truncated)
		pr_warn("%s is truncated: it ends at byte %lu; this is what it holds up to byte %lu",
			data->summary.name, stream->position + stream_buffered(stream),
			stream->position);
	else if (data->features_cut)
		pr_warn("%s is truncated: its records end at byte %lu, but the descriptions after them are missing",
			data->summary.name, stream->position);
	data->summary.truncated |= data->features_cut;
	return 0;
}

void perfdata_close(struct perfdata *data)
{
	if (!data)
		return;
	for (size_t i = 0; i < data->nr_parts; i++) {
		close(data->parts[i].stream.fd);
		stream_free(&data->parts[i].stream);
		inflater_free(&data->parts[i].inflater);
	}
	free(data->parts);
	order_free(&data->order);
	inflater_free(&data->inflater);
	tasks_free(&data->tasks);
	ksyms_free(&data->recorded_symbols);
	ksyms_free(&data->running_symbols);
	hashmap_clear(&data->formats, free);
	events_free(data);
	stream_free(&data->stream);
	free(data->summary.cpuid);
	free(data->kernel_anchor);
	free(data->aligned);
	free(data->summary.name);
	free(data);
}

const struct perfdata_summary *perfdata_summary(const struct perfdata *data)
{
	return &data->summary;
}
