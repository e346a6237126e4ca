// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "perfdata/perfdata.h"
#include "perfdata/stream.h"
#include "util/alloc.h"
#include "util/error.h"

#define STREAM_BUFFER_SIZE (256UL << 10)

static size_t read_file(struct stream *stream, void *to, size_t room)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, to, room));

	if (got < 0)
		stream->error = strerror(errno);
	return got < 0 ? 0 : got;
}

void stream_init(struct stream *stream, int fd)
{
	*stream = (struct stream){ read_file, fd, xmalloc(STREAM_BUFFER_SIZE),
				   .capacity = STREAM_BUFFER_SIZE };
}

void stream_free(struct stream *stream)
{
	free(stream->buffer);
}

static bool stream_fill(struct stream *stream, size_t size)
{
	memmove(stream->buffer, stream->buffer + stream->start, stream_buffered(stream));
	stream->end -= stream->start;
	stream->start = 0;

	while (stream->end < size) {
		size_t got;

		/* Grow only as bytes arrive: a damaged file may claim any size. */
		if (stream->end == stream->capacity) {
			stream->capacity = min_u64(size, 2 * stream->capacity);
			stream->buffer = xreallocarray(stream->buffer, stream->capacity, 1);
		}
		got = stream->refill(stream, stream->buffer + stream->end,
				     stream->capacity - stream->end);
		if (!got)
			return false;
		stream->end += got;
	}
	return true;
}

const void *stream_peek(struct stream *stream, size_t size)
{
	if (stream_buffered(stream) < size && !stream_fill(stream, size))
		return NULL;
	return stream->buffer + stream->start;
}

bool stream_seek(struct stream *stream, u64 position)
{
	if (position > INT64_MAX || lseek(stream->fd, (off_t)position, SEEK_SET) < 0)
		return false;
	stream->start = 0;
	stream->end = 0;
	stream->position = position;
	return true;
}

static size_t inflate_more(struct stream *stream, void *to, size_t room)
{
	struct inflater *inflater = (struct inflater *)stream;
	ZSTD_outBuffer output = { to, room, 0 };
	size_t result;

	do {
		result = ZSTD_decompressStream(inflater->zstd, &output, &inflater->input);
	} while (!ZSTD_isError(result) && !output.pos &&
		 inflater->input.pos < inflater->input.size);
	inflater->total_out += output.pos;
	if (ZSTD_isError(result))
		stream->error = ZSTD_getErrorName(result);
	else if (inflater->total_out >
		 PERFDATA_INFLATE_ALLOWANCE + PERFDATA_INFLATE_RATIO * inflater->total_in)
		stream->error = "they grow past the limit of 64 MiB plus 4096 times their size";
	return stream->error ? 0 : output.pos;
}

void inflater_add(struct inflater *inflater, const void *piece, size_t size)
{
	if (!inflater->zstd) {
		inflater->zstd = ZSTD_createDStream();
		if (!inflater->zstd)
			die("out of memory");
		stream_init(&inflater->stream, -1);
		inflater->stream.refill = inflate_more;
	}
	inflater->input = (ZSTD_inBuffer) { .src = piece, .size = size };
	inflater->total_in += size;
}

void inflater_free(struct inflater *inflater)
{
	ZSTD_freeDStream(inflater->zstd);
	stream_free(&inflater->stream);
}
