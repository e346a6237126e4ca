/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_SOCKETS_H
#define LBRTOOL_HOST_SOCKETS_H

#include "model/wait.h"

/* Fills in the protocol and addresses of a thread's socket, whose fd and target are set. */
void socket_describe(pid_t tid, struct descriptor *socket);
/* The kernel's tables are read once, until this is called. */
void sockets_forget(void);

#endif /* LBRTOOL_HOST_SOCKETS_H */
