/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_FREEZER_H
#define LBRTOOL_HOST_FREEZER_H

#include <sys/types.h>

#include "util/base.h"

/* Whether a cgroup of the thread, of version 1 or 2, is frozen or is being frozen. */
bool freezer_holds(pid_t tid);

#endif /* LBRTOOL_HOST_FREEZER_H */
