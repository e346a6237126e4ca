// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/elf_file.h"
#include "util/alloc.h"
#include "util/hashmap.h"

static bool keep_if_elf(struct elf_file *file)
{
	if (file->elf && elf_kind(file->elf) == ELF_K_ELF)
		return true;
	elf_file_close(file);
	return false;
}

bool elf_file_from_fd(struct elf_file *file, int fd)
{
	struct stat status;

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	if (!fstat(fd, &status) && S_ISREG(status.st_mode))
		file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	/* Let libelf drop the descriptor: a machine has more files than we may keep open. */
	if (file->elf && elf_kind(file->elf) == ELF_K_ELF)
		elf_cntl(file->elf, ELF_C_FDREAD);
	close(fd);
	return keep_if_elf(file);
}

u64 file_stamp(const struct stat *file)
{
	u64 facts[] = {
		file->st_ino, file->st_size, timespec_ns(file->st_mtim), timespec_ns(file->st_ctim),
	};

	return hash_bytes(facts, sizeof(facts)) | BIT(63);
}

bool elf_file_from_image(struct elf_file *file, void *image, size_t size)
{
	elf_version(EV_CURRENT);
	file->image = image;
	file->elf = elf_memory(image, size);
	return keep_if_elf(file);
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	free(file->image);
	*file = (struct elf_file){ };
}

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section))) {
		const char *found;

		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
			continue;
		found = elf_strptr(elf, names, header->sh_name);
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

size_t elf_build_id(Elf *elf, u8 build_id[BUILD_ID_MAX])
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	memset(build_id, 0, BUILD_ID_MAX);
	if (size <= 0)
		return 0;
	size = (ssize_t)min_u64(size, BUILD_ID_MAX);
	memcpy(build_id, bytes, size);
	return size;
}

const struct arch *elf_arch(Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return NULL;
	return arch_find(header.e_machine, gelf_getclass(elf) == ELFCLASS64 ? 8 : 4);
}
