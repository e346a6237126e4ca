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
/* How many pid namespaces lie between ours and that of a thread. */
size_t proc_pid_level(pid_t tid);
/* The id that a thread has so many pid namespaces below ours, or 0. */
pid_t proc_id_at_level(pid_t tid, size_t level);
pid_t proc_parent(pid_t pid);
/* The process that traces a thread, or 0. */
pid_t proc_tracer(pid_t tid);
/* The signals that it has handlers for. Bit 0 is signal 1. */
u64 proc_caught_signals(pid_t tid);
/* A number that tells namespaces of this kind ("net", "pid") apart; 0 if it is unknown. */
u64 proc_namespace(pid_t tid, const char *kind);
/* Its cgroup for a controller of version 1, or for "" in version 2; or NULL. Free it. */
char *proc_cgroup(pid_t tid, const char *controller);
/* Lets this process open as many files as it may. */
void proc_raise_file_limit(void);

/* How often a thread has left the CPU, from the text of its status file. */
u64 status_switches(const char *status);

#endif /* LBRTOOL_HOST_PROC_H */
