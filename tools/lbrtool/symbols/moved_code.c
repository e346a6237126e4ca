// SPDX-License-Identifier: GPL-2.0
/*
 * To run on huge pages, a program copies its code to other memory at the same address. The
 * kernel then no longer knows the file. A JIT compiler may also get memory where a library
 * once was, so the code is compared with the file's.
 */
#include <string.h>

#include "host/killable.h"
#include "symbols/internal.h"

#define COMPARED_SIZE 1024

bool path_is_anonymous(const char *path)
{
	return (path[0] != '/' && strcmp(path, "[vdso]") != 0) || !strncmp(path, "//", 2) ||
	       !strncmp(path, "/dev/zero", 9) || !strncmp(path, "/anon_hugepage", 14);
}

/* Cuts @moved down to the file's code in it. @bias is what the file's addresses were moved by. */
static bool clip_to_code(struct dso *dso, u64 bias, struct mapping *moved)
{
	for (size_t i = 0; i < dso->nr_segments; i++) {
		const GElf_Phdr *segment = &dso->segments[i];
		u64 start = bias + segment->p_vaddr, end = start + segment->p_filesz;

		if (!(segment->p_flags & PF_X) || start >= moved->end || end <= moved->start)
			continue;
		moved->start = max_u64(moved->start, start);
		moved->end = min_u64(moved->end, end);
		moved->offset = segment->p_offset + moved->start - start;
		moved->dso = dso;
		return true;
	}
	return false;
}

static enum code_match compare_code(pid_t pid, const struct mapping *moved)
{
	size_t size = 0;
	const u8 *file = dso_bytes(moved->dso, moved->offset, &size);
	u8 memory[COMPARED_SIZE];

	size = min_u64(min_u64(size, sizeof(memory)), moved->end - moved->start);
	if (!size || killable_read_memory(pid, memory, size, moved->start) != (ssize_t)size)
		return CODE_UNREADABLE;
	return memcmp(memory, file, size) ? CODE_DIFFERS : CODE_MATCHES;
}

enum code_match find_moved_code(pid_t pid, const struct mapping *part, struct mapping *moved)
{
	struct dso *dso = part->dso;

	if (!dso_hold(dso))
		return CODE_DIFFERS;
	/* A mapping begins at a page, which may be before its segment does. */
	for (size_t i = 0; i < dso->nr_segments; i++) {
		const GElf_Phdr *segment = &dso->segments[i];
		u64 bias = part->start - part->offset + segment->p_offset - segment->p_vaddr;

		if (part->offset < segment->p_offset + segment->p_filesz &&
		    (!part->offset || segment->p_flags & PF_X))
			return clip_to_code(dso, bias, moved) ? compare_code(pid, moved) :
								CODE_DIFFERS;
	}
	return CODE_DIFFERS;
}
