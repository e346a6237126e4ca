// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "symbols/dso.h"
#include "symbols/internal.h"
#include "symbols/ksyms.h"
#include "util/alloc.h"

/* No file has its code further than this from its start. */
#define MAX_FILE_SPAN (4ULL << 30)

/* A maps file escapes newlines in paths, and nothing else. */
static void unescape_newlines(char *path)
{
	while ((path = strstr(path, "\\012"))) {
		*path++ = '\n';
		memmove(path, path + 3, strlen(path + 3) + 1);
	}
}

struct maps_parser {
	struct address_space *space;
	struct dso_id last_file;	/* the latest mapping of a file's start, if it has a path */
};

/* Code that was moved to huge pages lies after the start of its file, and has no name. */
static void add_moved_code(struct maps_parser *parser, struct mapping moved)
{
	const struct dso_id *file = &parser->last_file;
	struct mapping start = { .start = file->map_start, .end = file->map_end };

	if (!file->path || moved.start - start.start > MAX_FILE_SPAN)
		return;
	start.dso = dso_get(file);
	if (find_moved_code(file->pid, &start, &moved) == CODE_MATCHES)
		space_map(parser->space, &moved);
}

/* START-END PERMS OFFSET DEVICE INODE PATH */
static void parse_maps_line(struct maps_parser *parser, char *line)
{
	struct mapping mapping = { .start = strtoull(line, &line, 16) };
	struct dso_id file = { .pid = parser->space->pid, .map_start = mapping.start };
	bool is_code, is_file;

	if (*line != '-')
		return;
	mapping.end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 6) < 6)
		return;
	is_code = line[3] == 'x';
	mapping.offset = strtoull(line + 5, &line, 16);
	line = strchrnul(line + strspn(line, " "), ' ');
	file.map_end = mapping.end;
	file.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	unescape_newlines(line);
	file.path = line;
	is_file = !path_is_anonymous(line);
	if (is_code) {
		mapping.dso = is_file ? dso_get(&file) : NULL;
		space_map(parser->space, &mapping);
		/* A file in hugetlbfs or a memfd may hold the copy. Both are deleted. */
		if (!is_file || (path_is_deleted(line) && !dso_hold(mapping.dso)))
			add_moved_code(parser, mapping);
	}
	if (is_file && !mapping.offset && file.pid)
		parser->last_file = file;
}

void space_parse_maps(struct address_space *space, pid_t pid, const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *line;
	struct maps_parser parser = { .space = space };

	space->pid = pid;
	while ((line = strsep(&rest, "\n")))
		parse_maps_line(&parser, line);
	root_forget(pid);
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

bool mapping_may_be_generated(const struct mapping *mapping)
{
	return !mapping->dso || (path_is_deleted(dso_path(mapping->dso)) &&
				 !dso_build_id(mapping->dso) && !mapping->dso->file.elf &&
				 !mapping->dso->kept);
}

/* A frame that has a name got it from a recording, which knows what the map said at the time. */
static bool locate_in_jit_map(const struct address_space *space, struct frame *frame)
{
	if (!space->pid)
		return false;
	frame->dso = dso_get_jit_of(space, !frame->name);
	frame->offset = frame->address;
	return frame_name_of(frame->name)->function ||
	       symtab_find(frame->dso, frame_lookup_offset(frame));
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
	if ((!mapping || mapping_may_be_generated(mapping)) && locate_in_jit_map(space, frame))
		return;
	if (mapping && !mapping->dso)
		jit_note_missing_name(space->pid);
	frame->dso = mapping ? mapping->dso : NULL;
	frame->offset = frame->dso ? frame->address - mapping->start + mapping->offset : 0;
}
