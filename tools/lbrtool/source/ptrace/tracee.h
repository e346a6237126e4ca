/* SPDX-License-Identifier: GPL-2.0 */
/* What the watcher does to a thread that is in a ptrace stop. */
#ifndef LBRTOOL_SOURCE_PTRACE_TRACEE_H
#define LBRTOOL_SOURCE_PTRACE_TRACEE_H

#include "model/snapshot.h"

/* Prints the thread's history on stderr. @crash may be NULL. */
void tracee_print_history(pid_t pid, pid_t tid, const struct crash *crash);

/*
 * The kernel drops a signal that a thread ignores, unless the thread is traced.
 * If @signal is such a one and has made a system call fail with EINTR, as
 * epoll_wait() does, this has the call restarted.
 */
void tracee_hide_ignored_signal(pid_t tid, int signal);

#endif /* LBRTOOL_SOURCE_PTRACE_TRACEE_H */
