// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/proc.h"
#include "source/file/source.h"
#include "util/error.h"
#include "util/file.h"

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

/* perf record --threads writes a directory, whose header is in the file "data". */
static int open_file_or_header(const char *path)
{
	int fd = file_open(O_RDONLY, "%s/data", path);

	return fd >= 0 ? fd : open(path, O_RDONLY | O_CLOEXEC);
}

/* The records are in data.0, data.1 and so on. @path is the directory, or its header. */
static int add_parts(struct file_input *input, const char *path)
{
	struct stat status;
	const char *inside = !stat(path, &status) && S_ISDIR(status.st_mode) ? "/data" : "";
	int count = 0, fd;

	proc_raise_file_limit();
	while ((fd = file_open(O_RDONLY, "%s%s.%d", path, inside, count)) >= 0) {
		perfdata_add_part(input->perf, fd);
		count++;
	}
	if (errno != ENOENT)
		return pr_err("cannot open part %d of %s: %s", count, input->name, strerror(errno));
	if (count)
		return 0;
	pr_err("%s is only the header of what perf record --threads wrote; name the whole directory",
	       input->name);
	return -1;
}

int file_input_open(struct file_input *input, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	struct stream *stream = &input->stream;

	*input = (struct file_input){ .name = is_stdin ? "standard input" : path };
	stream_init(stream, -1);
	stream->fd = is_stdin ? dup(STDIN_FILENO) : open_file_or_header(path);
	if (stream->fd < 0)
		return pr_err("cannot open %s: %s", input->name, strerror(errno));
	if (!stream_peek(stream, FILE_HEAD_SIZE) && stream->error)
		return pr_err("cannot read %s: %s", input->name, stream->error);
	if (!stream_buffered(stream))
		return pr_err("%s is empty: nothing was recorded in it", input->name);
	if (!perfdata_has_magic(stream->buffer, stream_buffered(stream)))
		return 0;
	input->perf = perfdata_open(stream, input->name);
	if (!input->perf)
		return -1;
	return perfdata_summary(input->perf)->has_parts ? add_parts(input, path) : 0;
}

void file_input_close(struct file_input *input)
{
	perfdata_close(input->perf);
	stream_free(&input->stream);
	if (input->stream.fd >= 0)
		close(input->stream.fd);
}
