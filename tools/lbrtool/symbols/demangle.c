// SPDX-License-Identifier: GPL-2.0
/* In a file of its own, since libiberty's header clashes with util/alloc.h and util/base.h. */
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#undef ARRAY_SIZE
#include "symbols/internal.h"

char *demangle(const char *name)
{
	/* Without the version, as in "memcpy@@GLIBC_2.14". */
	char *plain = xstrndup(name, strcspn(name, "@"));
	char *readable = plain[0] == '_' ? cplus_demangle(plain, DMGL_AUTO) : NULL;

	if (!readable)
		return plain;
	free(plain);
	return readable;
}
