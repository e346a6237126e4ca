/* SPDX-License-Identifier: GPL-2.0 */
/* The file of a recording. It gets its name only once the recording is sure to start. */
#ifndef LBRTOOL_PERFDATA_OUTPUT_H
#define LBRTOOL_PERFDATA_OUTPUT_H

#include "util/base.h"

#define DEFAULT_RECORDING "lbrtool.data"

struct output {
	const char *path;
	int fd;
	bool is_stream;		/* a pipe or a device: it cannot seek */
	char *draft;		/* its name until it is published */
};

/* These return 0, or -1 after a message. */
int output_create(struct output *output, const char *path);
/* A file that has the name is kept, as PATH.old, or PATH.old.2 and so on. */
int output_publish(struct output *output);
/* Removes it, if it was never published. */
void output_close(struct output *output);

#endif /* LBRTOOL_PERFDATA_OUTPUT_H */
