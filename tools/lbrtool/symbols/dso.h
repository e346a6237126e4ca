/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SYMBOLS_DSO_H
#define LBRTOOL_SYMBOLS_DSO_H

#include "model/space.h"
#include "model/stack.h"

/*
 * A dso is one file of code. It is opened when first asked about, and lives
 * until dso_free_all(), as does every string and symbol that it hands out.
 */

#define BUILD_ID_MAX 20
/* What the kernel appends to the path of a file that has been unlinked. */
#define DELETED_SUFFIX " (deleted)"

struct dso_id {
	/* As the process saw it. May be "[vdso]", or end in " (deleted)". */
	const char *path;
	/* If given, a file with another build id yields a warning and no names. */
	u8 build_id[BUILD_ID_MAX];
	size_t build_id_size;
	/*
	 * A process that may still be alive, or 0. The file is looked for under
	 * its root first, and through its mapping if it was deleted.
	 */
	pid_t pid;
	u64 map_start, map_end;	/* of that mapping, if known */
	u64 inode;		/* likewise */
};

/* Equal files give the same pointer. */
struct dso *dso_get(const struct dso_id *id);
/* The names in a process's /tmp/perf-PID.map. Its offsets are addresses. */
struct dso *dso_get_jit(pid_t pid);
void dso_free_all(void);

const char *dso_path(const struct dso *dso);
/* In hex: the one given, else the file's, else NULL. */
const char *dso_build_id(struct dso *dso);

struct symbol {
	const char *name;	/* demangled; "read@plt" for a PLT entry */
	u64 start;		/* file offset */
	u64 size;
	bool is_plt;
};

/* The function that holds a file offset, or NULL. Reads no DWARF. @dso may be NULL. */
const struct symbol *dso_symbol(struct dso *dso, u64 offset);

/* Where the function that holds @offset begins, by symbol or else by CFI. @dso may be NULL. */
bool dso_function_start(struct dso *dso, u64 offset, u64 *start);
/* Whether the CFI says that this code has no caller, as in _start. @dso may be NULL. */
bool dso_is_outermost(struct dso *dso, u64 offset);

struct source_line {
	const char *function;	/* each may be NULL */
	const char *file;
	unsigned int line;
};

/*
 * The source lines at a file offset: inlined calls from the innermost out, then
 * the function that holds them. Returns how many; 0 without debug information.
 * Cached, but the first call for a file reads its DWARF. @dso may be NULL.
 */
size_t dso_source_lines(struct dso *dso, u64 offset, const struct source_line **lines);

/* The file's bytes from @offset on, with their count in @size; or NULL. */
const u8 *dso_bytes(struct dso *dso, u64 offset, size_t *size);

/* Prints at most one hint on getting symbols, if a lookup has found no name. */
void dso_hint_missing_symbols(void);

/* The offset at which to look a frame up. A return address may lie past its call's function. */
static inline u64 frame_lookup_offset(const struct frame *frame)
{
	return frame->offset - (frame->kind == FRAME_RETURN);
}

static inline const struct symbol *frame_symbol(const struct frame *frame)
{
	return dso_symbol(frame->dso, frame_lookup_offset(frame));
}

/*
 * The hardware records calls, not jumps. If @caller's call went to a function
 * other than the one that @callee is in, that function left by a tail call:
 * returns true and sets @left to its first instruction. PLT entries and thunks
 * do not count.
 */
bool frame_tail_call(const struct frame *caller, const struct frame *callee, struct frame *left);

/* The function's name, else "libc.so.6+0x1234", else "0x7f001234". The caller frees it. */
char *frame_label(const struct frame *frame);

/* space.c: from a process's addresses to its files. */
/* Adds the executable mappings in the text of /proc/@pid/maps. */
void space_parse_maps(struct address_space *space, pid_t pid, const char *text);
/* Adds the segment of code that holds a frame whose file and offset are known. */
void space_map_frame(struct address_space *space, const struct frame *frame);
/* From its address, sets the dso and offset of a user frame, or the name of a kernel frame. */
void space_resolve(const struct address_space *space, struct frame *frame);

#endif /* LBRTOOL_SYMBOLS_DSO_H */
