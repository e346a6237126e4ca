// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "source/file/coredump/core.h"

u64 core_number(const u8 *at, size_t size)
{
	u64 value = 0;

	while (size--)
		value = value << 8 | at[size];
	return value;
}

static int compare_to_segment(const void *key, const void *element)
{
	const GElf_Phdr *segment = element;
	u64 address = *(const u64 *)key;

	return address < segment->p_vaddr ? -1 : address - segment->p_vaddr >= segment->p_memsz;
}

const GElf_Phdr *core_segment(const struct core *core, u64 address)
{
	if (!core->nr_segments)
		return NULL;
	return bsearch(&address, core->segments, core->nr_segments, sizeof(*core->segments),
		       compare_to_segment);
}

const u8 *core_memory(const struct core *core, u64 address, size_t *size)
{
	const GElf_Phdr *segment = core_segment(core, address);
	u64 skip, present;

	if (!segment || segment->p_offset >= core->size)
		return NULL;
	skip = address - segment->p_vaddr;
	present = min_u64(segment->p_filesz, core->size - segment->p_offset);
	if (skip >= present)
		return NULL;
	*size = present - skip;
	return core->bytes + segment->p_offset + skip;
}
