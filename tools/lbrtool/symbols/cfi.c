// SPDX-License-Identifier: GPL-2.0
/* What a file's call frame information says about its code. */
#include <dwarf.h>

#include "symbols/cfi.h"
#include "symbols/go_table.h"
#include "symbols/internal.h"
#include "util/alloc.h"

/* .eh_frame_hdr, in the one encoding that linkers write. */
struct eh_frame_hdr {
	u8 version;
	u8 pointer_encoding;
	u8 count_encoding;
	u8 table_encoding;
	s32 eh_frame;
	u32 count;
	struct {
		s32 start;	/* both from the address of this header */
		s32 fde;
	} __packed table[];
} __packed;

struct fde_head {
	u32 length;
	u32 cie;
	s32 start;		/* from the address of this field */
	u32 size;
} __packed;

static Dwarf_Frame *find_frame(struct dso *dso, u64 offset)
{
	Dwarf_Frame *frame;
	u64 vaddr, bias;

	if (!dso_offset_to_vaddr(dso, offset, &vaddr))
		return NULL;
	if (!dso->cfi_loaded)
		dso->cfi = dwarf_getcfi_elf(dso->file.elf);
	dso->cfi_loaded = true;
	if (!dwarf_cfi_addrframe(dso->cfi, vaddr, &frame))
		return frame;
	if (!dso->lacks_debug_frame &&
	    !dwarf_cfi_addrframe(dwfl_module_dwarf_cfi(dso_module(dso), &bias), vaddr, &frame))
		return frame;
	return NULL;
}

static bool read_row(struct cfi_row *row)
{
	int column = dwarf_frame_info(row->frame, NULL, NULL, &row->is_signal_frame);

	if (column < 0 || (size_t)column >= row->nr_rules ||
	    dwarf_frame_cfa(row->frame, &row->cfa_ops, &row->nr_cfa_ops))
		return false;
	row->return_column = column;
	for (int reg = 0; (size_t)reg < row->nr_rules; reg++) {
		struct cfi_rule *rule = &row->rules[reg];

		if (dwarf_frame_register(row->frame, reg, rule->own_ops, &rule->ops, &rule->nr_ops))
			return false;
	}
	/* libdw gives "undefined" as no operations at a pointer, and "same" as NULL. */
	row->is_outermost = row->rules[column].ops && !row->rules[column].nr_ops;
	return true;
}

const struct cfi_row *dso_cfi_row(struct dso *dso, u64 offset)
{
	struct hashmap_entry *entry;
	const struct cfi_row *of_go;
	struct cfi_row *row;

	if (!dso_open(dso) || !dso->code.arch)
		return NULL;
	if (go_cfi_row(dso, offset, &of_go))
		return of_go;
	entry = hashmap_insert(&dso->cfi_rows, &offset, sizeof(offset));
	row = entry->value;
	if (!row) {
		size_t columns = dso->code.arch->dwarf.count;

		row = xcalloc(1, sizeof(*row) + columns * sizeof(*row->rules));
		row->nr_rules = columns;
		entry->value = row;
		row->frame = find_frame(dso, offset);
		if (row->frame && !read_row(row)) {
			free(row->frame);
			row->frame = NULL;
		}
	}
	return row->frame ? row : NULL;
}

bool dso_is_outermost(struct dso *dso, u64 offset)
{
	const struct cfi_row *row = dso_cfi_row(dso, offset);

	return row ? row->is_outermost : kept_is_outermost(dso, offset);
}

static const struct eh_frame_hdr *search_table(struct dso *dso)
{
	const struct eh_frame_hdr *header;
	size_t size;

	header = dso->eh_frame_hdr ? (const void *)dso_bytes(dso, dso->eh_frame_hdr, &size) : NULL;
	if (!header || size < sizeof(*header) || header->version != 1 ||
	    header->pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
	    header->count_encoding != DW_EH_PE_udata4 ||
	    header->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    header->count > (size - sizeof(*header)) / sizeof(header->table[0]))
		return NULL;
	return header;
}

/* The extent of a function by its FDE. libdw gives only the extent of one row. */
static bool fde_range(struct dso *dso, u64 offset, u64 *start, u64 *size)
{
	const struct eh_frame_hdr *header = dso_open(dso) ? search_table(dso) : NULL;
	u64 base, vaddr, first, fde_vaddr, fde_offset;
	const struct fde_head *fde;
	size_t low = 0, high, room;

	if (!header || !dso_offset_to_vaddr(dso, dso->eh_frame_hdr, &base) ||
	    !dso_offset_to_vaddr(dso, offset, &vaddr))
		return false;
	for (high = header->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (base + header->table[middle].start <= vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	first = base + header->table[low - 1].start;
	fde_vaddr = base + header->table[low - 1].fde;
	if (!dso_vaddr_to_offset(dso, fde_vaddr, &fde_offset))
		return false;
	fde = (const void *)dso_bytes(dso, fde_offset, &room);
	if (!fde || room < sizeof(*fde) || vaddr - first >= fde->size ||
	    fde_vaddr + offsetof(struct fde_head, start) + fde->start != first)
		return false;
	*start = offset - (vaddr - first);
	*size = fde->size;
	return true;
}

bool dso_function_range(struct dso *dso, u64 offset, u64 *start, u64 *size)
{
	const struct symtab_entry *entry = symtab_find(dso, offset) ?: kept_function(dso, offset);

	if (!entry)
		return fde_range(dso, offset, start, size);
	*start = entry->symbol.start;
	*size = entry->symbol.size;
	return true;
}

bool dso_function_start(struct dso *dso, u64 offset, u64 *start)
{
	u64 size;

	return dso_function_range(dso, offset, start, &size);
}

static void free_row(void *value)
{
	struct cfi_row *row = value;

	free(row->frame);
	free(row);
}

void dso_free_cfi_rows(struct dso *dso)
{
	hashmap_clear(&dso->cfi_rows, free_row);
}
