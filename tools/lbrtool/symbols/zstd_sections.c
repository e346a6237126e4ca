// SPDX-License-Identifier: GPL-2.0
/* libelf reads sections that are compressed with zstd only from 0.189 on, and if built to. */
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "symbols/elf_file.h"
#include "util/bytes.h"

#define COMPRESSED_WITH_ZSTD	2
#define SECTION_ALIGN		64
/* Debug data shrinks about fivefold. A file that claims far more would only fill our memory. */
#define MAX_GROWTH		64
#define GROWTH_ALLOWANCE	(64UL << 20)

struct zstd_section {
	GElf_Shdr header;
	u64 inflated_size;
	struct bytes data;
};

/* Moves *@section, which starts as NULL, to the next one that has zstd data. */
static bool next_zstd_section(Elf *elf, Elf_Scn **section, struct zstd_section *found)
{
	size_t size, head_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	const char *bytes = elf_rawfile(elf, &size);
	GElf_Shdr *header = &found->header;
	GElf_Chdr head;

	while (bytes && (*section = elf_nextscn(elf, *section))) {
		if (!gelf_getshdr(*section, header) || !(header->sh_flags & SHF_COMPRESSED) ||
		    !gelf_getchdr(*section, &head) || head.ch_type != COMPRESSED_WITH_ZSTD ||
		    header->sh_offset > size || header->sh_size > size - header->sh_offset)
			continue;
		found->inflated_size = head.ch_size;
		found->data = bytes_over(bytes + header->sh_offset, header->sh_size);
		bytes_take(&found->data, head_size);
		return true;
	}
	return false;
}

static u64 room_for(u64 size)
{
	return (size + SECTION_ALIGN - 1) / SECTION_ALIGN * SECTION_ALIGN;
}

/* Makes the header of a section in @image point to its inflated data. */
static void redirect_section(Elf *elf, u8 *image, size_t index, u64 offset, u64 size)
{
	GElf_Ehdr file;

	gelf_getehdr(elf, &file);
	image += file.e_shoff;
	if (gelf_getclass(elf) == ELFCLASS64) {
		Elf64_Shdr header;

		memcpy(&header, image + index * sizeof(header), sizeof(header));
		header.sh_flags &= ~SHF_COMPRESSED;
		header.sh_offset = offset;
		header.sh_size = size;
		memcpy(image + index * sizeof(header), &header, sizeof(header));
	} else {
		Elf32_Shdr header;

		memcpy(&header, image + index * sizeof(header), sizeof(header));
		header.sh_flags &= ~SHF_COMPRESSED;
		header.sh_offset = offset;
		header.sh_size = size;
		memcpy(image + index * sizeof(header), &header, sizeof(header));
	}
}

/* The copy is the file, and then each inflated section. A damaged one stays as it was. */
static void fill_copy(Elf *elf, u8 *image, bool *failed)
{
	struct zstd_section zstd;
	Elf_Scn *section = NULL;
	size_t end;
	const char *bytes = elf_rawfile(elf, &end);

	memcpy(image, bytes, end);
	end = room_for(end);
	while (next_zstd_section(elf, &section, &zstd)) {
		if (ZSTD_decompress(image + end, zstd.inflated_size, zstd.data.at,
				    zstd.data.left) == zstd.inflated_size)
			redirect_section(elf, image, elf_ndxscn(section), end, zstd.inflated_size);
		else
			*failed = true;
		end += room_for(zstd.inflated_size);
	}
}

/* 0 if there is nothing to inflate, and SIZE_MAX if there is too much. */
static size_t size_of_copy(Elf *elf)
{
	struct zstd_section zstd;
	Elf_Scn *section = NULL;
	size_t size, added = 0;

	if (!elf_rawfile(elf, &size))
		return 0;
	while (next_zstd_section(elf, &section, &zstd)) {
		if (zstd.inflated_size > MAX_GROWTH * room_for(size) + GROWTH_ALLOWANCE - added)
			return SIZE_MAX;
		added += room_for(zstd.inflated_size);
	}
	return added ? room_for(size) + added : 0;
}

int elf_inflate_zstd(Elf *elf, bool *failed)
{
	size_t size = size_of_copy(elf);
	u8 *image = MAP_FAILED;
	int fd;

	if (!size)
		return -1;
	fd = size == SIZE_MAX ? -1 : memfd_create("inflated", MFD_CLOEXEC);
	if (fd >= 0 && !ftruncate(fd, (off_t)size))
		image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (image != MAP_FAILED) {
		fill_copy(elf, image, failed);
		munmap(image, size);
		return fd;
	}
	if (fd >= 0)
		close(fd);
	*failed = true;
	return -1;
}
