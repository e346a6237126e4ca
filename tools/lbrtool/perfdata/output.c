// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "perfdata/output.h"
#include "util/alloc.h"
#include "util/error.h"

int output_create(struct output *output, const char *path)
{
	struct stat file;

	*output = (struct output){ .path = path, .fd = -1, .is_stream = true };
	if (!strcmp(path, "-")) {
		if (isatty(STDOUT_FILENO))
			return pr_err("a recording is binary; send it to a pipe, or name a file");
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (!stat(path, &file) && !S_ISREG(file.st_mode)) {
		output->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		/* mkostemp() keeps it private, as it must be: it has kernel addresses. */
		output->is_stream = false;
		output->draft = xasprintf("%s.XXXXXX", path);
		output->fd = mkostemp(output->draft, O_CLOEXEC);
	}
	return output->fd < 0 ? pr_err("cannot create %s: %s", path, strerror(errno)) : 0;
}

static int keep_older_file(const char *path)
{
	char *kept = xasprintf("%s.old", path);
	struct stat file;
	int result = 0;

	for (unsigned int copy = 2; !lstat(kept, &file); copy++) {
		free(kept);
		kept = xasprintf("%s.old.%u", path, copy);
	}
	if (rename(path, kept))
		result = pr_err("cannot move %s out of the way: %s", path, strerror(errno));
	else
		pr_hint("the earlier %s is now %s", path, kept);
	free(kept);
	return result;
}

int output_publish(struct output *output)
{
	struct stat file;

	if (!output->draft)
		return 0;
	/* An empty file, as mktemp makes, holds nothing to lose. */
	if (!lstat(output->path, &file) && file.st_size && keep_older_file(output->path))
		return -1;
	if (rename(output->draft, output->path))
		return pr_err("cannot create %s: %s", output->path, strerror(errno));
	free(output->draft);
	output->draft = NULL;
	return 0;
}

void output_close(struct output *output)
{
	if (output->fd >= 0 && output->draft)
		unlink(output->draft);
	if (output->fd >= 0)
		close(output->fd);
	free(output->draft);
}
