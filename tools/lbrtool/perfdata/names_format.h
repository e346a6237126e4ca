/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names at the end of a recording. Each entry is a record of its own: an event update of
 * a kind that perf skips, with a struct names_entry and two strings after it.
 * Documentation/lbr-stack/symbols.rst describes them.
 */
#ifndef LBRTOOL_PERFDATA_NAMES_FORMAT_H
#define LBRTOOL_PERFDATA_NAMES_FORMAT_H

#include "perfdata/format.h"

#define NAMES_UPDATE_KIND	0x73656d616e72626cULL	/* "lbrnames" */
/* Two strings of this size fit in a record. Longer ones are cut. */
#define NAMES_MAX_TEXT		30000

/* An entry is about the latest file or process before it. A reader skips unknown types. */
enum names_type {
	NAMES_END = 1,		/* the size of all other entries. It is the last record. */
	NAMES_FILE,		/* stamp; path, build id in hex */
	NAMES_CODE_SEGMENT,	/* offset, size */
	NAMES_FUNCTION,		/* offset, size, is a PLT entry; name, symbol */
	NAMES_OUTERMOST,	/* offset */
	NAMES_LINE,		/* offset, index, line; function, source file */
	NAMES_JIT_PROCESS,	/* pid, from when, until when; why its map was not read */
	NAMES_JIT_FUNCTION,	/* address, written after, seen at; name */
};

struct names_entry {
	u64 update_kind;
	u64 event_id;
	u64 type;
	u64 values[3];
};

/* With its two empty strings. */
#define NAMES_END_SIZE (sizeof(struct perf_event_header) + sizeof(struct names_entry) + 8)

#endif /* LBRTOOL_PERFDATA_NAMES_FORMAT_H */
