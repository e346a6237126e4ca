// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "symbols/dso.h"
#include "symbols/functions.h"
#include "util/alloc.h"

/* In place of a file offset. */
#define LUMPED_USER	UINT64_MAX
#define LUMPED_KERNEL	(UINT64_MAX - 1)

struct place_key {
	struct dso *dso;
	u64 offset;
};

static char *lump_name(const struct function *function)
{
	const char *file;

	if (!function->dso)
		return xstrdup(function->is_kernel ? "[kernel]" : "[unknown]");
	file = basename(dso_path(function->dso));
	return file[0] == '[' ? xstrdup(file) : xasprintf("[%s]", file);
}

static struct function *function_at(struct functions *functions, struct place_key start)
{
	struct hashmap_entry *entry = hashmap_insert(&functions->by_start, &start, sizeof(start));
	struct frame first = { .dso = start.dso, .offset = start.offset };
	struct function *function = entry->value;

	if (function)
		return function;
	function = xcalloc(1, sizeof(*function));
	function->id = functions->count;
	function->dso = start.dso;
	function->start = start.offset;
	function->lumped = start.offset >= LUMPED_KERNEL;
	function->is_kernel = start.offset == LUMPED_KERNEL;
	if (function->lumped) {
		function->name = lump_name(function);
	} else {
		const struct symbol *symbol = frame_symbol(&first);

		function->name = frame_label(&first);
		function->is_plt = symbol && symbol->is_plt;
	}
	*array_add(functions->all, functions->count) = function;
	entry->value = function;
	return function;
}

const struct function *functions_find(struct functions *functions, const struct frame *place)
{
	struct place_key key = { place->dso, place->offset };
	struct hashmap_entry *entry;

	if (!place->dso) {
		key.offset = is_kernel_address(place->address) ? LUMPED_KERNEL : LUMPED_USER;
		return function_at(functions, key);
	}
	entry = hashmap_insert(&functions->by_place, &key, sizeof(key));
	if (!entry->value) {
		if (!dso_function_start(place->dso, place->offset, &key.offset))
			key.offset = LUMPED_USER;
		entry->value = function_at(functions, key);
	}
	return entry->value;
}

void functions_clear(struct functions *functions)
{
	for (size_t i = 0; i < functions->count; i++) {
		free(functions->all[i]->name);
		free(functions->all[i]);
	}
	free(functions->all);
	hashmap_clear(&functions->by_place, NULL);
	hashmap_clear(&functions->by_start, NULL);
}

char *place_label(const struct frame *place)
{
	const struct symbol *symbol = frame_symbol(place);

	if (!symbol || place->offset == symbol->start)
		return frame_label(place);
	return xasprintf("%s+%#" PRIx64, symbol->name, place->offset - symbol->start);
}
