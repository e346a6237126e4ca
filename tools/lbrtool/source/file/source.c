// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "source/file/source.h"
#include "util/error.h"

/* Enough to tell the kinds of file apart. */
#define FILE_HEAD_SIZE 64

const struct file_source * const file_sources[] = {
	&blocked_time_source,
	&branch_stacks_source,
	&core_dump_source,
	&aux_trace_source,
	&branch_samples_source,
	NULL
};

int file_input_open(struct file_input *input, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	struct stream *stream = &input->stream;

	*input = (struct file_input){ .name = is_stdin ? "standard input" : path };
	stream_init(stream, -1);
	stream->fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (stream->fd < 0)
		return pr_err("cannot open %s: %s", input->name, strerror(errno));
	if (!stream_peek(stream, FILE_HEAD_SIZE) && stream->error)
		return pr_err("cannot read %s: %s", input->name, stream->error);
	if (!stream_buffered(stream))
		return pr_err("%s is empty: nothing was recorded in it", input->name);
	if (!perfdata_has_magic(stream->buffer, stream_buffered(stream)))
		return 0;
	input->perf = perfdata_open(stream, input->name);
	return input->perf ? 0 : -1;
}

void file_input_close(struct file_input *input)
{
	perfdata_close(input->perf);
	stream_free(&input->stream);
	if (input->stream.fd >= 0)
		close(input->stream.fd);
}
