/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_PERFDATA_NAMES_WRITER_H
#define LBRTOOL_PERFDATA_NAMES_WRITER_H

#include "perfdata/names_format.h"
#include "perfdata/writer.h"

/* Writes one entry. A string that is NULL is stored as an empty one. */
void names_put(struct perfdata_writer *writer, enum names_type type, const u64 values[3],
	       const char *first, const char *second);

#endif /* LBRTOOL_PERFDATA_NAMES_WRITER_H */
