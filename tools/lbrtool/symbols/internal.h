/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SYMBOLS_INTERNAL_H
#define LBRTOOL_SYMBOLS_INTERNAL_H

#include <elfutils/libdwfl.h>

#include "symbols/elf_file.h"
#include "symbols/root.h"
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

struct line_list {
	struct source_line *lines;	/* owns the function names */
	size_t nr;
};

struct dso {
	struct dso_id id;	/* owns the path */
	char build_id[2 * BUILD_ID_MAX + 1];
	bool is_jit;
	const struct root *root;	/* of its process; NULL if that is ours */
	struct kept_file *kept;		/* by a recording, or NULL */

	bool opened;
	struct elf_file file;
	struct stat status;	/* of that file, when it was opened; zeroes for the vDSO */
	const char *problem;	/* why there is no file, in words that follow its path */
	bool is_doubted;	/* the file is used, but nothing shows that it is the one */
	bool has_warned;
	struct code code;	/* its arch is NULL for a machine that we do not know */
	GElf_Phdr *segments;	/* the loadable ones */
	size_t nr_segments;
	u64 eh_frame_hdr;	/* file offset, or 0 */

	Dwfl *session;
	Dwfl_Module *module;
	char *debug_path;	/* of the file with its DWARF, once that is open */

	bool symtab_loaded;
	struct symtab symtab;
	struct jit_names *jit;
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
/* As dso_hold(), but says once why there is no file. */
bool dso_open(struct dso *dso);
/* Warns that the dso lacks something, unless it or too many others have had a warning. */
__printf(2, 3) void dso_warn(struct dso *dso, const char *fmt, ...);
/* The JIT map of a process. Without @use_file it gives no names, since its frames have them. */
struct dso *dso_get_jit_of(const struct address_space *space, bool use_file);
bool dso_offset_to_vaddr(const struct dso *dso, u64 offset, u64 *vaddr);
bool dso_vaddr_to_offset(const struct dso *dso, u64 vaddr, u64 *offset);
/* The executable segment that holds a file offset, or NULL. */
const GElf_Phdr *dso_code_segment(struct dso *dso, u64 offset);
void dso_note_missing_symbols(struct dso *dso);

/* find_file.c */
bool path_is_deleted(const char *path);
bool dso_find_file(struct dso *dso);
bool dso_has_build_id_of(const struct dso *dso, Elf *elf);
/* Takes over @fd, which may be negative. Makes it dso->file, if it is the file that ran. */
bool dso_try_file(struct dso *dso, int fd);
/* Opens dso->file once more, if it is still at its path. Returns -1 if not. */
int dso_reopen(const struct dso *dso, struct stat *status);

/* debug_data.c */
/* libdwfl's view of the file and its debug data, or NULL. */
Dwfl_Module *dso_module(struct dso *dso);
/* Gets dso->file from the servers in DEBUGINFOD_URLS. */
bool dso_download(struct dso *dso);

/* symtab.c, plt.c, jit.c */
struct symtab_entry *symtab_add(struct symtab *symtab, const char *name, u64 start, u64 size);
void symtab_add_plt(struct dso *dso);
/* Sorts the entries. Of those that begin together, or @by_overlap that overlap, one stays. */
void symtab_settle(struct symtab *symtab, bool by_overlap);
struct symtab_entry *symtab_search(const struct symtab *symtab, u64 offset);
struct symtab_entry *jit_find(struct dso *dso, u64 address);
void jit_note_missing_name(pid_t pid);
void jit_hint_missing_names(void);
void jit_free(struct jit_names *jit);
/* As dso_symbol(), but a miss causes no hint about debug symbols. */
const struct symtab_entry *symtab_find(struct dso *dso, u64 offset);
void symtab_free(struct symtab *symtab);

/* lines.c, cfi.c */
void dso_free_lines(struct dso *dso);
void dso_free_cfi_rows(struct dso *dso);
/* The function around @offset, by symbol or CFI. */
bool dso_function_range(struct dso *dso, u64 offset, u64 *start, u64 *size);

/* kept.c: each gives NULL or false for what the recording has not kept. */
const GElf_Phdr *kept_code_segment(const struct dso *dso, u64 offset);
/* Its symbol has no name if the function is known only from the CFI. */
const struct symtab_entry *kept_function(struct dso *dso, u64 offset);
bool kept_is_outermost(const struct dso *dso, u64 offset);
const struct line_list *kept_lines(const struct dso *dso, u64 offset);
void kept_free(struct kept_file *kept);

/* demangle.c */
/* A C, C++ or Rust symbol as its author would write it. The caller frees the result. */
char *demangle(const char *name);

#endif /* LBRTOOL_SYMBOLS_INTERNAL_H */
