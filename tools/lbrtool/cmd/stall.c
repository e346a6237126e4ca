// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/stall.h"
#include "util/alloc.h"
#include "util/duration.h"

#define MESSAGE_PATIENCE_NS (2 * NSEC_PER_SEC)

bool fd_is_writable(int fd, u64 wait_ns)
{
	struct pollfd output = { fd, POLLOUT, 0 };
	int ready;

	do
		ready = poll(&output, 1, (int)(wait_ns / NSEC_PER_MSEC));
	while (ready < 0 && errno == EINTR);
	return ready > 0;
}

static ssize_t send_message(void *cookie __maybe_unused, const char *text, size_t size)
{
	static bool stalled;
	ssize_t sent = 1;

	for (size_t done = 0; done < size && sent > 0; done += sent) {
		stalled = !fd_is_writable(STDERR_FILENO, stalled ? 0 : MESSAGE_PATIENCE_NS);
		sent = stalled ? 0 :
		       write(STDERR_FILENO, text + done, min_u64(size - done, PIPE_BUF));
	}
	return (ssize_t)size;
}

void drop_stalled_messages(void)
{
	cookie_io_functions_t functions = { .write = send_message };

	stderr = alloc_checked(fopencookie(NULL, "w", functions));
	setbuf(stderr, NULL);
}
