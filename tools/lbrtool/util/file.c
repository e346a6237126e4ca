// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/file.h"
#include "util/number.h"

#define FIRST_READ_SIZE 8192

int file_open(int flags, const char *path_fmt, ...)
{
	char path[PATH_MAX];
	va_list args;
	int length;

	va_start(args, path_fmt);
	length = vsnprintf(path, sizeof(path), path_fmt, args);
	va_end(args);
	errno = ENAMETOOLONG;
	return length < (int)sizeof(path) ? open(path, flags | O_CLOEXEC) : -1;
}

char *fd_read_all(int fd, size_t *size)
{
	size_t capacity = FIRST_READ_SIZE, used = 0;
	ssize_t count;
	char *text;
	int error;

	if (fd < 0)
		return NULL;
	text = xmalloc(capacity);
	while ((count = TEMP_FAILURE_RETRY(read(fd, text + used, capacity - used - 1))) > 0) {
		used += count;
		if (used > capacity / 2) {
			capacity *= 2;
			text = xreallocarray(text, capacity, 1);
		}
	}
	error = errno;
	close(fd);
	if (count < 0) {
		free(text);
		errno = error;
		return NULL;
	}
	text[used] = '\0';
	if (size)
		*size = used;
	return text;
}

char *first_line(char *text)
{
	if (text)
		text[strcspn(text, "\n")] = '\0';
	return text;
}

int fd_write_once(int fd, const char *text)
{
	int error = fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return error;
}

static int compare_ids(const void *a, const void *b)
{
	return compare_u64(*(const pid_t *)a, *(const pid_t *)b);
}

ssize_t fd_list_ids(int fd, pid_t **ids)
{
	struct dirent *entry;
	size_t nr = 0;
	DIR *dir;

	*ids = NULL;
	if (fd < 0)
		return -errno;
	dir = fdopendir(fd);
	if (!dir) {
		close(fd);
		return -ENOMEM;
	}
	while ((entry = readdir(dir))) {
		u64 id;

		if (parse_number(entry->d_name, INT_MAX, &id))
			*array_add(*ids, nr) = (pid_t)id;
	}
	closedir(dir);
	if (nr)
		qsort(*ids, nr, sizeof(**ids), compare_ids);
	return (ssize_t)nr;
}
