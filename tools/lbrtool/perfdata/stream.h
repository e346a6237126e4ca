/* SPDX-License-Identifier: GPL-2.0 */
/* Buffered input, which lends out its bytes without copying. */
#ifndef LBRTOOL_PERFDATA_STREAM_H
#define LBRTOOL_PERFDATA_STREAM_H

#include <zstd.h>

#include "util/base.h"

struct stream {
	/* Returns how many bytes it put in @to; 0 if there are none for now, or on an error. */
	size_t (*refill)(struct stream *stream, void *to, size_t room);
	int fd;
	u8 *buffer;
	size_t capacity;
	size_t start, end;	/* of the unread bytes in the buffer */
	u64 position;		/* in the input, of the first unread byte */
	const char *error;
};

/* perf record -z writes one zstd stream, cut into pieces with no regard for its records. */
struct inflater {
	struct stream stream;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer input;
	u64 total_in, total_out;
};

void stream_init(struct stream *stream, int fd);
void stream_free(struct stream *stream);
/* All zeroes is a new inflater. @piece must stay valid until a peek returns NULL. */
void inflater_add(struct inflater *inflater, const void *piece, size_t size);
void inflater_free(struct inflater *inflater);
/* The next @size bytes, valid until the next peek; NULL if the input ends first. */
const void *stream_peek(struct stream *stream, size_t size);
/* False if the input cannot seek. */
bool stream_seek(struct stream *stream, u64 position);

/* At most what was peeked. */
static inline void stream_consume(struct stream *stream, size_t size)
{
	stream->start += size;
	stream->position += size;
}

static inline size_t stream_buffered(const struct stream *stream)
{
	return stream->end - stream->start;
}

#endif /* LBRTOOL_PERFDATA_STREAM_H */
