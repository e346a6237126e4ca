// SPDX-License-Identifier: GPL-2.0
/* perf.data, recordings and core dumps, from the file to each view. */
#include <sys/mman.h>

#include "cmd/commands.h"
#include "fuzz/fuzz.h"
#include "symbols/dso.h"

/* Reading the symbols of libc takes far longer than any input does. */
#define RUNS_WITH_SAME_SYMBOLS 4096

int fuzz_one(const u8 *data, size_t size)
{
	static const char * const formats[] = {
		"text", "json", "folded", "pprof", "trace", "html", "branches",
	};
	/* The size chooses the options, so that an input is a plain file. */
	struct report_options options = {
		.format = formats[size % ARRAY_SIZE(formats)],
		.wait_kinds = ALL_WAIT_KINDS,
		.kernel_frames = size % 2,
		.top = size % 3,
		.no_lines = true,
	};
	static unsigned int runs;
	static char path[32];
	static FILE *out;
	static int fd;

	if (!out) {
		out = fopen("/dev/null", "we");
		fd = memfd_create("input", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	replace_contents(fd, data, size);
	report_run(path, size % 11 ? NULL : path, &options, out);
	if (++runs % RUNS_WITH_SAME_SYMBOLS == 0)
		dso_free_all();
	return 0;
}
