// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <string.h>

#include "symbols/ksyms.h"
#include "util/alloc.h"
#include "util/bytes.h"
#include "util/file.h"

/* kallsyms has no sizes, so a function ends at the next one, or after this much. */
#define MAX_FUNCTION_SIZE (256U << 10)

void ksyms_add(struct ksyms *ksyms, u64 address, u32 size, const char *name)
{
	*array_add(ksyms->symbols, ksyms->count) = (struct ksym){ address, size, xstrdup(name) };
	ksyms->unsorted = true;
}

/* Where two names share an address, the one with fewer leading underscores is found. */
static int compare_symbols(const void *left, const void *right)
{
	const struct ksym *a = left, *b = right;

	return a->address != b->address ? compare_u64(a->address, b->address) :
					  compare_u64(strspn(b->name, "_"), strspn(a->name, "_"));
}

static void sort_symbols(struct ksyms *ksyms)
{
	if (ksyms->unsorted)
		qsort(ksyms->symbols, ksyms->count, sizeof(*ksyms->symbols), compare_symbols);
	ksyms->unsorted = false;
}

void ksyms_load_running(struct ksyms *ksyms)
{
	char *text = file_read(NULL, "/proc/kallsyms");
	char *rest = text, *line;

	while ((line = strsep(&rest, "\n"))) {
		u64 address = strtoull(line, &line, 16);

		/* What is left is " T name", perhaps with a tab and a module. */
		if (strlen(line) < 4 || !strchr("tTwW", line[1]))
			continue;
		line[strcspn(line, "\t")] = '\0';
		/* The start of a section has the address of its first function. */
		if (!strstr(line, "_text_start") && !strstr(line, "_text_end"))
			ksyms_add(ksyms, address, address ? MAX_FUNCTION_SIZE : 0, line + 3);
	}
	free(text);

	sort_symbols(ksyms);
	for (size_t i = 1; i < ksyms->count; i++) {
		struct ksym *symbol = &ksyms->symbols[i - 1];

		symbol->size = min_u64(symbol->size, symbol[1].address - symbol->address);
	}
}

const struct ksym *ksyms_find(struct ksyms *ksyms, u64 address)
{
	size_t low;

	sort_symbols(ksyms);
	low = count_up_to(ksyms->symbols, ksyms->count, address, address);
	if (!low || address - ksyms->symbols[low - 1].address >= ksyms->symbols[low - 1].size)
		return ksyms->fallback ? ksyms->fallback(ksyms->context, address) : NULL;
	return &ksyms->symbols[low - 1];
}

const struct ksym *ksyms_find_frame(struct ksyms *ksyms, const struct frame *frame)
{
	/* A return address may lie just past its function. */
	return ksyms ? ksyms_find(ksyms, frame->address - (frame->kind == FRAME_RETURN)) : NULL;
}

const struct ksym *ksyms_find_clone(const struct ksyms *ksyms, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < ksyms->count; i++) {
		const char *found = ksyms->symbols[i].name;

		if (!strncmp(found, name, length) && (!found[length] || found[length] == '.') &&
		    !strstr(found, ".cold") && !strstr(found, ".part"))
			return &ksyms->symbols[i];
	}
	return NULL;
}

u64 ksyms_address(const struct ksyms *ksyms, const char *name)
{
	for (size_t i = 0; i < ksyms->count; i++)
		if (!strcmp(ksyms->symbols[i].name, name))
			return ksyms->symbols[i].address;
	return 0;
}

void ksyms_free(struct ksyms *ksyms)
{
	for (size_t i = 0; i < ksyms->count; i++)
		free(ksyms->symbols[i].name);
	free(ksyms->symbols);
	*ksyms = (struct ksyms){};
}

size_t running_kernel_build_id(u8 id[BUILD_ID_MAX])
{
	size_t size = 0, found = 0;
	char *notes = file_read(&size, "/sys/kernel/notes");
	struct bytes bytes = bytes_over(notes, notes ? size : 0);

	while (bytes.left && !found) {
		const void *name, *description;
		Elf64_Nhdr note;

		bytes_copy(&bytes, &note, sizeof(note));
		name = bytes_take(&bytes, (note.n_namesz + 3ULL) & ~3ULL);
		description = bytes_take(&bytes, (note.n_descsz + 3ULL) & ~3ULL);
		if (name && description && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) && !strcmp(name, ELF_NOTE_GNU)) {
			found = min_u64(note.n_descsz, BUILD_ID_MAX);
			memcpy(id, description, found);
		}
	}
	free(notes);
	return found;
}
