// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "symbols/dso.h"
#include "symbols/internal.h"
#include "symbols/ksyms.h"
#include "util/alloc.h"

/* A maps file escapes newlines in paths, and nothing else. */
static void unescape_newlines(char *path)
{
	while ((path = strstr(path, "\\012"))) {
		*path++ = '\n';
		memmove(path, path + 3, strlen(path + 3) + 1);
	}
}

/* START-END PERMS OFFSET DEVICE INODE PATH */
static void parse_maps_line(struct address_space *space, pid_t pid, char *line)
{
	struct mapping mapping = { .start = strtoull(line, &line, 16) };
	u64 inode;

	if (*line != '-')
		return;
	mapping.end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 6) < 6 || line[3] != 'x')
		return;
	mapping.offset = strtoull(line + 5, &line, 16);
	line = strchrnul(line + strspn(line, " "), ' ');
	inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	if (line[0] == '/' || !strcmp(line, "[vdso]")) {
		unescape_newlines(line);
		mapping.dso = dso_get(&(struct dso_id){
			.path = line,
			.pid = pid,
			.map_start = mapping.start,
			.map_end = mapping.end,
			.inode = inode,
		});
	}
	space_map(space, &mapping);
}

void space_parse_maps(struct address_space *space, pid_t pid, const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *line;

	space->pid = pid;
	while ((line = strsep(&rest, "\n")))
		parse_maps_line(space, pid, line);
	free(copy);
}

void space_map_frame(struct address_space *space, const struct frame *frame)
{
	const GElf_Phdr *segment;
	u64 start;

	if (space_find(space, frame->address))
		return;
	segment = dso_code_segment(frame->dso, frame->offset);
	if (!segment)
		return;
	start = frame->address - (frame->offset - segment->p_offset);
	space_map(space, &(struct mapping){
		.start = start,
		.end = start + segment->p_filesz,
		.offset = segment->p_offset,
		.dso = frame->dso,
	});
}

void space_resolve(const struct address_space *space, struct frame *frame)
{
	const struct mapping *mapping = space_find(space, frame->address);

	if (frame->domain == FRAME_KERNEL && !frame->name) {
		const struct ksym *symbol = ksyms_find_frame(space->kernel, frame);

		if (symbol)
			frame->name = kernel_name_id(symbol->name);
	}
	if (frame->domain != FRAME_USER)
		return;
	if (mapping && mapping->dso) {
		frame->dso = mapping->dso;
		frame->offset = frame->address - mapping->start + mapping->offset;
		return;
	}
	frame->dso = space->pid ? dso_get_jit(space->pid) : NULL;
	frame->offset = frame->address;
	if (!symtab_find(frame->dso, frame_lookup_offset(frame))) {
		frame->dso = NULL;
		frame->offset = 0;
	}
}
