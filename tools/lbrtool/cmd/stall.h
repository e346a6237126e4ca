/* SPDX-License-Identifier: GPL-2.0 */
/* For a command that catches signals, and so must never block in write(). */
#ifndef LBRTOOL_CMD_STALL_H
#define LBRTOOL_CMD_STALL_H

#include "util/base.h"

/* Whether a write of up to PIPE_BUF bytes would return at once. It waits up to @wait_ns. */
bool fd_is_writable(int fd, u64 wait_ns);
/* From now on, messages are dropped while the reader of standard error has stalled. */
void drop_stalled_messages(void);

#endif /* LBRTOOL_CMD_STALL_H */
