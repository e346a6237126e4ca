/* SPDX-License-Identifier: GPL-2.0 */
/* Named frames and stacks, each kept once, so that equal ones are the same pointer. */
#ifndef LBRTOOL_SYMBOLS_SITES_H
#define LBRTOOL_SYMBOLS_SITES_H

#include "model/block.h"
#include "util/hashmap.h"

enum site_kind {
	SITE_FUNCTION,
	SITE_INLINED,		/* into the next frame out */
	SITE_TAIL_CALLER,	/* it left by a jump to the next frame in */
	SITE_KERNEL,
	SITE_MARK,		/* no code: a remark, such as "[truncated]" */
};

/* One instruction, with its names. */
struct site {
	size_t id;		/* counts from 0 */
	enum site_kind kind;
	char *label;		/* the function, else a file and offset, else an address */
	bool named;
	const struct site *namesake;	/* the first site with this function and line */
	struct frame frame;	/* its address is that of the first process seen there */
	const char *source_file;
	unsigned int line;
};

/* Stacks that read the same are one, and it has the sites of the first of them. */
struct stack {
	u32 flags;		/* LBR_STACK_FLAG_*, RECORD_FLAG_* */
	size_t depth;
	const struct site *sites[];	/* innermost first */
};

/* All zeroes is an empty table. Its members live as long as it does. */
struct stack_table {
	bool source_lines;	/* tell lines apart, and list inlined calls */
	struct hashmap sites_by_key;
	struct hashmap sites_by_name;
	struct site **sites;
	size_t nr_sites;
	struct hashmap stacks;
};

/*
 * Stacks of the same names and @kind are one, with the addresses of the first.
 * For WAIT_RUNQUEUE, all of the innermost function counts as one place.
 */
const struct stack *stacks_user(struct stack_table *table, const struct record *record,
				enum wait_kind kind);
/* @names[i] may be NULL. With @interrupt, leaves out what the interrupt cut into. */
const struct stack *stacks_kernel(struct stack_table *table, const u64 *addresses,
				  const char * const *names, size_t depth, bool interrupt);
const struct site *stacks_mark(struct stack_table *table, const char *word);
void stacks_free(struct stack_table *table);

/* The innermost named function of a kernel stack that is not the scheduler's own, or NULL. */
const struct site *stack_wait_channel(const struct stack *kernel);

#endif /* LBRTOOL_SYMBOLS_SITES_H */
