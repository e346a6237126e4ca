/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one way in which a command writes to a path that the user gave.
 *
 * A path leads, through any symbolic links, to a stream or to a file. A stream is a pipe,
 * a device, or an open descriptor such as /dev/stdout, and is written as it stands. A file
 * is written as a draft, and nothing that exists changes until the draft is published.
 */
#ifndef LBRTOOL_CMD_OUTPUT_H
#define LBRTOOL_CMD_OUTPUT_H

#include <sys/stat.h>

#include "util/base.h"

enum output_kind {
	OUTPUT_REPORT,		/* replaces a file's content, but never a recording's */
	OUTPUT_RECORDING,	/* is private, and keeps an older file as PATH.old */
};

struct output {
	const char *name;	/* for messages */
	enum output_kind kind;
	int fd;
	bool is_stream;
	bool exists;
	struct stat old;	/* what was there, if it exists */
	char *target;		/* the path, with its links followed */
	char *draft;		/* the draft's name, if it has one, until it is published */
};

/*
 * These return 0, or -1 after a message. "-" is standard output. A FIFO is given
 * @patience_ns to get a reader, or for ever if that is 0.
 */
int output_open(struct output *output, const char *path, enum output_kind kind, u64 patience_ns);
/* Publish a report once it is whole, and a recording once it is sure to start. */
int output_publish(struct output *output);
/* Removes a draft that was never published. So does an exit, or a fatal signal. */
void output_close(struct output *output);

/* Whether the output is the same file as @other. */
bool output_is(const struct output *output, const struct stat *other);

#endif /* LBRTOOL_CMD_OUTPUT_H */
