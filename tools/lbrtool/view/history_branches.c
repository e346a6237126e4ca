// SPDX-License-Identifier: GPL-2.0
/* One thread's last branches and its call tree, as text. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/tree.h"
#include "symbols/code.h"
#include "util/color.h"
#include "view/parts.h"

#define TREE_LINES_PER_ITEM	3
#define INDENT			4

struct tree_printer {
	FILE *out;
	size_t line;
	size_t first_line;	/* of those that are wanted */
};

void view_branch_text(FILE *out, const struct branch *branch)
{
	char *from = place_label(&branch->from), *to = place_label(&branch->to);

	fprintf(out, "%-14s", branch_kind_name(branch_classify(branch)));
	color_print_name(out, COLOR_RESET, from);
	fputs(" -> ", out);
	color_print_name(out, COLOR_RESET, to);
	fputc('\n', out);
	free(from);
	free(to);
}

static void print_last_branches(FILE *out, const struct record *record, size_t top)
{
	size_t at = 0;

	fprintf(out, "  Last branches, newest first:\n");
	for (size_t lines = 0; at < record->nr_branches && (!top || lines < top);) {
		struct branch_run run = branch_run_at(record, at);

		if (run.repeat > 1)
			fprintf(out, "%*sloop x%zu:\n", INDENT, "", run.repeat);
		for (size_t i = 0; i < run.length; i++, lines++) {
			fprintf(out, "%*s", run.repeat > 1 ? INDENT + 2 : INDENT, "");
			view_branch_text(out, &record->branches[at + i]);
		}
		at += run.length * run.repeat;
		if (at < record->nr_branches && record->branches[at - 1].after_gap)
			fprintf(out, "%*s(gap)\n", INDENT, "");
	}
	if (at < record->nr_branches)
		fprintf(out, "%*s(%zu older)\n", INDENT, "", record->nr_branches - at);
}

static size_t count_lines(const struct tree_node *node)
{
	size_t lines = 1;

	for (size_t i = 0; i < node->nr_children; i++)
		lines += count_lines(&node->children[i]);
	return lines;
}

static void print_node_line(FILE *out, const struct tree_node *node, int depth)
{
	fprintf(out, "%*" PRIu64 "  %*s", INDENT + 8, node->branches, 2 * depth, "");
	if (node->function)
		color_print_name(out, node->open ? COLOR_BOLD : COLOR_RESET, node->function->name);
	else
		fputs("loop", out);
	if (node->repeat > 1)
		fprintf(out, " x%zu", node->repeat);
	if (node->entry == ENTRY_JUMP)
		fputs(" (jumped to)", out);
	if (node->entry == ENTRY_ASYNC)
		fputs(" (entered by no branch)", out);
	if (node->cut)
		fputs(" (deeper calls not shown)", out);
	fputs(node->open ? " *\n" : "\n", out);
}

/* Prints only the last lines of the tree, and the callers that they stand under. */
static void print_node(struct tree_printer *printer, const struct tree_node *node, int depth)
{
	size_t end = printer->line + count_lines(node);

	if (end > printer->first_line) {
		print_node_line(printer->out, node, depth);
		printer->line++;
		for (size_t i = 0; i < node->nr_children; i++)
			print_node(printer, &node->children[i], depth + 1);
	}
	printer->line = end;
}

static void print_tree(FILE *out, const struct tree_node *root, size_t top)
{
	size_t lines = count_lines(root) - 1;
	struct tree_printer printer = { .out = out };

	if (top && lines / TREE_LINES_PER_ITEM > top)
		printer.first_line = lines - top * TREE_LINES_PER_ITEM;
	fputs("  Call tree, oldest first, and the branches in each (* = still open):\n", out);
	if (printer.first_line)
		fprintf(out, "%*s(older calls are left out)\n", INDENT, "");
	for (size_t i = 0; i < root->nr_children; i++) {
		if (printer.line > printer.first_line)
			fprintf(out, "%*s(gap)\n", INDENT, "");
		print_node(&printer, &root->children[i], 0);
	}
}

void view_branches_text(FILE *out, const struct record *record, size_t top)
{
	struct call_tree tree;

	print_last_branches(out, record, top);
	tree_build(&tree, record);
	print_tree(out, &tree.root, top);
	tree_clear(&tree);
}
