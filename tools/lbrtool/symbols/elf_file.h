/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SYMBOLS_ELF_FILE_H
#define LBRTOOL_SYMBOLS_ELF_FILE_H

#include <gelf.h>

#include "arch/arch.h"
#include "symbols/dso.h"

struct elf_file {
	Elf *elf;
	void *image;		/* owned, if the file was built in memory */
};

/* Opens @path under @root for reading. Returns -1 unless it is a regular file. */
int open_regular_file(const char *root, const char *path);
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

#endif /* LBRTOOL_SYMBOLS_ELF_FILE_H */
