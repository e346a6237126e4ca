// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "symbols/internal.h"
#include "symbols/kept.h"
#include "util/alloc.h"

struct kept_file {
	GElf_Phdr *segments;
	size_t nr_segments;
	struct symtab functions;
	bool sorted;
	struct hashmap outermost;	/* a set of offsets */
	struct hashmap lines;		/* offset -> struct line_list, which owns no text here */
	struct hashmap texts;		/* a set, which owns every string */
};

bool dso_can_be_kept(struct dso *dso)
{
	if (!dso_open(dso))
		return false;
	if (!dso_was_overwritten(dso))
		return true;
	dso_warn(dso, "%s was overwritten during the recording, so its names are not kept",
		 dso->id.path);
	return false;
}

bool dso_describe_code_segment(struct dso *dso, size_t index, u64 *offset, u64 *size)
{
	for (size_t i = 0; i < dso->nr_segments; i++) {
		if (!(dso->segments[i].p_flags & PF_X) || index--)
			continue;
		*offset = dso->segments[i].p_offset;
		*size = dso->segments[i].p_filesz;
		return true;
	}
	return false;
}

bool dso_describe_function(struct dso *dso, u64 offset, struct symbol *symbol,
			   const char **raw_name)
{
	const struct symtab_entry *entry = symtab_find(dso, offset);

	*symbol = entry ? entry->symbol : (struct symbol){ };
	*raw_name = entry ? entry->raw_name : NULL;
	return entry || dso_function_range(dso, offset, &symbol->start, &symbol->size);
}

static struct kept_file *kept_of(struct dso *dso)
{
	if (!dso->kept)
		dso->kept = xcalloc(1, sizeof(*dso->kept));
	return dso->kept;
}

static const char *keep_text(struct kept_file *kept, const char *text)
{
	return text ? hashmap_insert(&kept->texts, text, strlen(text))->key : NULL;
}

void dso_keep_code_segment(struct dso *dso, u64 offset, u64 size)
{
	struct kept_file *kept = kept_of(dso);

	*array_add(kept->segments, kept->nr_segments) = (GElf_Phdr){
		.p_type = PT_LOAD, .p_flags = PF_X, .p_offset = offset, .p_filesz = size,
	};
}

void dso_keep_function(struct dso *dso, const struct symbol *symbol, const char *raw_name)
{
	struct kept_file *kept = kept_of(dso);
	struct symtab_entry *entry;

	entry = symtab_add(&kept->functions, keep_text(kept, raw_name ?: ""), symbol->start,
			   symbol->size);
	entry->symbol.name = keep_text(kept, symbol->name);
	entry->symbol.is_plt = symbol->is_plt;
	/* Of two recordings of one file, the one that was made with debug symbols wins. */
	entry->rank = !symbol->name;
	kept->sorted = false;
}

void dso_keep_outermost(struct dso *dso, u64 offset)
{
	hashmap_insert(&kept_of(dso)->outermost, &offset, sizeof(offset))->value = dso;
}

void dso_keep_line(struct dso *dso, u64 offset, size_t index, const struct source_line *line)
{
	struct kept_file *kept = kept_of(dso);
	struct line_list *list = hashmap_get_or_new(&kept->lines, &offset, sizeof(offset),
						    sizeof(*list));

	if (index == list->nr)
		*array_add(list->lines, list->nr) = (struct source_line){
			keep_text(kept, line->function), keep_text(kept, line->file), line->line,
		};
}

const GElf_Phdr *kept_code_segment(const struct dso *dso, u64 offset)
{
	for (size_t i = 0; dso && dso->kept && i < dso->kept->nr_segments; i++)
		if (offset - dso->kept->segments[i].p_offset < dso->kept->segments[i].p_filesz)
			return &dso->kept->segments[i];
	return NULL;
}

const struct symtab_entry *kept_function(struct dso *dso, u64 offset)
{
	if (!dso || !dso->kept)
		return NULL;
	if (!dso->kept->sorted)
		symtab_settle(&dso->kept->functions, false);
	dso->kept->sorted = true;
	return symtab_search(&dso->kept->functions, offset);
}

bool kept_is_outermost(const struct dso *dso, u64 offset)
{
	return dso && dso->kept && hashmap_get(&dso->kept->outermost, &offset, sizeof(offset));
}

const struct line_list *kept_lines(const struct dso *dso, u64 offset)
{
	return dso->kept ? hashmap_get(&dso->kept->lines, &offset, sizeof(offset)) : NULL;
}

static void free_list(void *value)
{
	struct line_list *list = value;

	free(list->lines);
	free(list);
}

void kept_free(struct kept_file *kept)
{
	if (!kept)
		return;
	free(kept->segments);
	free(kept->functions.entries);
	hashmap_clear(&kept->outermost, NULL);
	hashmap_clear(&kept->lines, free_list);
	hashmap_clear(&kept->texts, NULL);
	free(kept);
}
