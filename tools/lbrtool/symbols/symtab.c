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

/* Two symbols of a file clash if they begin together. JIT symbols clash if they overlap. */
static bool clashes(const struct dso *dso, const struct symbol *first, const struct symbol *next)
{
	return next->start - first->start < (dso->is_jit ? first->size : 1);
}

static void sort_and_settle_clashes(struct dso *dso)
{
	struct symtab_entry *entries = dso->symtab.entries, *last = entries;

	if (!dso->symtab.nr_entries)
		return;
	qsort(entries, dso->symtab.nr_entries, sizeof(*entries), compare_entries);
	for (size_t i = 1; i < dso->symtab.nr_entries; i++) {
		if (!clashes(dso, &last->symbol, &entries[i].symbol))
			*++last = entries[i];
		else if (entries[i].rank < last->rank)
			*last = entries[i];
	}
	dso->symtab.nr_entries = last - entries + 1;
}

static void load_symtab(struct dso *dso)
{
	dso->symtab_loaded = true;
	if (dso->is_jit) {
		symtab_add_jit(dso);
	} else if (dso_open(dso)) {
		add_functions(dso);
		symtab_add_plt(dso);
		symtab_add_go(dso);
	}
	sort_and_settle_clashes(dso);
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
	struct symtab_entry *entry;
	size_t low;

	if (!dso)
		return NULL;
	if (!dso->symtab_loaded)
		load_symtab(dso);
	low = count_up_to(dso->symtab.entries, dso->symtab.nr_entries, symbol.start, offset);
	if (!low)
		return NULL;
	entry = &dso->symtab.entries[low - 1];
	if (offset - entry->symbol.start >= entry->symbol.size)
		return NULL;
	if (!entry->symbol.name)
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
