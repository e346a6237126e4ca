/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_BUILD_H
#define LBRTOOL_HOST_BUILD_H

#include "util/base.h"

/* The features that were left out of this file, or NULL. */
const char *build_lacks(void);

#endif /* LBRTOOL_HOST_BUILD_H */
