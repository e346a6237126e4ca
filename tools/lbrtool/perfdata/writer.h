/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes perf.data. In file mode the header is brought up to date after each
 * write, so the file is valid at every moment, whatever ends the program.
 */
#ifndef LBRTOOL_PERFDATA_WRITER_H
#define LBRTOOL_PERFDATA_WRITER_H

#include <sys/types.h>

#include "perfdata/format.h"
#include "util/base.h"

struct perfdata_writer;

/* @fd stays the caller's. File mode needs an empty regular file. */
struct perfdata_writer *writer_new(int fd, bool pipe_mode);
/* Has @send stand in for write(), so that the caller decides how long a pipe may stall. */
void writer_send_through(struct perfdata_writer *writer,
			 ssize_t (*send)(void *context, const void *bytes, size_t size),
			 void *context);
/* Events and features come before the first record; features in rising order. */
void writer_add_event(struct perfdata_writer *writer, const struct perf_event_attr *attr, u64 id,
		      const char *name);
void writer_add_feature(struct perfdata_writer *writer, enum perfdata_feature feature,
			const void *body, size_t size);
void writer_add_text_feature(struct perfdata_writer *writer, enum perfdata_feature feature,
			     const char *text);

/* A record is a begin, any number of puts, and an end. It must stay under 64 KiB. */
void writer_begin(struct perfdata_writer *writer, u32 type, u16 misc);
void writer_put(struct perfdata_writer *writer, const void *bytes, size_t size);
void writer_put_u64(struct perfdata_writer *writer, u64 value);
void writer_put_pair(struct perfdata_writer *writer, u32 first, u32 second);
/* With its terminator, and padded to 8 bytes. */
void writer_put_string(struct perfdata_writer *writer, const char *text);
/* What is put between these two is preceded by its size, as a u32. */
size_t writer_begin_sized(struct perfdata_writer *writer);
void writer_end_sized(struct perfdata_writer *writer, size_t start);
void writer_end(struct perfdata_writer *writer);
/* A finished record, or the payload that follows one. */
void writer_copy(struct perfdata_writer *writer, const void *bytes, size_t size);
void writer_end_round(struct perfdata_writer *writer);

/* These return 0, or the errno of the first write that failed; later ones are dropped. */
int writer_flush(struct perfdata_writer *writer);
int writer_close(struct perfdata_writer *writer);
/* Written or still buffered. */
u64 writer_size(const struct perfdata_writer *writer);

#endif /* LBRTOOL_PERFDATA_WRITER_H */
