// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>

#include "fuzz/fuzz.h"
#include "symbols/dso.h"

static char path[32];

static void remove_map(void)
{
	unlink(path);
}

int fuzz_one(const u8 *data, size_t size)
{
	static int fd = -1;

	if (fd < 0) {
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
		fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		atexit(remove_map);
	}
	replace_contents(fd, data, size);
	for (u64 address = 1; address; address <<= 4) {
		struct frame frame = { address, address, .dso = dso_get_jit(getpid()) };
		struct address_space recorded = { .pid = getpid(), .recorded_ns = UINT64_MAX };

		free(frame_label(&frame));
		frame.dso = NULL;
		space_resolve(&recorded, &frame);
	}
	dso_free_all();
	return 0;
}
