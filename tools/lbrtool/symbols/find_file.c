// SPDX-License-Identifier: GPL-2.0
/* Finds the exact file that a process mapped. A similar one would give wrong names. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/killable.h"
#include "symbols/internal.h"
#include "util/alloc.h"
#include "util/error.h"

#define VDSO_MAX_SIZE (64UL << 10)

bool path_is_deleted(const char *path)
{
	size_t length = strlen(path), suffix = strlen(DELETED_SUFFIX);

	return length > suffix && !strcmp(path + length - suffix, DELETED_SUFFIX);
}

/* Old recordings pad short build ids with zeroes, so all bytes are compared. */
bool dso_has_build_id_of(const struct dso *dso, Elf *elf)
{
	u8 wanted[BUILD_ID_MAX] = { }, found[BUILD_ID_MAX];

	memcpy(wanted, dso->id.build_id, dso->id.build_id_size);
	elf_build_id(elf, found);
	return !memcmp(wanted, found, BUILD_ID_MAX);
}

bool dso_keep_if_matching(struct dso *dso)
{
	if (dso->id.build_id_size && !dso_has_build_id_of(dso, dso->file.elf))
		elf_file_close(&dso->file);
	return dso->file.elf;
}

static bool open_path(struct dso *dso, const char *root, const char *path)
{
	return elf_file_from_fd(&dso->file, open_regular_file(root, path)) &&
	       dso_keep_if_matching(dso);
}

/* Tries @path under our own root, and then under that of the dso's process. */
static bool open_in_either_root(struct dso *dso, const char *path)
{
	char root[32];

	snprintf(root, sizeof(root), "/proc/%d/root", dso->id.pid);
	/* For a process in our mount namespace, the path is valid here even under a chroot. */
	if ((!dso->foreign_mounts || dso->id.build_id_size) && open_path(dso, "", path))
		return true;
	return dso->id.pid && open_path(dso, root, path);
}

static bool link_is(int dir_fd, const char *link, const char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir_fd, link, target, sizeof(target));

	return length == (ssize_t)strlen(path) && !memcmp(target, path, length);
}

static bool open_executable(struct dso *dso)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/%d/exe", dso->id.pid);
	return link_is(AT_FDCWD, link, dso->id.path) && open_path(dso, "", link);
}

struct mapped_file_job {
	pid_t pid;
	char range[40];		/* empty if unknown */
	char path[PATH_MAX];
};

static int open_mapped_file_job(void *buffer)
{
	const struct mapped_file_job *job = buffer;
	struct dirent *entry;
	char path[32];
	int fd = -1;
	DIR *dir;

	snprintf(path, sizeof(path), "/proc/%d/map_files", job->pid);
	dir = opendir(path);
	if (!dir)
		return -errno;
	if (job->range[0] && link_is(dirfd(dir), job->range, job->path))
		fd = openat(dirfd(dir), job->range, O_PATH);
	while (fd < 0 && (entry = readdir(dir)))
		if (link_is(dirfd(dir), entry->d_name, job->path))
			fd = openat(dirfd(dir), entry->d_name, O_PATH);
	closedir(dir);
	return fd;
}

/* Opens the file through /proc/PID/map_files, in the killable child: it waits for mmap_lock. */
static bool open_mapped_file(struct dso *dso)
{
	struct mapped_file_job *job = killable_buffer();
	int fd;

	job->pid = dso->id.pid;
	job->range[0] = '\0';
	if (dso->id.map_end)
		snprintf(job->range, sizeof(job->range), "%" PRIx64 "-%" PRIx64,
			 dso->id.map_start, dso->id.map_end);
	snprintf(job->path, sizeof(job->path), "%s", dso->id.path);
	fd = killable_run(open_mapped_file_job);
	return fd >= 0 && elf_file_from_fd(&dso->file, killable_take_fd(fd)) &&
	       dso_keep_if_matching(dso);
}

/* A 64-bit task has the same vDSO as we do. That of a 32-bit task is read from its memory. */
static bool open_vdso(struct dso *dso)
{
	const Elf64_Ehdr *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	ssize_t size;
	void *image;

	if (dso->id.map_start && dso->id.map_start <= UINT32_MAX) {
		if (!dso->id.pid)
			return false;
		image = xmalloc(VDSO_MAX_SIZE);
		size = killable_read_memory(dso->id.pid, image, VDSO_MAX_SIZE, dso->id.map_start);
	} else if (own && (dso->id.pid || dso->id.build_id_size)) {
		size = (ssize_t)(own->e_shoff + own->e_shnum * sizeof(Elf64_Shdr));
		image = xmemdup(own, size);
	} else {
		return false;
	}
	return elf_file_from_image(&dso->file, image, size > 0 ? size : 0) &&
	       dso_keep_if_matching(dso);
}

/* Looks for the same build elsewhere: reinstalled at its path, in perf's cache, on a server. */
static bool open_by_build_id(struct dso *dso, const char *path)
{
	const char *home = getenv("HOME");
	char *cached;
	bool found;

	if (!dso->id.build_id_size)
		return false;
	cached = xasprintf("%s/.debug/.build-id/%.2s/%s/elf", home ?: "", dso->build_id,
			   dso->build_id + 2);
	found = open_in_either_root(dso, path) || open_in_either_root(dso, cached) ||
		dso_download(dso);
	free(cached);
	return found;
}

/* Whether a later mount hides the file. The kernel then gives the old path, with no mark. */
static bool is_covered(const struct dso *dso)
{
	struct stat file;
	bool covered;
	char *path;

	if (!dso->id.inode)
		return false;
	path = dso->foreign_mounts ? xasprintf("/proc/%d/root%s", dso->id.pid, dso->id.path) :
				     xstrdup(dso->id.path);
	/* overlayfs may put a layer's number in the upper bits. */
	covered = !stat(path, &file) && (u32)file.st_ino != (u32)dso->id.inode;
	free(path);
	return covered;
}

static void warn_not_found(const struct dso *dso, const char *path)
{
	if (dso->id.build_id_size && !access(path, R_OK))
		pr_warn("%s is not the build that ran (build id %s), so its frames get no names",
			path, dso->build_id);
	else if (dso->id.pid && (path_is_deleted(dso->id.path) || is_covered(dso)) && geteuid())
		pr_warn("%s was deleted or replaced; run as root to get its names", path);
}

bool dso_find_file(struct dso *dso)
{
	const char *path = dso->id.path;
	bool deleted = path_is_deleted(path), found;
	char *plain;

	if (!strcmp(path, "[vdso]"))
		return open_vdso(dso);
	if (path[0] != '/')
		return false;
	if (dso->id.pid && open_executable(dso))
		return true;
	if (!deleted && !is_covered(dso) && open_in_either_root(dso, path))
		return true;
	if (dso->id.pid && open_mapped_file(dso))
		return true;

	plain = xstrndup(path, strlen(path) - (deleted ? strlen(DELETED_SUFFIX) : 0));
	found = open_by_build_id(dso, plain);
	if (!found)
		warn_not_found(dso, plain);
	free(plain);
	return found;
}
