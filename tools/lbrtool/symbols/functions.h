/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SYMBOLS_FUNCTIONS_H
#define LBRTOOL_SYMBOLS_FUNCTIONS_H

#include "model/stack.h"
#include "util/hashmap.h"

/* Code in no known function is lumped together: "[libc.so.6]", "[kernel]" or "[unknown]". */
struct function {
	size_t id;		/* 0, 1, ... in the order first seen */
	char *name;
	struct dso *dso;
	u64 start;		/* in the file, unless lumped */
	bool lumped;
	bool is_plt;
	bool is_kernel;
};

/* Keeps each function once, so that functions compare as pointers. All zeroes is empty. */
struct functions {
	struct hashmap by_place;
	struct hashmap by_start;
	struct function **all;	/* by id */
	size_t count;
};

const struct function *functions_find(struct functions *functions, const struct frame *place);
void functions_clear(struct functions *functions);

/* "parse+0x2a", else as frame_label(). The caller frees it. */
char *place_label(const struct frame *place);

#endif /* LBRTOOL_SYMBOLS_FUNCTIONS_H */
