/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_SOCKETS_H
#define LBRTOOL_HOST_SOCKETS_H

#include "model/wait.h"

/*
 * Fills in the protocol, addresses and state of a thread's socket, whose fd and target are
 * set. With @far_peers, it looks for the other end in every network namespace.
 */
void socket_describe(pid_t tid, struct descriptor *socket, bool far_peers);
/* The inode of the one unix socket that listens on @name ("@NAME" if abstract), or 0. */
u64 socket_unix_listener(pid_t tid, const char *name);
/* The kernel's tables are read once, until this is called. */
void sockets_forget(void);

#endif /* LBRTOOL_HOST_SOCKETS_H */
