/* SPDX-License-Identifier: GPL-2.0 */
/* A file source reads one kind of file, which it knows by its content. */
#ifndef LBRTOOL_SOURCE_FILE_SOURCE_H
#define LBRTOOL_SOURCE_FILE_SOURCE_H

#include "model/block.h"
#include "model/snapshot.h"
#include "perfdata/perfdata.h"
#include "perfdata/stream.h"

struct file_input {
	const char *name;
	struct stream stream;	/* of a file or a pipe, with its first bytes in the buffer */
	struct perfdata *perf;	/* open, with its events known, if it is perf.data */
};

/* Where a source puts what it reads: one member for each enum content. */
struct file_output {
	struct block_sink *blocks;
	struct snapshot *history;	/* empty at first */
	void (*branches)(void *context, const struct perf_branch_entry *entries, size_t nr);
	void *context;
};

struct file_source {
	enum content content;
	bool (*recognizes)(const struct file_input *input);
	/* Returns 0, or -1 after a message of one line. */
	int (*load)(struct file_input *input, const struct file_output *output);
};

/* In order of preference. Ends with NULL. */
extern const struct file_source * const file_sources[];
extern const struct file_source blocked_time_source, branch_stacks_source, core_dump_source,
				aux_trace_source, branch_samples_source;

/* "-" is standard input. Returns 0, or -1 after a message; close the input either way. */
int file_input_open(struct file_input *input, const char *path);
void file_input_close(struct file_input *input);

#endif /* LBRTOOL_SOURCE_FILE_SOURCE_H */
