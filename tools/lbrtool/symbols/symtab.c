// SPDX-License-Identifier: GPL-2.0
/* From file offsets to function names. */
#include <string.h>

#include "symbols/go_table.h"
#include "symbols/internal.h"
#include "util/alloc.h"

struct symtab_entry *symtab_add(struct symtab *symtab, const char *name, u64 start, u64 size)
{
	struct symtab_entry *entry;

	entry = array_add(symtab->entries, symtab->nr_entries);
	entry->raw_name = name;
	entry->symbol.start = start;
	entry->symbol.size = size;
	return entry;
}

/* Ranks the aliases of a function, best first: read, then __read, then __GI___libc_read. */
static unsigned int alias_rank(const GElf_Sym *symbol, const char *name)
{
	return !symbol->st_size << 24 | min_u64(strspn(name, "_"), 7) << 20 |
	       (GELF_ST_BIND(symbol->st_info) == STB_LOCAL) << 16 |
	       min_u64(strcspn(name, "@"), UINT16_MAX);
}

static void add_functions(struct dso *dso)
{
	Dwfl_Module *module = dso_module(dso);
	int count = dwfl_module_getsymtab(module);
	Elf *origin = NULL;
	GElf_Shdr header;

	for (int i = 0; i < count; i++) {
		GElf_Sym symbol = { };
		u64 address, start;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL,
							   &origin, NULL);
		int type = GELF_ST_TYPE(symbol.st_info);

		if (!name || !*name || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
		    symbol.st_shndx == SHN_UNDEF ||
		    !dso_vaddr_to_offset(dso, symbol.st_value, &start))
			continue;
		/* A symbol without a size covers one byte: the rest could be another function's. */
		symtab_add(&dso->symtab, name, start, symbol.st_size ?: 1)->rank =
			alias_rank(&symbol, name);
	}
	dso->lacks_debug_frame = elf_find_section(origin, ".debug_info", &header) &&
				 !elf_find_section(origin, ".debug_frame", &header);
}

static int compare_entries(const void *left, const void *right)
{
	const struct symtab_entry *a = left, *b = right;

	return compare_u64(a->symbol.start, b->symbol.start) ?: compare_u64(a->rank, b->rank);
}

void symtab_settle(struct symtab *symtab, bool by_overlap)
{
	struct symtab_entry *entries = symtab->entries, *last = entries;

	if (!symtab->nr_entries)
		return;
	qsort(entries, symtab->nr_entries, sizeof(*entries), compare_entries);
	for (size_t i = 1; i < symtab->nr_entries; i++) {
		u64 distance = entries[i].symbol.start - last->symbol.start;

		if (distance >= (by_overlap ? last->symbol.size : 1))
			*++last = entries[i];
		else if (entries[i].rank < last->rank)
			*last = entries[i];
	}
	symtab->nr_entries = last - entries + 1;
}

struct symtab_entry *symtab_search(const struct symtab *symtab, u64 offset)
{
	size_t low = count_up_to(symtab->entries, symtab->nr_entries, symbol.start, offset);
	struct symtab_entry *entry = low ? &symtab->entries[low - 1] : NULL;

	return entry && offset - entry->symbol.start < entry->symbol.size ? entry : NULL;
}

static struct symtab_entry *find_in_file(struct dso *dso, u64 offset)
{
	if (!dso->symtab_loaded && dso_open(dso)) {
		add_functions(dso);
		symtab_add_plt(dso);
		symtab_add_go(dso);
		symtab_settle(&dso->symtab, false);
	}
	dso->symtab_loaded = true;
	return symtab_search(&dso->symtab, offset);
}

static void make_name(const struct dso *dso, struct symtab_entry *entry)
{
	char *name = dso->is_jit ? xstrdup(entry->raw_name) : demangle(entry->raw_name);

	if (entry->symbol.is_plt)
		text_append(&name, "@plt");
	entry->symbol.name = name;
}

const struct symtab_entry *symtab_find(struct dso *dso, u64 offset)
{
	const struct symtab_entry *kept = kept_function(dso, offset);
	struct symtab_entry *entry;

	if (!dso || (kept && kept->symbol.name))
		return kept;
	entry = dso->is_jit ? jit_find(dso, offset) : find_in_file(dso, offset);
	if (entry && !entry->symbol.name)
		make_name(dso, entry);
	return entry;
}

const struct symbol *dso_symbol(struct dso *dso, u64 offset)
{
	const struct symtab_entry *entry = symtab_find(dso, offset);

	if (dso && !entry)
		dso_note_missing_symbols(dso);
	return entry ? &entry->symbol : NULL;
}

void symtab_free(struct symtab *symtab)
{
	for (size_t i = 0; i < symtab->nr_entries; i++)
		free((char *)symtab->entries[i].symbol.name);
	free(symtab->entries);
}
