/* SPDX-License-Identifier: GPL-2.0 */
/* Runs lbrtool report on a file in memory, and keeps what it printed. */
#ifndef LBRTOOL_TESTS_REPORT_FIXTURE_H
#define LBRTOOL_TESTS_REPORT_FIXTURE_H

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "tests/unit.h"
#include "util/file.h"

#define MS 1000000ULL

struct outcome {
	int result;
	char *out;
	char *err;
};

static inline int new_file(void)
{
	int fd = memfd_create("test", 0);

	ck_assert_int_ge(fd, 0);
	return fd;
}

static inline char *contents_of(int fd, size_t *size)
{
	char *bytes = file_read(size, "/proc/self/fd/%d", fd);

	ck_assert_ptr_nonnull(bytes);
	return bytes;
}

/* For make fuzz: the first file of each test, which has a process of its own, becomes a seed. */
static inline void keep_as_seed(int fd)
{
	const char *directory = getenv("LBRTOOL_SEEDS");
	char *bytes, path[4096];
	size_t size;
	FILE *seed;

	snprintf(path, sizeof(path), "%s/%d", directory ?: "", getpid());
	seed = directory ? fopen(path, "wxe") : NULL;
	if (!seed)
		return;
	bytes = contents_of(fd, &size);
	fwrite(bytes, 1, size, seed);
	fclose(seed);
	free(bytes);
}

/* The result lasts until the next call. @baseline_fd may be -1. */
static inline const struct outcome *report_diff(int baseline_fd, int fd, const char *format)
{
	static struct outcome outcome;
	struct report_options options = { format, .wait_kinds = ALL_WAIT_KINDS, .no_lines = true };
	int errors = new_file(), saved = dup(STDERR_FILENO);
	char path[32], baseline[32];
	size_t size;
	FILE *out;

	keep_as_seed(fd);
	free(outcome.out);
	free(outcome.err);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	snprintf(baseline, sizeof(baseline), "/proc/self/fd/%d", baseline_fd);
	out = open_memstream(&outcome.out, &size);
	dup2(errors, STDERR_FILENO);
	outcome.result = report_run(path, baseline_fd < 0 ? NULL : baseline, &options, out);
	dup2(saved, STDERR_FILENO);
	fclose(out);
	outcome.err = contents_of(errors, &size);
	close(saved);
	close(errors);
	return &outcome;
}

static inline const struct outcome *report(int fd, const char *format)
{
	return report_diff(-1, fd, format);
}

static inline void assert_has(const char *text, const char *part)
{
	ck_assert_msg(strstr(text, part), "no '%s' in: %.1500s", part, text);
}

static inline void assert_refused(int fd, const char *cause)
{
	const struct outcome *outcome = report(fd, "folded");

	ck_assert_int_eq(outcome->result, -1);
	assert_has(outcome->err, cause);
	ck_assert_ptr_eq(strchr(outcome->err, '\n') + 1, strchr(outcome->err, '\0'));
}

#endif /* LBRTOOL_TESTS_REPORT_FIXTURE_H */
