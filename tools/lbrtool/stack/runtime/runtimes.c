// SPDX-License-Identifier: GPL-2.0
#include "stack/runtime/runtime.h"

/* One entry for each file in this folder. */
const struct runtime * const runtimes[] = {
	NULL
};
