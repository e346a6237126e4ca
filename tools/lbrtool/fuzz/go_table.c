// SPDX-License-Identifier: GPL-2.0
/* The table of a Go program's functions. The input stands for each of its parts at once. */
#include <stdlib.h>

#include "arch/arch.h"
#include "fuzz/fuzz.h"
#include "symbols/go_table.h"

#define NR_FUNCTIONS 8

static void look_up(const struct go_table *table, u64 vaddr)
{
	struct go_function function;
	struct source_line *lines;
	size_t nr = go_source_lines(table, vaddr, &lines);

	while (nr--)
		free((char *)lines[nr].function);
	free(lines);
	if (go_function_at(table, vaddr, &function))
		go_frame_size(table, &function, vaddr);
}

int fuzz_one(const u8 *data, size_t size)
{
	struct bytes all = bytes_over(data, size);
	struct go_table table = {
		.has_start_lines = size & 1, .nr_functions = NR_FUNCTIONS, .names = all,
		.units = all, .files = all, .values = all, .functions = all, .function_data = all,
		.arch = size & 2 ? &arch_arm64 : &arch_x86_64,
	};
	struct go_function function;

	for (u64 i = 0; i < NR_FUNCTIONS; i++) {
		if (!go_function_by_index(&table, i, &function))
			continue;
		look_up(&table, function.entry);
		look_up(&table, function.entry + function.size / 2);
	}
	return 0;
}
