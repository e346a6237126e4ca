/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a wait lies in its program: the functions of its stack, without what differs by
 * source or by option. That leaves out lines, inlined calls, tail calls and libc's frames.
 */
#ifndef LBRTOOL_ANALYSIS_NESTING_H
#define LBRTOOL_ANALYSIS_NESTING_H

#include "symbols/sites.h"

struct nesting {
	u64 *functions;		/* a hash for each, innermost first. The owner frees it. */
	size_t depth;
	bool is_short;		/* the outer functions are not known */
};

struct nesting nesting_of(const struct site_list *user);
/* Whether both are in the same functions, as far as they are known. */
bool nestings_are_alike(const struct nesting *a, const struct nesting *b);
/* A short one is taken to be deeper than any whole one. */
int nestings_compare_depths(const struct nesting *a, const struct nesting *b);
/* How many of their outermost functions are the same; 0 if either is short. */
size_t nestings_shared_depth(const struct nesting *a, const struct nesting *b);

#endif /* LBRTOOL_ANALYSIS_NESTING_H */
