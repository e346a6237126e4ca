/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SYMBOLS_ELF_FILE_H
#define LBRTOOL_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <sys/stat.h>

#include "arch/arch.h"
#include "symbols/dso.h"
#include "util/duration.h"

struct elf_file {
	Elf *elf;
	void *image;		/* owned, if the file was built in memory */
};

static inline u64 timespec_ns(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* A number that changes when the file does. Never 0, nor STAMP_UNKNOWN. */
u64 file_stamp(const struct stat *file);
/* Takes over @fd, which may be negative. False unless it is a regular ELF file. */
bool elf_file_from_fd(struct elf_file *file, int fd);
/* Takes over @image. */
bool elf_file_from_image(struct elf_file *file, void *image, size_t size);
void elf_file_close(struct elf_file *file);
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);
/* 0 if the file has none. */
size_t elf_build_id(Elf *elf, u8 build_id[BUILD_ID_MAX]);
/* NULL for a machine that we cannot decode. */
const struct arch *elf_arch(Elf *elf);

/*
 * zstd_sections.c: a descriptor of a copy with those sections inflated; -1 if there are none.
 * Sets @failed if one could not be inflated.
 */
int elf_inflate_zstd(Elf *elf, bool *failed);

#endif /* LBRTOOL_SYMBOLS_ELF_FILE_H */
