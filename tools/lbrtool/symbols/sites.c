// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "symbols/dso.h"
#include "symbols/sites.h"
#include "util/alloc.h"

/* A call that went elsewhere proves a tail call only if both frames are true neighbours. */
static bool find_tail_caller(const struct stack *stack, size_t index, struct frame *left)
{
	const struct frame *caller = &stack->frames[index], *callee = caller;

	if (stack->flags & STACK_FLAG_UNVERIFIED || caller->kind == FRAME_SIGNAL)
		return false;
	do {
		if (callee == stack->frames)
			return false;
	} while ((--callee)->domain == FRAME_RUNTIME);
	return !callee->gap_follows && frame_tail_call(caller, callee, left);
}

size_t frame_sites(const struct stack *stack, size_t index, bool source_lines,
		   struct site sites[MAX_FRAME_SITES])
{
	const struct frame *frame = &stack->frames[index];
	const struct frame_name *name = frame_name_of(frame->name);
	const struct symbol *symbol = frame_symbol(frame);
	struct site own = {
		.function = symbol ? symbol->name : name->function,
		.source_file = name->source_file, .line = name->line, .frame = *frame,
	};
	const struct source_line *lines = NULL;
	size_t nr = 0, nr_lines = 0;
	struct frame left;

	if (frame->domain != FRAME_USER)
		own.kind = frame->domain == FRAME_KERNEL ? SITE_KERNEL : SITE_RUNTIME;
	else if (find_tail_caller(stack, index, &left))
		sites[nr++] = (struct site){
			SITE_TAIL_CALLER, frame_symbol(&left)->name, .frame = left,
		};
	if (source_lines)
		nr_lines = dso_source_lines(frame->dso, frame_lookup_offset(frame), &lines);
	for (; nr_lines > 1; nr_lines--, lines++)
		if (lines->function && nr + 1 < MAX_FRAME_SITES)
			sites[nr++] = (struct site){
				SITE_INLINED, lines->function, lines->file, lines->line,
				.frame = *frame,
			};
	if (nr_lines) {
		own.function = own.function ?: lines->function;
		own.source_file = lines->file;
		own.line = lines->line;
	}
	/* The gap follows the outermost site alone. */
	for (size_t i = 0; i < nr; i++)
		sites[i].frame.gap_follows = false;
	sites[nr++] = own;
	return nr;
}

/* Takes over @label. */
static const struct site *intern_site(struct site_table *table, struct site site, char *label)
{
	const char *file = site.source_file ?: "";
	/* The key is these words, the file and the label. Namesakes differ only in the first. */
	u64 words[] = {
		site.frame.dso ? site.frame.offset : site.frame.address, (uintptr_t)site.frame.dso,
		(u64)site.line << 32 | site.kind << 1 | site.frame.gap_follows,
	};
	size_t size = sizeof(words) + strlen(file) + 1 + strlen(label);
	char *key = xmalloc(size + 1);
	struct hashmap_entry *entry, *namesake;

	stpcpy(stpcpy(mempcpy(key, words, sizeof(words)), file) + 1, label);
	entry = hashmap_insert(&table->sites_by_key, key, size);
	if (entry->value) {
		free(label);
	} else {
		entry->value = xmalloc(sizeof(site));
		namesake = hashmap_insert(&table->sites_by_name, key + sizeof(*words),
					  size - sizeof(*words));
		namesake->value = namesake->value ?: entry->value;
		site.namesake = namesake->value;
		site.label = label;
		site.id = table->nr_sites;
		*array_add(table->sites, table->nr_sites) = memcpy(entry->value, &site,
								   sizeof(site));
	}
	free(key);
	return entry->value;
}

static const struct site_list *intern_list(struct site_table *table, const struct site **sites,
					   size_t depth, u32 flags, unsigned int variant)
{
	size_t *key = xcalloc(depth + 1, sizeof(*key));
	struct hashmap_entry *entry;

	key[depth] = (u64)variant << 32 | flags;
	for (size_t i = 0; i < depth; i++)
		key[i] = sites[i]->namesake->id;
	entry = hashmap_insert(&table->lists, key, (depth + 1) * sizeof(*key));
	if (!entry->value) {
		struct site_list *list = xmalloc(sizeof(*list) + depth * sizeof(struct site *));

		list->flags = flags;
		list->depth = depth;
		for (size_t i = 0; i < depth; i++)
			list->sites[i] = sites[i];
		entry->value = list;
	}
	free(key);
	return entry->value;
}

static void move_to_function_start(struct frame *frame)
{
	u64 offset = frame->offset;

	if (dso_function_start(frame->dso, offset, &frame->offset))
		frame->address -= offset - frame->offset;
}

const struct site_list *sites_of_stack(struct site_table *table, const struct stack *stack,
				       unsigned int variant, bool preempted)
{
	const struct site **sites = NULL;
	const struct site_list *list;
	size_t depth = 0;

	for (size_t i = 0; i < stack->nr_frames; i++) {
		bool anywhere = preempted && !i;
		struct site found[MAX_FRAME_SITES];
		size_t nr = frame_sites(stack, i, table->source_lines && !anywhere, found);

		if (anywhere)
			move_to_function_start(&found->frame);
		for (const struct site *site = found; site < found + nr; site++) {
			char *label = site->function ? xstrdup(site->function) :
						       frame_label(&site->frame);

			*array_add(sites, depth) = intern_site(table, *site, label);
		}
	}
	list = intern_list(table, sites, depth, stack->flags & STACK_FLAGS_FLAWED, variant);
	free(sites);
	return list;
}

const struct site *sites_mark(struct site_table *table, const char *word)
{
	return intern_site(table, (struct site){ .kind = SITE_MARK }, xasprintf("[%s]", word));
}

void sites_free(struct site_table *table)
{
	for (size_t i = 0; i < table->nr_sites; i++)
		free(table->sites[i]->label);
	free(table->sites);
	hashmap_clear(&table->sites_by_key, free);
	hashmap_clear(&table->sites_by_name, NULL);
	hashmap_clear(&table->lists, free);
}
