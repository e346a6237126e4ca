// SPDX-License-Identifier: GPL-2.0
#include "stack/runtime/runtime.h"

/* One entry for each folder in this one. */
const struct runtime * const runtimes[] = {
	&python_runtime,
	&go_runtime,
	&java_runtime,
	&node_runtime,
	NULL
};
