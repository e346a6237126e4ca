// SPDX-License-Identifier: GPL-2.0
/* This function is alone in its file, so that static/ can replace it. */
#include "host/build.h"

const char *build_lacks(void)
{
	return NULL;
}
