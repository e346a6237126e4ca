/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file as it would be in memory, and what its unwind table says. */
#ifndef STEPS_IMAGE_H
#define STEPS_IMAGE_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stddef.h>

struct image {
	unsigned char	*bytes;		/* from address 0 */
	size_t		size;
	size_t		spare;		/* the address of a page that the file does not use */
	unsigned int	word_size;
	Elf		*elf;
	Dwarf_CFI	*cfi;
	unsigned long	*starts;	/* of the table's ranges, in order */
	size_t		nr_starts;
};

/* The slot is at sp or bp, plus @offset. The caller's bp is at @saved_bp from the slot, or 0. */
struct truth {
	bool	from_bp;
	long	offset;
	long	saved_bp;
};

bool image_open(struct image *image, const char *path);
void image_close(struct image *image);
bool image_covers(const struct image *image, unsigned long address);
/* Fails where the table needs an expression, or says that there is no caller. */
bool image_truth(const struct image *image, unsigned long address, struct truth *truth);

#endif
