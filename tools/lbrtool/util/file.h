/* SPDX-License-Identifier: GPL-2.0 */
/* Small files, such as those of /proc. Each path is given as for printf(). */
#ifndef LBRTOOL_UTIL_FILE_H
#define LBRTOOL_UTIL_FILE_H

#include <fcntl.h>
#include <sys/types.h>

#include "util/base.h"

/* The descriptor closes on exec. */
__printf(2, 3) int file_open(int flags, const char *path_fmt, ...);

/* A whole file with a NUL after it, for the caller to free; or NULL and errno. */
#define file_read(size, ...)	fd_read_all(file_open(O_RDONLY, __VA_ARGS__), size)
#define file_read_line(...)	first_line(file_read(NULL, __VA_ARGS__))
/* One write() to an existing file. Returns 0 or -errno. */
#define file_write(text, ...)	fd_write_once(file_open(O_WRONLY, __VA_ARGS__), text)
/* The numeric names in a directory, such as /proc, in order. Returns how many, or -errno. */
#define file_list_ids(ids, ...)	fd_list_ids(file_open(O_RDONLY | O_DIRECTORY, __VA_ARGS__), ids)

/* For the macros. Each closes @fd, which is -1 if the file did not open. */
char *fd_read_all(int fd, size_t *size);
int fd_write_once(int fd, const char *text);
ssize_t fd_list_ids(int fd, pid_t **ids);
char *first_line(char *text);

#endif /* LBRTOOL_UTIL_FILE_H */
