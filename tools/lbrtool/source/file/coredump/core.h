/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that read a core dump share. */
#ifndef LBRTOOL_SOURCE_FILE_COREDUMP_CORE_H
#define LBRTOOL_SOURCE_FILE_COREDUMP_CORE_H

#include <gelf.h>

#include "symbols/dso.h"
#include "util/bytes.h"

struct core {
	const char *name;
	const u8 *bytes;
	size_t size;
	size_t word_size;
	time_t written;
	GElf_Phdr *segments;	/* PT_LOAD, by address */
	size_t nr_segments;
};

/* The dumped memory from @address on, with its length in @size; or NULL. */
const u8 *core_memory(const struct core *core, u64 address, size_t *size);

/* Maps the executable files of an NT_FILE note. False if the note is damaged. */
bool core_map_files(const struct core *core, const u8 *note, size_t size,
		    struct address_space *space);
/* Maps the vDSO that an NT_AUXV note points to. */
void core_map_vdso(const struct core *core, const u8 *note, size_t size,
		   struct address_space *space);

#endif /* LBRTOOL_SOURCE_FILE_COREDUMP_CORE_H */
