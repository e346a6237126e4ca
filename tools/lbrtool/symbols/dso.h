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
/* The stamp of a file that could not be read while it was recorded. No file has it. */
#define STAMP_UNKNOWN 1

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

	/* These tell a file in a recording from a later one, if it has no build id. */
	u64 stamp;		/* from dso_stamp(), if the recording has it; else 0 */
	u64 recorded_ns;	/* its end, since 1970; UINT64_MAX if unknown; 0 if none */
	u64 device;		/* of the inode, if it was recorded on this kernel; else 0 */
};

/* Equal files give the same pointer. */
struct dso *dso_get(const struct dso_id *id);
/* The names in a process's /tmp/perf-PID.map. Its offsets are addresses. */
struct dso *dso_get_jit(pid_t pid);
void dso_free_all(void);
/*
 * What is worked out about an instruction is cached. A preempted thread can be at any of
 * them, so a program that runs for long calls this whenever it holds no such result.
 */
void dso_trim_caches(void);
/* Opens the file now, in silence, while its process can still lead to it. @dso may be NULL. */
bool dso_hold(struct dso *dso);
/* Whether the open file has been written to since, so that its bytes must not be touched. */
bool dso_was_overwritten(const struct dso *dso);
/* As dso_get() and dso_hold(), for a file that a process has mapped a moment ago. */
struct dso *dso_get_current(const struct dso_id *id);

const char *dso_path(const struct dso *dso);
/* In hex: the one given, else the file's, else NULL. */
const char *dso_build_id(struct dso *dso);
/* The reverse of that form. Returns the number of bytes. */
size_t build_id_parse(const char *hex, u8 build_id[BUILD_ID_MAX]);
/* What a recording stores to know a file without a build id again. 0 if the file has one. */
u64 dso_stamp(struct dso *dso);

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

/* If lookups have found no name, prints once how to get them: for files, and for JIT code. */
void dso_hint_missing_symbols(void);
/* Warns why some JIT code has no names. That takes the place of the general hint. */
__printf(1, 2) void jit_warn(const char *fmt, ...);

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

/* moved_code.c: for code that was copied to anonymous memory, and runs at its old address. */
enum code_match { CODE_DIFFERS, CODE_MATCHES, CODE_UNREADABLE };

/* Whether the kernel's name for a mapping means memory that belongs to no file. */
bool path_is_anonymous(const char *path);
/*
 * Compares the anonymous memory @moved with the code that a file would have there. @part is
 * a mapping of the file's start or of its code. Unless they differ, @moved becomes a mapping
 * of that code.
 */
enum code_match find_moved_code(pid_t pid, const struct mapping *part, struct mapping *moved);

/* space.c: from a process's addresses to its files. */
/* Adds the executable mappings in the text of /proc/@pid/maps. */
void space_parse_maps(struct address_space *space, pid_t pid, const char *text);
/* Adds the segment of code that holds a frame whose file and offset are known. */
void space_map_frame(struct address_space *space, const struct frame *frame);
/* Whether a JIT compiler may have its code there: in anonymous memory, or in a memfd. */
bool mapping_may_be_generated(const struct mapping *mapping);
/* From its address, sets the dso and offset of a user frame, or the name of a kernel frame. */
void space_resolve(const struct address_space *space, struct frame *frame);

#endif /* LBRTOOL_SYMBOLS_DSO_H */
