/* SPDX-License-Identifier: GPL-2.0 */
/* A site is a frame with its names. Every view gets its names from frame_sites(). */
#ifndef LBRTOOL_SYMBOLS_SITES_H
#define LBRTOOL_SYMBOLS_SITES_H

#include "model/stack.h"
#include "util/hashmap.h"

/* A tail caller, the deepest nest of inlined calls that is read, and the frame's function. */
#define MAX_FRAME_SITES 260

enum site_kind {
	SITE_FUNCTION,
	SITE_INLINED,		/* into the next site out */
	SITE_TAIL_CALLER,	/* it left by a jump to the next site in */
	SITE_KERNEL,
	SITE_RUNTIME,
	SITE_MARK,		/* no code: a remark, such as "[truncated]" */
};

struct site {
	enum site_kind kind;
	const char *function;	/* NULL if it has no name */
	const char *source_file;
	unsigned int line;
	struct frame frame;	/* in a table, the address is that of the first process seen */

	/* Set only in a table. */
	size_t id;		/* counts from 0 */
	char *label;		/* the function, else a file and offset, else an address */
	const struct site *namesake;	/* the first site with this function and line */
};

/*
 * Names one frame, innermost first: the function that it called, if that left by a
 * tail call; with @source_lines, the calls inlined there; and last the frame's own
 * function. Returns how many sites that is.
 */
size_t frame_sites(const struct stack *stack, size_t index, bool source_lines,
		   struct site sites[MAX_FRAME_SITES]);

/* The sites of one half of a stack. */
struct site_list {
	u32 flags;		/* of the stack */
	size_t depth;
	const struct site *sites[];	/* innermost first */
};

/*
 * Keeps each site and each list once, so that equal ones are the same pointer.
 * Lists with the same names are equal, and have the addresses of the first.
 * All zeroes is an empty table. Its members live as long as it does.
 */
struct site_table {
	bool source_lines;	/* tell lines apart, and list inlined calls */
	struct hashmap sites_by_key;
	struct hashmap sites_by_name;
	struct site **sites;
	size_t nr_sites;
	struct hashmap lists;
};

/*
 * Lists of different @variant stay apart, even if their names are the same.
 * A @preempted thread may be at any line, so its innermost function is one site.
 */
const struct site_list *sites_of_stack(struct site_table *table, const struct stack *stack,
				       unsigned int variant, bool preempted);
const struct site *sites_mark(struct site_table *table, const char *word);
void sites_free(struct site_table *table);

#endif /* LBRTOOL_SYMBOLS_SITES_H */
