/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Go's runtime unwinds and names its own stacks, so every Go program has a table of its
 * functions, the "pclntab". Stripping leaves it in. All addresses here are the file's.
 */
#ifndef LBRTOOL_SYMBOLS_GO_TABLE_H
#define LBRTOOL_SYMBOLS_GO_TABLE_H

#include "arch/arch.h"
#include "symbols/dso.h"
#include "util/bytes.h"
#include "util/hashmap.h"

#define GO_OLDEST_MINOR		19
#define GO_NEWEST_MINOR		26

/* Bits of a function's flags. */
#define GO_IS_OUTERMOST		BIT(0)
#define GO_SWITCHES_STACKS	BIT(1)

struct go_table {
	bool has_start_lines;	/* the format of Go 1.20 and later */
	const struct arch *arch;
	u64 text;
	u64 nr_functions;
	struct bytes names, units, files, values, functions;
	/* The table's header says nothing of this part, so only a known version has it. */
	struct bytes function_data;
	struct hashmap rows;	/* offset -> struct cfi_row */
};

struct go_function {
	const char *name;
	u64 entry, size;
	u8 flags;
	/* For go_table.c. */
	u32 frame_sizes, files, lines, unit, inlining, inlined_calls;
};

/* Whether Go's linker wrote the file. */
bool dso_is_go(struct dso *dso);
/* 19 for Go 1.19; 0 unless it is a release from GO_OLDEST_MINOR to GO_NEWEST_MINOR. */
unsigned int dso_go_minor(struct dso *dso);
/* NULL unless the file is 64-bit code with a table in a known format. */
struct go_table *dso_go_table(struct dso *dso);
void go_table_free(struct go_table *table);

/* Each is false if there is no such function. @table may be NULL. */
bool go_function_by_index(const struct go_table *table, u64 index, struct go_function *function);
bool go_function_at(const struct go_table *table, u64 vaddr, struct go_function *function);
bool go_function_named(const struct go_table *table, const char *name,
		       struct go_function *function);

/* The bytes between sp and the return address at @vaddr; negative if unknown. */
s32 go_frame_size(const struct go_table *table, const struct go_function *function, u64 vaddr);
/* As dso_source_lines(), but the caller frees the array and each function's name. */
size_t go_source_lines(const struct go_table *table, u64 vaddr, struct source_line **lines);

/* go_code.c: the table's answers, in the forms that symbols and DWARF have for other code. */
struct cfi_row;
void symtab_add_go(struct dso *dso);
/* False unless the code at @offset is Go's. *@row is NULL if its caller cannot be found. */
bool go_cfi_row(struct dso *dso, u64 offset, const struct cfi_row **row);

#endif /* LBRTOOL_SYMBOLS_GO_TABLE_H */
