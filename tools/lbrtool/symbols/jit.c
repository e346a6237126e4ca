// SPDX-License-Identifier: GPL-2.0
/* The names that a JIT map gives, when it is read once and its lines have no times. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "symbols/internal.h"
#include "symbols/jit_map.h"
#include "util/alloc.h"
#include "util/error.h"

struct jit_names {
	struct jit_map map;
	u64 *reach;	/* for a recording: the highest end among the entries up to each */
	bool has_warned;
};

static pid_t first_unnamed;
static bool has_explained;

void jit_warn(const char *fmt, ...)
{
	char message[512];
	va_list args;

	va_start(args, fmt);
	vsnprintf(message, sizeof(message), fmt, args);
	va_end(args);
	pr_warn("%s", message);
	has_explained = true;
}

void jit_note_missing_name(pid_t pid)
{
	first_unnamed = first_unnamed ?: pid;
}

void jit_hint_missing_names(void)
{
	if (!first_unnamed || has_explained)
		return;
	has_explained = true;
	pr_hint("process %d has generated code that no /tmp/perf-PID.map names: %s", first_unnamed,
		"run node with --perf-basic-prof, or for Java, jcmd PID Compiler.perfmap");
}

static int compare_starts(const void *left, const void *right)
{
	const struct symtab_entry *a = left, *b = right;

	return compare_u64(a->symbol.start, b->symbol.start);
}

static u64 *sort_and_measure_reach(struct symtab *symtab)
{
	u64 *reach = xcalloc(symtab->nr_entries + 1, sizeof(*reach));

	if (symtab->nr_entries)
		qsort(symtab->entries, symtab->nr_entries, sizeof(*symtab->entries),
		      compare_starts);
	for (size_t i = 0; i < symtab->nr_entries; i++) {
		const struct symbol *symbol = &symtab->entries[i].symbol;

		reach[i] = max_u64(i ? reach[i - 1] : 0, symbol->start + symbol->size);
	}
	return reach;
}

static void load_names(struct dso *dso)
{
	struct jit_names *jit = xcalloc(1, sizeof(*jit));
	u64 recorded_ns = dso->id.recorded_ns;

	dso->jit = jit;
	jit_map_init_recorded(&jit->map, dso->id.pid, recorded_ns ?: UINT64_MAX);
	jit_map_poll(&jit->map);
	jit_map_stop(&jit->map);
	if (jit->map.problem)
		jit_warn("%s", jit->map.problem);
	for (size_t i = 0; i < jit->map.nr_lines; i++) {
		const struct jit_line *line = &jit->map.lines[i];

		/* Code that was compiled later has replaced what was at its address. */
		symtab_add(&dso->symtab, line->name, line->start, line->size)->rank = UINT_MAX - i;
	}
	if (recorded_ns)
		jit->reach = sort_and_measure_reach(&dso->symtab);
	else
		symtab_settle(&dso->symtab, true);
}

static void warn_once(struct dso *dso, const char *doubt)
{
	if (!dso->jit->has_warned)
		jit_warn("the JIT map of process %d %s", dso->id.pid, doubt);
	dso->jit->has_warned = true;
}

/* In a recording, any of the lines that cover the address may be the one of that moment. */
static struct symtab_entry *find_undisputed(struct dso *dso, u64 address)
{
	struct symtab_entry *entries = dso->symtab.entries, *found = NULL;
	size_t count = count_up_to(entries, dso->symtab.nr_entries, symbol.start, address);

	while (count-- && dso->jit->reach[count] > address) {
		if (address - entries[count].symbol.start >= entries[count].symbol.size)
			continue;
		if (found && strcmp(found->raw_name, entries[count].raw_name) != 0) {
			warn_once(dso,
				  "has several functions at one address and no times, so those frames get no names; 'lbrtool record' can tell them apart");
			return NULL;
		}
		found = &entries[count];
	}
	return found;
}

struct symtab_entry *jit_find(struct dso *dso, u64 address)
{
	const struct jit_line *stump;
	struct symtab_entry *entry;

	if (!dso->id.pid)
		return NULL;
	if (!dso->jit)
		load_names(dso);
	entry = dso->jit->reach ? find_undisputed(dso, address) :
				  symtab_search(&dso->symtab, address);
	stump = &dso->jit->map.stump;
	if (address - stump->start < stump->size)
		warn_once(dso, JIT_MAP_STUMP);
	return entry;
}

void jit_free(struct jit_names *jit)
{
	if (!jit)
		return;
	jit_map_free(&jit->map);
	free(jit->reach);
	free(jit);
}
