/* SPDX-License-Identifier: GPL-2.0 */
/* What only the kernel's sock_diag interface knows of sockets: unix peers, and TCP's traffic. */
#ifndef LBRTOOL_HOST_SOCK_DIAG_H
#define LBRTOOL_HOST_SOCK_DIAG_H

#include "model/wait.h"

/*
 * Adds to the state of each socket of the thread's network namespace that @find, given its
 * inode, returns. It adds nothing for another namespace without CAP_SYS_ADMIN.
 */
void sock_diag_read(pid_t tid, int family, struct socket_state *(*find)(u64 inode));

#endif /* LBRTOOL_HOST_SOCK_DIAG_H */
