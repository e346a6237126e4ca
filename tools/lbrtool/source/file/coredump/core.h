/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_FILE_COREDUMP_CORE_H
#define LBRTOOL_SOURCE_FILE_COREDUMP_CORE_H

#include <gelf.h>

#include "model/snapshot.h"
#include "symbols/space.h"

/* Whether these first bytes of a file are those of an ELF core dump. */
bool core_has_magic(const void *head, size_t size);
/* Fills an empty history. Returns 0, or -1 after a message of one line. */
int core_read(int fd, const char *name, struct history *history);

/* The rest is for the files of this directory. */

struct core {
	const char *name;
	const u8 *bytes;
	size_t size;
	size_t word_size;
	time_t written;
	GElf_Phdr *segments;	/* PT_LOAD, by address */
	size_t nr_segments;
};

/* A little-endian number of up to 8 bytes, at any alignment. */
u64 core_number(const u8 *at, size_t size);
const GElf_Phdr *core_segment(const struct core *core, u64 address);
/* The dumped memory from @address on, with its length in @size; or NULL. */
const u8 *core_memory(const struct core *core, u64 address, size_t *size);

/* Maps the executable files of an NT_FILE note. False if the note is damaged. */
bool core_map_files(const struct core *core, const u8 *note, size_t size,
		    struct address_space *space);
/* Maps the vDSO that an NT_AUXV note points to. */
void core_map_vdso(const struct core *core, const u8 *note, size_t size,
		   struct address_space *space);

#endif /* LBRTOOL_SOURCE_FILE_COREDUMP_CORE_H */
