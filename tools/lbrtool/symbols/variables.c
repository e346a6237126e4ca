// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "symbols/contents.h"
#include "symbols/internal.h"
#include "symbols/variables.h"
#include "util/alloc.h"

struct variables {
	struct variable {
		u64 vaddr, size;
		const char *name;
	} *all;			/* sorted */
	size_t count;
};

static struct hashmap by_dso;

static int compare_variables(const void *left, const void *right)
{
	const struct variable *a = left, *b = right;

	return compare_u64(a->vaddr, b->vaddr);
}

static const struct variables *variables_of(struct dso *dso)
{
	struct variables *variables = hashmap_get(&by_dso, &dso, sizeof(struct dso *));
	Dwfl_Module *module;
	int count;

	if (variables)
		return variables;
	variables = hashmap_get_or_new(&by_dso, &dso, sizeof(struct dso *), sizeof(*variables));
	module = dso_module(dso);
	count = dwfl_module_getsymtab(module);
	for (int i = 0; i < count; i++) {
		GElf_Sym symbol = { };
		u64 address;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL,
							   NULL);

		if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size &&
		    symbol.st_shndx != SHN_UNDEF)
			*array_add(variables->all, variables->count) =
				(struct variable){ symbol.st_value, symbol.st_size, name };
	}
	if (variables->count)
		qsort(variables->all, variables->count, sizeof(*variables->all), compare_variables);
	return variables;
}

/* A file's data follows its code. Much of it is anonymous memory, which names no file. */
char *variable_name(const struct address_space *space, u64 address)
{
	size_t below = count_up_to(space->mappings, space->nr_mappings, start, address);
	const struct mapping *code = below ? &space->mappings[below - 1] : NULL;
	const struct variables *variables;
	const struct variable *variable;
	u64 bias, offset;
	char *name;

	if (!code || !code->dso || !mapping_bias(code, &bias))
		return NULL;
	variables = variables_of(code->dso);
	below = count_up_to(variables->all, variables->count, vaddr, address - bias);
	if (!below)
		return NULL;
	variable = &variables->all[below - 1];
	offset = address - bias - variable->vaddr;
	if (offset >= variable->size)
		return NULL;
	name = demangle(variable->name);
	if (offset)
		text_append(&name, "+%" PRIu64, offset);
	return name;
}

static void free_variables(void *value)
{
	struct variables *variables = value;

	free(variables->all);
	free(variables);
}

void variables_forget(void)
{
	hashmap_clear(&by_dso, free_variables);
}
