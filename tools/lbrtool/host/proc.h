/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_PROC_H
#define LBRTOOL_HOST_PROC_H

#include <sys/types.h>

#include "util/base.h"

/* What /proc tells without waiting for the task. */

/* The value of "KEY:\t" in the text of a status file, which may be NULL; or "". */
const char *status_field(const char *status, const char *key);
/* The process that a thread belongs to, or 0 if there is no such thread. */
pid_t proc_pid_of(pid_t tid);
/* The id that a thread has in its own pid namespace. */
pid_t proc_inner_tid(pid_t tid);
/* Lets this process open as many files as it may. */
void proc_raise_file_limit(void);
/* Whether the kernel has CONFIG_LBR_STACK. */
bool proc_has_lbr_stack(void);

#endif /* LBRTOOL_HOST_PROC_H */
