/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_TESTS_OWN_SPACE_H
#define LBRTOOL_TESTS_OWN_SPACE_H

#include <unistd.h>

#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/file.h"

/* The mappings of this very program. */
static inline struct address_space own_space(void)
{
	struct address_space space = {};
	char *maps = file_read(NULL, "/proc/self/maps");

	space_parse_maps(&space, getpid(), maps);
	free(maps);
	return space;
}

#endif /* LBRTOOL_TESTS_OWN_SPACE_H */
