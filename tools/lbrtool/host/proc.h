/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_PROC_H
#define LBRTOOL_HOST_PROC_H

#include <sys/types.h>

#include "util/base.h"

/* What /proc says about a task, from files that never wait for it. */

/* The value of "KEY:\t" in the text of a status file, which may be NULL; or "". */
const char *status_field(const char *status, const char *key);
/* A number in the text of a stat file, which may be NULL, counting from the state; or 0. */
u64 stat_field(const char *stat, unsigned int index);
/* The process that a thread belongs to, or 0 if there is no such thread. */
pid_t proc_pid_of(pid_t tid);
/* The id that a thread has in its own pid namespace. */
pid_t proc_inner_tid(pid_t tid);
/* Lets this process open as many files as it may. */
void proc_raise_file_limit(void);

/* How often a thread has left the CPU, from the text of its status file. */
u64 status_switches(const char *status);

#endif /* LBRTOOL_HOST_PROC_H */
