/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SYMBOLS_INTERNAL_H
#define LBRTOOL_SYMBOLS_INTERNAL_H

#include <elfutils/libdwfl.h>

#include "symbols/elf_file.h"
#include "util/hashmap.h"

/* What the files of symbols/ share. Each part of a dso is loaded on first use. */

struct symtab_entry {
	struct symbol symbol;
	const char *raw_name;
	unsigned int rank;	/* the lowest wins where entries clash */
};

struct symtab {
	struct symtab_entry *entries;
	size_t nr_entries;
};

struct dso {
	struct dso_id id;	/* owns the path */
	char build_id[2 * BUILD_ID_MAX + 1];
	bool is_jit;
	bool foreign_mounts;	/* our own file at its path would be another one */
	bool other_root;	/* the process has its own mounts, or called chroot() */

	bool opened;
	struct elf_file file;
	struct code code;	/* its arch is NULL for a machine that we do not know */
	GElf_Phdr *segments;	/* the loadable ones */
	size_t nr_segments;
	u64 eh_frame_hdr;	/* file offset, or 0 */

	Dwfl *session;
	Dwfl_Module *module;

	bool symtab_loaded;
	struct symtab symtab;
	char *jit_text;
	bool lacks_debug_frame;	/* known without reading the DWARF */

	struct hashmap lines;	/* offset -> struct line_list */

	bool go_loaded;
	struct go_table *go;

	bool cfi_loaded;
	Dwarf_CFI *cfi;
	struct hashmap cfi_rows;	/* offset -> struct cfi_row */
	struct hashmap layouts;		/* entry, offset -> struct frame_layout */
	struct hashmap return_sites;	/* offset -> struct return_site */
};

/* dso.c */
bool dso_open(struct dso *dso);
bool dso_offset_to_vaddr(const struct dso *dso, u64 offset, u64 *vaddr);
bool dso_vaddr_to_offset(const struct dso *dso, u64 vaddr, u64 *offset);
/* The executable segment that holds a file offset, or NULL. */
const GElf_Phdr *dso_code_segment(struct dso *dso, u64 offset);
void dso_note_missing_symbols(struct dso *dso);

/* find_file.c */
bool path_is_deleted(const char *path);
bool dso_find_file(struct dso *dso);
bool dso_has_build_id_of(const struct dso *dso, Elf *elf);
/* Closes dso->file, and returns false, if it is another build than the one that ran. */
bool dso_keep_if_matching(struct dso *dso);

/* debug_data.c */
/* libdwfl's view of the file and its debug data, or NULL. */
Dwfl_Module *dso_module(struct dso *dso);
/* Gets dso->file from the servers in DEBUGINFOD_URLS. */
bool dso_download(struct dso *dso);

/* symtab.c, plt.c, jit.c */
struct symtab_entry *symtab_add(struct symtab *symtab, const char *name, u64 start, u64 size);
void symtab_add_plt(struct dso *dso);
void symtab_add_jit(struct dso *dso);
/* As dso_symbol(), but a miss causes no hint about debug symbols. */
const struct symtab_entry *symtab_find(struct dso *dso, u64 offset);
void symtab_free(struct symtab *symtab);

/* lines.c, cfi.c */
void dso_free_lines(struct dso *dso);
void dso_free_cfi(struct dso *dso);
/* The function around @offset, by symbol or CFI. */
bool dso_function_range(struct dso *dso, u64 offset, u64 *start, u64 *size);

/* demangle.c */
/* A C, C++ or Rust symbol as its author would write it. The caller frees the result. */
char *demangle(const char *name);

#endif /* LBRTOOL_SYMBOLS_INTERNAL_H */
