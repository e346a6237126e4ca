// SPDX-License-Identifier: GPL-2.0
/* An ELF file whose sections are compressed with zstd. */
#include "fuzz/fuzz.h"
#include "symbols/elf_file.h"
#include "util/alloc.h"

int fuzz_one(const u8 *data, size_t size)
{
	struct elf_file file = { }, copy = { };
	bool failed = false;
	GElf_Shdr header;

	if (size && elf_file_from_image(&file, xmemdup(data, size), size) &&
	    elf_file_from_fd(&copy, elf_inflate_zstd(file.elf, &failed)))
		elf_find_section(copy.elf, ".debug_info", &header);
	elf_file_close(&copy);
	elf_file_close(&file);
	return 0;
}
