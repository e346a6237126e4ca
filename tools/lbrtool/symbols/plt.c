// SPDX-License-Identifier: GPL-2.0
/*
 * Names PLT entries. Linkers differ in their order and size, but each entry
 * jumps through a GOT slot, and a relocation names the slot.
 */

#include "symbols/internal.h"

#define PLT_ALIGN	8
#define PLT_ENTRY_SIZE	16

static bool get_relocation(Elf_Data *data, const GElf_Shdr *header, int index, GElf_Rela *rela)
{
	GElf_Rel rel;

	if (header->sh_type == SHT_RELA)
		return gelf_getrela(data, index, rela);
	if (!gelf_getrel(data, index, &rel))
		return false;
	*rela = (GElf_Rela){ .r_offset = rel.r_offset, .r_info = rel.r_info };
	return true;
}

static void name_slots(struct dso *dso, const char *section_name, struct hashmap *slots)
{
	const u32 *types = dso->code.arch->plt_relocations;
	Elf *elf = dso->file.elf;
	GElf_Shdr header, symbols_header;
	Elf_Scn *section = elf_find_section(elf, section_name, &header);
	Elf_Scn *symbols = section ? elf_getscn(elf, header.sh_link) : NULL;
	Elf_Data *data, *symbols_data;
	GElf_Rela rela;
	GElf_Sym symbol;

	if (!symbols || !gelf_getshdr(symbols, &symbols_header))
		return;
	data = elf_getdata(section, NULL);
	symbols_data = elf_getdata(symbols, NULL);
	for (int i = 0; get_relocation(data, &header, i, &rela); i++) {
		unsigned int type = GELF_R_TYPE(rela.r_info);

		if ((type == types[0] || type == types[1]) &&
		    gelf_getsym(symbols_data, (int)GELF_R_SYM(rela.r_info), &symbol))
			hashmap_insert(slots, &rela.r_offset, sizeof(rela.r_offset))->value =
				elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
	}
}

static void add_entries(struct dso *dso, const char *section_name, const struct hashmap *slots,
			u64 got)
{
	GElf_Shdr header;
	size_t size;

	if (!elf_find_section(dso->file.elf, section_name, &header) ||
	    !dso_bytes(dso, header.sh_offset, &size))
		return;
	size = min_u64(size, header.sh_size);
	for (size_t at = 0; at < size; at += PLT_ALIGN) {
		u64 slot = dso->code.arch->plt_slot(&dso->code, header.sh_offset + at,
						    header.sh_addr + at, got);
		const char *name = hashmap_get(slots, &slot, sizeof(slot));

		/* A shorter entry ends where the next one begins. */
		if (name)
			symtab_add(&dso->symtab, name, header.sh_offset + at,
				   min_u64(PLT_ENTRY_SIZE, size - at))->symbol.is_plt = true;
	}
}

void symtab_add_plt(struct dso *dso)
{
	static const char * const relocations[] = {
		".rela.plt", ".rela.dyn", ".rel.plt", ".rel.dyn",
	};
	static const char * const tables[] = { ".plt", ".plt.sec", ".plt.got" };
	struct hashmap slots = { };
	GElf_Shdr got;

	if (!dso->code.arch || (!elf_find_section(dso->file.elf, ".got.plt", &got) &&
				!elf_find_section(dso->file.elf, ".got", &got)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(relocations); i++)
		name_slots(dso, relocations[i], &slots);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		add_entries(dso, tables[i], &slots, got.sh_addr);
	hashmap_clear(&slots, NULL);
}
