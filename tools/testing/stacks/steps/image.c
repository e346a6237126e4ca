// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "image.h"

#define PAGE	4096

/* .eh_frame_hdr, as the linkers write it. */
struct table_index {
	unsigned char	version, encodings[3];
	int32_t		table;
	uint32_t	count;
	struct {
		int32_t	start, entry;
	} ranges[];
};

static void read_starts(struct image *image, unsigned long address)
{
	const struct table_index *index = (void *)(image->bytes + address);

	if (index->encodings[2] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return;

	image->nr_starts = index->count;
	image->starts = calloc(index->count, sizeof(*image->starts));
	if (!image->starts)
		err(1, "calloc");
	for (size_t i = 0; i < image->nr_starts; i++)
		image->starts[i] = address + index->ranges[i].start;
}

static void load(struct image *image)
{
	const char *file = elf_rawfile(image->elf, NULL);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			image->spare = (segment.p_vaddr + segment.p_memsz + PAGE) / PAGE * PAGE;
	}

	image->size = image->spare + PAGE;
	image->bytes = calloc(1, image->size);
	if (!image->bytes)
		err(1, "calloc");

	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			memcpy(image->bytes + segment.p_vaddr, file + segment.p_offset,
			       segment.p_filesz);
		else if (segment.p_type == PT_GNU_EH_FRAME)
			read_starts(image, segment.p_vaddr);
	}
}

bool image_open(struct image *image, const char *path)
{
	int fd = open(path, O_RDONLY);
	GElf_Ehdr header;

	if (fd < 0)
		err(1, "cannot open %s", path);

	elf_version(EV_CURRENT);
	*image = (struct image){ .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL) };
	close(fd);
	if (!gelf_getehdr(image->elf, &header) ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_386))
		return false;

	image->word_size = header.e_machine == EM_386 ? 4 : 8;
	image->cfi = dwarf_getcfi_elf(image->elf);
	load(image);
	return image->cfi && image->nr_starts;
}

void image_close(struct image *image)
{
	dwarf_cfi_end(image->cfi);
	elf_end(image->elf);
	free(image->starts);
	free(image->bytes);
}

bool image_covers(const struct image *image, unsigned long address)
{
	Dwarf_Frame *frame;

	if (dwarf_cfi_addrframe(image->cfi, address, &frame))
		return false;
	free(frame);
	return true;
}

/* Where a register is saved, from the end of the frame; 0 if it is not, and 1 if it is unclear. */
static long saved_at(Dwarf_Frame *frame, int reg)
{
	Dwarf_Op memory[3], *ops;
	size_t nr;

	if (dwarf_frame_register(frame, reg, memory, &ops, &nr))
		return 1;
	if (!nr)
		return 0;
	return nr == 2 && ops[1].atom == DW_OP_plus_uconst ? (long)ops[1].number : 1;
}

static bool read_truth(Dwarf_Frame *frame, long word, struct truth *truth)
{
	unsigned int sp = word == 8 ? 7 : 4, bp = word == 8 ? 6 : 5;
	long saved_bp = saved_at(frame, (int)bp);
	Dwarf_Op *ops;
	bool signal;
	size_t nr;

	if (saved_at(frame, dwarf_frame_info(frame, NULL, NULL, &signal)) != -word || signal ||
	    saved_bp > 0 || dwarf_frame_cfa(frame, &ops, &nr) || nr != 1 ||
	    ops->atom != DW_OP_bregx || (ops->number != sp && ops->number != bp))
		return false;

	truth->from_bp = ops->number == bp;
	truth->offset = (long)ops->number2 - word;
	truth->saved_bp = saved_bp ? saved_bp + word : 0;

	/* Compilers do not say when an epilogue has popped it. */
	if (!truth->from_bp && truth->offset + truth->saved_bp < 0)
		truth->saved_bp = 0;
	return true;
}

bool image_truth(const struct image *image, unsigned long address, struct truth *truth)
{
	Dwarf_Frame *frame;
	bool plain;

	if (dwarf_cfi_addrframe(image->cfi, address, &frame))
		return false;

	plain = read_truth(frame, image->word_size, truth);
	free(frame);
	return plain;
}
