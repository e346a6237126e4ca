// SPDX-License-Identifier: GPL-2.0
/*
 * The memory and the mappings of a core. A core names each file by its path, where
 * another file may be by now. But it also has the first page of each, with the build
 * id: only a file that agrees with that may give names.
 */
#include <string.h>
#include <sys/stat.h>

#include "source/file/coredump/core.h"
#include "symbols/elf_file.h"
#include "util/alloc.h"
#include "util/error.h"

#define HEADER_PAGE_SIZE 4096

struct mapper {
	const struct core *core;
	const char *header_path;	/* the latest mapping of a file's start */
	u64 header_address;
	const char *first_refused;
	size_t nr_refused;
};

static const GElf_Phdr *core_segment(const struct core *core, u64 address)
{
	size_t count = count_up_to(core->segments, core->nr_segments, p_vaddr, address);
	const GElf_Phdr *segment = count ? &core->segments[count - 1] : NULL;

	return segment && address - segment->p_vaddr < segment->p_memsz ? segment : NULL;
}

const u8 *core_memory(const struct core *core, u64 address, size_t *size)
{
	const GElf_Phdr *segment = core_segment(core, address);
	u64 skip, present;

	if (!segment || segment->p_offset >= core->size)
		return NULL;
	skip = address - segment->p_vaddr;
	present = min_u64(segment->p_filesz, core->size - segment->p_offset);
	if (skip >= present)
		return NULL;
	*size = present - skip;
	return core->bytes + segment->p_offset + skip;
}

static void read_build_id(const u8 *header, size_t size, struct dso_id *id)
{
	struct elf_file file = { };

	if (elf_file_from_image(&file, xmemdup(header, size), size))
		id->build_id_size = elf_build_id(file.elf, id->build_id);
	elf_file_close(&file);
}

/* For a file without a build id: whether it has the dumped first page, and predates the core. */
static bool is_unchanged(const struct core *core, struct dso *dso, const u8 *header, size_t size)
{
	struct stat status;
	size_t file_size;
	const u8 *file = dso_bytes(dso, 0, &file_size);

	return file && !memcmp(file, header, min_u64(size, file_size)) &&
	       !stat(dso_path(dso), &status) && status.st_ctime <= core->written;
}

/* @header_address is 0 if the start of the file was not mapped. */
static struct dso *identify(const struct core *core, const char *path, u64 header_address)
{
	struct dso_id id = { .path = path };
	size_t size;
	const u8 *header = header_address ? core_memory(core, header_address, &size) : NULL;
	struct dso *dso;

	if (!header || size < HEADER_PAGE_SIZE)
		return NULL;
	read_build_id(header, HEADER_PAGE_SIZE, &id);
	dso = dso_get(&id);
	return id.build_id_size || is_unchanged(core, dso, header, HEADER_PAGE_SIZE) ? dso : NULL;
}

static void map_file(struct mapper *mapper, struct mapping *mapping, const char *path,
		     struct address_space *space)
{
	const GElf_Phdr *segment = core_segment(mapper->core, mapping->start);

	if (!mapping->offset) {
		mapper->header_path = path;
		mapper->header_address = mapping->start;
	}
	if (!segment || !(segment->p_flags & PF_X))
		return;
	mapping->dso = identify(mapper->core, path,
				strcmp(path, mapper->header_path) ? 0 : mapper->header_address);
	if (!mapping->dso && !mapper->nr_refused++)
		mapper->first_refused = path;
	space_map(space, mapping);
}

/* A count, the page size, a start, end and page offset for each mapping, and then their paths. */
bool core_map_files(const struct core *core, const u8 *note, size_t size,
		    struct address_space *space)
{
	struct mapper mapper = { .core = core, .header_path = "" };
	const char *path, *end = (const char *)note + size;
	size_t word = core->word_size;
	u64 count, page_size;

	if (size < 2 * word)
		return false;
	count = load_number(note, word);
	page_size = load_number(note + word, word);
	if (count > (size - 2 * word) / (3 * word))
		return false;
	path = (const char *)note + (2 + 3 * count) * word;
	for (const u8 *row = note + 2 * word; count--; row += 3 * word) {
		const char *path_end = memchr(path, '\0', end - path);
		struct mapping mapping = {
			.start = load_number(row, word),
			.end = load_number(row + word, word),
			.offset = load_number(row + 2 * word, word) * page_size,
		};

		if (!path_end)
			return false;
		map_file(&mapper, &mapping, path, space);
		path = path_end + 1;
	}
	if (mapper.nr_refused)
		pr_warn("no names for %s%s: the core has no build id to show that it is the file that ran (link with --build-id, keep bit 4 of coredump_filter set, and dump whole cores)",
			mapper.first_refused, mapper.nr_refused > 1 ? " and others" : "");
	return true;
}

void core_map_vdso(const struct core *core, const u8 *note, size_t size,
		   struct address_space *space)
{
	size_t word = core->word_size;

	for (; size >= 2 * word; note += 2 * word, size -= 2 * word) {
		u64 start = load_number(note + word, word);
		const GElf_Phdr *segment = core_segment(core, start);

		if (load_number(note, word) == AT_SYSINFO_EHDR && segment)
			space_map(space, &(struct mapping){
				.start = start,
				.end = segment->p_vaddr + segment->p_memsz,
				.dso = identify(core, "[vdso]", start),
			});
	}
}
