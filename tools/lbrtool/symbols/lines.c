// SPDX-License-Identifier: GPL-2.0
/* From file offsets to source lines and inlined calls, by DWARF. */
#include <dwarf.h>
#include <string.h>

#include "symbols/go_table.h"
#include "symbols/internal.h"
#include "util/alloc.h"

#define MAX_SCOPE_DEPTH 256

static bool find_unit(Dwarf *dwarf, u64 vaddr, Dwarf_Die *unit)
{
	Dwarf_CU *cu = NULL;

	if (dwarf_addrdie(dwarf, vaddr, unit))
		return true;
	/* clang writes no .debug_aranges. */
	while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, unit, NULL))
		if (dwarf_haspc(unit, vaddr) > 0)
			return true;
	return false;
}

static u64 attribute_number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name;

	name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	/* Only C++ and Rust linkage names are used. In C, one is an internal alias. */
	if (name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
		return demangle(name);
	name = dwarf_diename(die);
	return name ? xstrdup(name) : NULL;
}

/* Names the list's last line after @function. If that was inlined, adds the line of its call. */
static void add_function(struct line_list *list, Dwarf_Die *unit, Dwarf_Die *function)
{
	struct source_line *line = &list->lines[list->nr - 1];
	Dwarf_Files *files;

	if (line->function)
		return;
	line->function = function_name(function);
	if (dwarf_tag(function) != DW_TAG_inlined_subroutine)
		return;
	line = array_add(list->lines, list->nr);
	line->line = attribute_number(function, DW_AT_call_line);
	if (!dwarf_getsrcfiles(unit, &files, NULL))
		line->file = dwarf_filesrc(files, attribute_number(function, DW_AT_call_file),
					   NULL, NULL);
}

/* Adds the functions around @vaddr below @parent, innermost first. */
static bool add_scopes(struct line_list *list, Dwarf_Die *unit, Dwarf_Die *parent, u64 vaddr,
		       unsigned int depth)
{
	Dwarf_Die die;

	if (depth > MAX_SCOPE_DEPTH || dwarf_child(parent, &die))
		return false;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
		case DW_TAG_inlined_subroutine:
			if (dwarf_haspc(&die, vaddr) <= 0)
				break;
			add_scopes(list, unit, &die, vaddr, depth + 1);
			add_function(list, unit, &die);
			return true;
		case DW_TAG_lexical_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
			if (add_scopes(list, unit, &die, vaddr, depth + 1))
				return true;
			break;
		default:
			break;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static bool find_go_lines(struct dso *dso, u64 offset, struct line_list *list)
{
	u64 vaddr;

	if (dso_go_table(dso) && dso_offset_to_vaddr(dso, offset, &vaddr))
		list->nr = go_source_lines(dso_go_table(dso), vaddr, &list->lines);
	return list->nr;
}

/* libdw opens a .dwo file without a look at it, and the traced program chooses the path. */
static bool is_harmless(const char *dir, size_t dir_length, const char *subdir, const char *name)
{
	char *path = *name == '/' ? xstrdup(name) :
		     *subdir == '/' ? xasprintf("%s/%s", subdir, name) :
				      xasprintf("%.*s%s/%s", (int)dir_length, dir, subdir, name);
	struct stat status;
	bool harmless = stat(path, &status) || S_ISREG(status.st_mode);

	free(path);
	return harmless;
}

/* With split DWARF, the functions of a unit are in its .dwo file. Its lines are not. */
static Dwarf_Die find_functions(struct dso *dso, Dwarf_Die *unit)
{
	const char *path = dso->debug_path ?: "./", *name, *build_dir;
	size_t dir_length = basename(path) - path;
	Dwarf_Attribute attribute;
	Dwarf_Die split = { };

	name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute) ?:
				dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
	if (!name)
		return *unit;
	build_dir = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)) ?: ".";
	if (is_harmless(path, dir_length, ".", name) &&
	    is_harmless(path, dir_length, build_dir, name) &&
	    !dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) && split.addr)
		return split;
	dso_warn(dso,
		 "%s shows no inlined calls: its split DWARF, %s, is neither beside it nor in %s",
		 dso->id.path, name, build_dir);
	return *unit;
}

static void find_lines(struct dso *dso, u64 offset, struct line_list *list)
{
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(dso_module(dso), &bias);
	struct source_line *line;
	Dwarf_Line *row;
	Dwarf_Die unit, functions;
	int number;
	u64 vaddr;

	if (!dwarf || !dso_offset_to_vaddr(dso, offset, &vaddr) || !find_unit(dwarf, vaddr, &unit))
		return;
	row = dwarf_getsrc_die(&unit, vaddr);
	if (!row || dwarf_lineno(row, &number))
		return;
	line = array_add(list->lines, list->nr);
	line->file = dwarf_linesrc(row, NULL, NULL);
	line->line = number;
	functions = find_functions(dso, &unit);
	add_scopes(list, &unit, &functions, vaddr, 0);
}

static const struct line_list *cached_lines(struct dso *dso, u64 offset)
{
	struct hashmap_entry *entry = hashmap_insert(&dso->lines, &offset, sizeof(offset));

	if (!entry->value) {
		entry->value = xcalloc(1, sizeof(struct line_list));
		if (!find_go_lines(dso, offset, entry->value))
			find_lines(dso, offset, entry->value);
	}
	return entry->value;
}

size_t dso_source_lines(struct dso *dso, u64 offset, const struct source_line **lines)
{
	const struct line_list *list;

	*lines = NULL;
	if (!dso)
		return 0;
	list = kept_lines(dso, offset) ?: cached_lines(dso, offset);
	*lines = list->lines;
	return list->nr;
}

static void free_line_list(void *value)
{
	struct line_list *list = value;

	for (size_t i = 0; i < list->nr; i++)
		free((char *)list->lines[i].function);
	free(list->lines);
	free(list);
}

void dso_free_lines(struct dso *dso)
{
	hashmap_clear(&dso->lines, free_line_list);
}
