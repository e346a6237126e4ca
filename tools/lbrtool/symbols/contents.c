// SPDX-License-Identifier: GPL-2.0
#include "symbols/contents.h"
#include "symbols/internal.h"

void dso_visit_variables(struct dso *dso, const char *prefix,
			 void (*visit)(void *context, const char *name, u64 vaddr), void *context)
{
	Elf *elf = dso_open(dso) ? dso->file.elf : NULL;
	size_t length = strlen(prefix);
	GElf_Shdr header = { };
	Elf_Data *table = elf_getdata(elf_find_section(elf, ".dynsym", &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		const char *name;

		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF)
			continue;
		name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name && !strncmp(name, prefix, length))
			visit(context, name, symbol.st_value);
	}
}

struct wanted_variable {
	const char *name;
	u64 vaddr;
};

static void keep_if_wanted(void *context, const char *name, u64 vaddr)
{
	struct wanted_variable *wanted = context;

	if (!strcmp(name, wanted->name))
		wanted->vaddr = vaddr;
}

u64 dso_variable(struct dso *dso, const char *name)
{
	struct wanted_variable wanted = { name, 0 };

	dso_visit_variables(dso, name, keep_if_wanted, &wanted);
	return wanted.vaddr;
}

static struct bytes bytes_from(struct dso *dso, u64 offset, u64 limit)
{
	size_t size = 0;
	const u8 *start = dso_bytes(dso, offset, &size);

	return bytes_over(start, min_u64(size, limit));
}

struct bytes dso_section(struct dso *dso, const char *name, u64 *vaddr)
{
	GElf_Shdr header;

	if (!dso_open(dso) || !elf_find_section(dso->file.elf, name, &header))
		return (struct bytes){ };
	*vaddr = header.sh_addr;
	return bytes_from(dso, header.sh_offset, header.sh_size);
}

struct bytes dso_bytes_at(struct dso *dso, u64 vaddr)
{
	u64 offset;

	if (!dso_open(dso) || !dso_vaddr_to_offset(dso, vaddr, &offset))
		return (struct bytes){ };
	return bytes_from(dso, offset, UINT64_MAX);
}

bool mapping_bias(const struct mapping *mapping, u64 *bias)
{
	u64 end = mapping->offset + (mapping->end - mapping->start);

	for (size_t i = 0; dso_open(mapping->dso) && i < mapping->dso->nr_segments; i++) {
		const GElf_Phdr *segment = &mapping->dso->segments[i];

		if (!(segment->p_flags & PF_X) || segment->p_offset >= end ||
		    segment->p_offset + segment->p_filesz <= mapping->offset)
			continue;
		*bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
		return true;
	}
	return false;
}
