/* SPDX-License-Identifier: GPL-2.0 */
/* The mappings of a process, which give meaning to its addresses. */
#ifndef LBRTOOL_MODEL_SPACE_H
#define LBRTOOL_MODEL_SPACE_H

#include <sys/types.h>

#include "util/base.h"

struct dso;
struct ksyms;

struct mapping {
	u64 start, end;
	u64 offset;		/* in the file, of start */
	struct dso *dso;	/* NULL for anonymous memory */
};

/* All zeroes is an empty one. */
struct address_space {
	struct mapping *mappings;	/* sorted and disjoint */
	size_t nr_mappings;
	/* Changes with the mappings. Two spaces with mappings never have the same. */
	u64 generation;
	/* If set, addresses outside any file are looked up in this process's JIT map. */
	pid_t pid;
	/* For a process in a recording: when that ended, as in struct dso_id. Otherwise 0. */
	u64 recorded_ns;
	struct ksyms *kernel;		/* names the kernel's addresses; may be NULL */
};

/* Replaces whatever it overlaps, as mmap() does. */
void space_map(struct address_space *space, const struct mapping *mapping);
/* Copies the mappings, for fork. @copy must have none. */
void space_copy(struct address_space *copy, const struct address_space *space);
/* Drops the mappings, and keeps the rest. */
void space_clear(struct address_space *space);
const struct mapping *space_find(const struct address_space *space, u64 address);

#endif /* LBRTOOL_MODEL_SPACE_H */
