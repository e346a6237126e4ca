// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cmd/output.h"
#include "perfdata/perfdata.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/file.h"
#include "util/number.h"

#define MAX_LINKS	40
#define PUBLIC_MODE	01002	/* sticky, and writable by all */
#define FIFO_RETRY_NS	(20 * NSEC_PER_MSEC)

/* The draft to remove if this process ends early. A forked child leaves it alone. */
static char abandoned_draft[PATH_MAX];
static pid_t draft_owner;

static void remove_abandoned_draft(void)
{
	if (draft_owner == getpid())
		unlink(abandoned_draft);
}

static void end_by_signal(int number)
{
	remove_abandoned_draft();
	signal(number, SIG_DFL);
	raise(number);
}

static void guard_draft(const char *draft)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ };
	struct sigaction old;

	snprintf(abandoned_draft, sizeof(abandoned_draft), "%s", draft);
	draft_owner = getpid();
	atexit(remove_abandoned_draft);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
			signal(fatal[i], end_by_signal);
}

static void forget_draft(struct output *output)
{
	draft_owner = 0;
	free(output->draft);
	output->draft = NULL;
}

/* The path of @name in the directory of @path. The caller frees it. */
static char *path_beside(const char *path, const char *name)
{
	return xasprintf("%.*s%s", *name == '/' ? 0 : (int)(basename(path) - path), path, name);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool output_is(const struct output *output, const struct stat *other)
{
	return output->exists && is_same_file(&output->old, other);
}

/*
 * Follows links by hand, so that the draft lies beside the real file. It stops at a link
 * of /proc, whose text is no path, and then returns 1. Otherwise it returns 0 or -errno.
 */
static int follow_links(char **path)
{
	for (int step = 0; step < MAX_LINKS; step++) {
		char text[PATH_MAX] = "", *next;
		struct stat link, directory;
		struct statfs filesystem;
		bool failed;

		if (lstat(*path, &link))
			return errno == ENOENT ? 0 : -errno;
		if (!S_ISLNK(link.st_mode))
			return 0;
		next = path_beside(*path, ".");
		failed = stat(next, &directory) || statfs(next, &filesystem) ||
			 readlink(*path, text, sizeof(text) - 1) < 0;
		free(next);
		if (failed)
			return -errno;
		if (filesystem.f_type == PROC_SUPER_MAGIC)
			return 1;
		/* The rule of fs.protected_symlinks: distrust a stranger's link in /tmp. */
		if ((directory.st_mode & PUBLIC_MODE) == PUBLIC_MODE &&
		    link.st_uid != geteuid() && link.st_uid != directory.st_uid)
			return -EACCES;
		next = path_beside(*path, text);
		free(*path);
		*path = next;
	}
	return -ELOOP;
}

/* A copy shares the offset with whoever else writes there, as the shell's user expects. */
static int copy_descriptor(int fd)
{
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	errno = EBADF;
	return -1;
}

/* Which of our descriptors a link of /proc stands for, or -1. */
static int own_descriptor(const struct output *output)
{
	struct stat file;
	u64 fd;

	return parse_number(basename(output->target), INT_MAX, &fd) && !fstat((int)fd, &file) &&
	       output_is(output, &file) ? (int)fd : -1;
}

static int open_stream(const struct output *output, u64 patience_ns)
{
	int flags = O_WRONLY | O_APPEND | O_NOCTTY | (patience_ns ? O_NONBLOCK : 0);
	u64 start_ns = monotonic_ns();
	int fd;

	for (;;) {
		fd = file_open(flags, "%s", output->target);
		if (fd >= 0 || errno != ENXIO || !S_ISFIFO(output->old.st_mode) ||
		    monotonic_ns() - start_ns > patience_ns)
			return fd;
		sleep_ns(FIFO_RETRY_NS);
	}
}

static int open_draft(struct output *output)
{
	bool replaces_content = output->exists && output->kind == OUTPUT_REPORT;
	int fd;

	if (replaces_content && faccessat(AT_FDCWD, output->target, W_OK, AT_EACCESS))
		return -1;
	/* mkostemp() makes it private, as a recording must stay: it has kernel addresses. */
	output->draft = path_beside(output->target, ".lbrtool.XXXXXX");
	fd = mkostemp(output->draft, O_CLOEXEC);
	if (fd >= 0) {
		guard_draft(output->draft);
		return fd;
	}
	forget_draft(output);
	/* The file may be ours to write although its directory is not. */
	return replaces_content ? open(P_tmpdir, O_RDWR | O_TMPFILE | O_CLOEXEC, 0600) : -1;
}

/* Whether the output is a file that no command could make again. */
static bool is_irreplaceable(const struct output *output)
{
	char head[PERFDATA_MAGIC_SIZE] = "";
	int fd = S_ISREG(output->old.st_mode) ? file_open(O_RDONLY, "%s", output->target) : -1;
	ssize_t size = fd < 0 ? 0 : read(fd, head, sizeof(head));

	if (fd >= 0)
		close(fd);
	return size > 0 && (perfdata_has_magic(head, size) || !memcmp(head, ELFMAG, SELFMAG));
}

int output_open(struct output *output, const char *path, enum output_kind kind, u64 patience_ns)
{
	bool is_stdout = !strcmp(path, "-");
	int in_proc, own;

	*output = (struct output){
		is_stdout ? "standard output" : path, kind, -1,
		.target = xstrdup(is_stdout ? "/proc/self/fd/1" : path),
	};
	in_proc = is_stdout ? 1 : follow_links(&output->target);
	if (in_proc < 0)
		return pr_err("cannot create %s: %s", path, strerror(-in_proc));
	output->exists = is_stdout ? !fstat(STDOUT_FILENO, &output->old) :
				     !stat(output->target, &output->old);
	output->is_stream = in_proc || (output->exists && !S_ISREG(output->old.st_mode));
	if (S_ISBLK(output->old.st_mode))
		return pr_err("%s is a disk; name a file", output->name);
	if (kind == OUTPUT_REPORT && is_irreplaceable(output))
		return pr_err("%s is the input, or another recording, core dump or program; %s",
			      output->name, "-o names the report, so give it another name");

	own = in_proc ? own_descriptor(output) : -1;
	if (own >= 0)
		output->fd = copy_descriptor(own);
	else
		output->fd = output->is_stream ? open_stream(output, patience_ns) :
						 open_draft(output);
	if (output->fd < 0 && errno == ENXIO && S_ISFIFO(output->old.st_mode))
		return pr_err("nothing opened the FIFO %s in time; start its reader first", path);
	if (output->fd < 0)
		return pr_err("cannot %s %s: %s", output->exists ? "write" : "create", output->name,
			      strerror(errno));
	if (kind == OUTPUT_RECORDING && isatty(output->fd))
		return pr_err("a recording is binary; send it to a pipe, or name a file");
	return 0;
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

/* Gives the draft the owner and mode that the report is to have. False if it cannot. */
static bool can_stand_in(const struct output *output)
{
	const struct stat *old = &output->old;
	mode_t mask = umask(0);

	umask(mask);
	if (!output->exists) {
		/* A file system without modes, such as FAT, may refuse. That does no harm. */
		fchmod(output->fd, DEFFILEMODE & ~mask);
		return true;
	}
	/* Extended attributes hold access lists and security labels, which a draft may inherit. */
	return output->draft && old->st_nlink == 1 &&
	       listxattr(output->target, NULL, 0) <= 0 && flistxattr(output->fd, NULL, 0) <= 0 &&
	       !fchown(output->fd, old->st_uid, old->st_gid) &&
	       !fchmod(output->fd, old->st_mode & ACCESSPERMS);
}

/* For a file that a rename would not replace faithfully. Returns 0 or an errno. */
static int copy_into_old_file(const struct output *output)
{
	int fd = file_open(O_WRONLY | O_NOFOLLOW, "%s", output->target), error = 0;
	off_t size = lseek(output->fd, 0, SEEK_END), done = 0;
	sigset_t all, before;

	if (fd < 0)
		return errno;
	/* Reserve the room and hold the signals, so that the copy does not stop half way. */
	if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) && (errno == ENOSPC || errno == EDQUOT))
		error = errno;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	while (!error && done < size)
		if (sendfile(fd, output->fd, &done, size - done) <= 0)
			error = errno ?: EIO;
	if (!error && ftruncate(fd, size))
		error = errno;
	sigprocmask(SIG_SETMASK, &before, NULL);
	return close(fd) ? errno : error;
}

int output_publish(struct output *output)
{
	bool is_report = output->kind == OUTPUT_REPORT;
	struct stat file;
	int error;

	if (output->is_stream)
		return 0;
	/* An empty file, as mktemp makes, holds nothing to lose. */
	if (!is_report && !lstat(output->target, &file) && file.st_size &&
	    keep_older_file(output->target))
		return -1;
	if ((!is_report || can_stand_in(output)) && !rename(output->draft, output->target)) {
		forget_draft(output);
		return 0;
	}
	error = is_report && output->exists ? copy_into_old_file(output) : errno;
	return error ? pr_err("cannot write %s: %s", output->name, strerror(error)) : 0;
}

void output_close(struct output *output)
{
	if (output->draft)
		unlink(output->draft);
	forget_draft(output);
	if (output->fd >= 0)
		close(output->fd);
	free(output->target);
}
