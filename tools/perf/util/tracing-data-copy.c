// SPDX-License-Identifier: GPL-2.0
/*
 * Carry the tracepoint formats from perf inject's input to its output. A pipe
 * holds them after a record and a file in a feature section, and either may be
 * turned into the other.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "data.h"
#include "debug.h"
#include "event.h"
#include "header.h"
#include "session.h"
#include "tracing-data-copy.h"

void tracing_data_copy__exit(struct tracing_data_copy *copy)
{
	free(copy->record);
	memset(copy, 0, sizeof(*copy));
}

static int tracing_data_copy__alloc(struct tracing_data_copy *copy, u64 size)
{
	struct perf_record_header_tracing_data *record;

	if (size > INT32_MAX - sizeof(u64)) {
		pr_err("The tracing data is too large: the input is damaged.\n");
		return -E2BIG;
	}

	tracing_data_copy__exit(copy);
	size = PERF_ALIGN(size, sizeof(u64));
	record = zalloc(sizeof(*record) + size);
	if (!record)
		return -ENOMEM;

	record->header.type = PERF_RECORD_HEADER_TRACING_DATA;
	record->header.size = sizeof(*record);
	record->size = size;
	copy->record = record;
	copy->record_size = sizeof(*record) + size;
	copy->data = record + 1;
	copy->size = size;
	return 0;
}

static int check_read(ssize_t got, size_t wanted)
{
	if (got == (ssize_t)wanted)
		return 0;
	pr_err("The input ends within its tracing data.\n");
	return -EINVAL;
}

#ifdef HAVE_LIBTRACEEVENT
/* The parser reads from the session's descriptor, so lend it one. */
static int tracing_data_copy__parse(struct tracing_data_copy *copy, struct perf_session *session)
{
	struct perf_data *input = session->data;
	struct perf_data lent = { .is_pipe = true };
	FILE *file = tmpfile();
	int err;

	if (!file || fwrite(copy->data, 1, copy->size, file) != copy->size || fflush(file) ||
	    lseek(fileno(file), 0, SEEK_SET)) {
		err = -errno;
		pr_err("Cannot keep the tracing data in a temporary file: %m\n");
	} else {
		lent.file.fd = fileno(file);
		session->data = &lent;
		session->trace_event_repipe = false;
		err = perf_event__process_tracing_data(session->tool, session, copy->record);
		err = err < 0 ? -EINVAL : 0;
		session->data = input;
	}

	if (file)
		fclose(file);
	return err;
}
#else
static int tracing_data_copy__parse(struct tracing_data_copy *copy __maybe_unused,
				    struct perf_session *session __maybe_unused)
{
	return 0;
}
#endif

/* Reads what follows @event, and gives the session's events their formats. */
int tracing_data_copy__from_pipe(struct tracing_data_copy *copy, struct perf_session *session,
				 union perf_event *event)
{
	size_t size = event->tracing_data.size;

	/* Through perf_data__read(): stdio may have read ahead of the descriptor. */
	return tracing_data_copy__alloc(copy, size) ?:
	       check_read(perf_data__read(session->data, copy->data, size), size) ?:
	       tracing_data_copy__parse(copy, session);
}

int tracing_data_copy__from_file(struct tracing_data_copy *copy, struct perf_session *session,
				 const struct perf_file_section *section)
{
	int fd = perf_data__fd(session->data);

	return tracing_data_copy__alloc(copy, section->size) ?:
	       check_read(preadn(fd, copy->data, section->size, section->offset), section->size);
}
