// SPDX-License-Identifier: GPL-2.0
/* Finds the exact file that a process mapped. A similar one would give wrong names. */
#include <dirent.h>
#include <dlfcn.h>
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

#define VDSO_MAX_SIZE	(64UL << 10)
#define MAY_HAVE_CHANGED \
	"may have changed since it was recorded without a build id, so its frames get no names; "
#define REPLACED \
	"was deleted or replaced, so its frames get no names; only root can read it, while its process runs"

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

static bool has_inode(const struct dso *dso, const struct stat *file)
{
	/* overlayfs may put a layer's number in the upper bits. */
	return (u32)file->st_ino == (u32)dso->id.inode;
}

/* perf stores too little to be sure of a file without a build id, but a change may show. */
static bool has_changed_since_recording(const struct dso *dso, const struct stat *file)
{
	if (dso->id.device && file->st_dev == dso->id.device && !has_inode(dso, file))
		return true;
	return timespec_ns(has_inode(dso, file) ? file->st_mtim : file->st_ctim) >
	       dso->id.recorded_ns;
}

static const char *explain_change(const struct dso *dso)
{
	u8 build_id[BUILD_ID_MAX];

	if (!dso->id.stamp && elf_build_id(dso->file.elf, build_id))
		return MAY_HAVE_CHANGED "give perf record the option --buildid-mmap";
	return MAY_HAVE_CHANGED "link it with --build-id";
}

/* Why the open file is not the one that ran, or NULL. */
static const char *find_difference(const struct dso *dso)
{
	if (dso->id.build_id_size)
		return dso_has_build_id_of(dso, dso->file.elf) ? NULL :
		       "is not the build that ran, so its frames get no names";
	if (!dso->status.st_ino)
		return NULL;
	if (dso->id.stamp)
		return dso->id.stamp == file_stamp(&dso->status) ? NULL : explain_change(dso);
	return dso->id.recorded_ns && has_changed_since_recording(dso, &dso->status) ?
	       explain_change(dso) : NULL;
}

/* Only its path speaks for the open file, as when perf's recording is from another machine. */
static bool is_mere_namesake(const struct dso *dso)
{
	return !dso->id.build_id_size && dso->id.recorded_ns && dso->id.inode &&
	       dso->status.st_ino && !has_inode(dso, &dso->status);
}

static bool keep_if_matching(struct dso *dso)
{
	const char *difference = find_difference(dso);

	if (difference) {
		dso->problem = difference;
		elf_file_close(&dso->file);
	}
	dso->is_doubted = !difference && is_mere_namesake(dso);
	return !difference;
}

bool dso_try_file(struct dso *dso, int fd)
{
	if (fd < 0)
		return false;
	fstat(fd, &dso->status);
	if (elf_file_from_fd(&dso->file, fd) && keep_if_matching(dso))
		return true;
	dso->status = (struct stat){ };
	return false;
}

/* Whether a file can prove itself, so that it may be looked for anywhere. */
static bool is_recognizable(const struct dso *dso)
{
	return dso->id.build_id_size || dso->id.stamp || (dso->id.inode && !dso->id.recorded_ns);
}

/* The inode shows a file that has replaced the mapped one, or that a later mount has put there. */
static bool open_path(struct dso *dso, const struct root *root, const char *path)
{
	int fd = path ? root_open_file(root, path) : -1;
	struct stat file;

	if (fd < 0 && path && errno == EACCES)
		dso->problem = "cannot be read by this user, so its frames get no names";
	if (fd >= 0 && !dso->id.build_id_size && dso->id.inode && !dso->id.recorded_ns &&
	    (fstat(fd, &file) || !has_inode(dso, &file))) {
		dso->problem = REPLACED;
		close(fd);
		return false;
	}
	return dso_try_file(dso, fd);
}

/* /proc gives a path with the root's prefix, and perf's events give it without. */
static bool open_in_root(struct dso *dso, const struct root *root, const char *path)
{
	return open_path(dso, root, root_inner_path(root, path)) ||
	       (*root->prefix && (is_recognizable(dso) || dso->id.recorded_ns) &&
		open_path(dso, root, path));
}

static bool open_by_path(struct dso *dso, const char *path)
{
	const struct root *root = dso->root;

	if (root && open_in_root(dso, root, path))
		return true;
	/* For a process in our mount namespace, /proc's path is valid here even under a chroot. */
	if ((!root || !root->foreign_mounts || is_recognizable(dso)) && open_path(dso, NULL, path))
		return true;
	/* A process that has ended may have had the same root as another. */
	for (size_t at = 0; is_recognizable(dso) && (root = root_next(&at));)
		if (root != dso->root && open_in_root(dso, root, path))
			return true;
	return false;
}

static int open_same_inode(const struct dso *dso, const struct root *root, const char *path,
			   struct stat *status)
{
	int fd = path ? root_open_file(root, path) : -1;

	if (fd < 0 || (!fstat(fd, status) && status->st_dev == dso->status.st_dev &&
		       status->st_ino == dso->status.st_ino))
		return fd;
	close(fd);
	return -1;
}

int dso_reopen(const struct dso *dso, struct stat *status)
{
	const char *path = dso->id.path;
	int fd;

	if (!dso->status.st_ino)
		return -1;
	fd = open_same_inode(dso, NULL, path, status);
	if (fd < 0 && dso->root)
		fd = open_same_inode(dso, dso->root, root_inner_path(dso->root, path) ?: path,
				     status);
	return fd;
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
	return link_is(AT_FDCWD, link, dso->id.path) &&
	       dso_try_file(dso, root_open_file(NULL, link));
}

struct mapped_file_job {
	pid_t pid;
	bool any_path;		/* the file at that range will be checked */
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
	if (job->range[0] && (job->any_path || link_is(dirfd(dir), job->range, job->path)))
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
	job->any_path = dso->id.build_id_size || dso->id.stamp;
	job->range[0] = '\0';
	if (dso->id.map_end)
		snprintf(job->range, sizeof(job->range), "%" PRIx64 "-%" PRIx64,
			 dso->id.map_start, dso->id.map_end);
	snprintf(job->path, sizeof(job->path), "%s", dso->id.path);
	fd = killable_run(open_mapped_file_job);
	return fd >= 0 && dso_try_file(dso, killable_take_fd(fd));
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
	return elf_file_from_image(&dso->file, image, size > 0 ? size : 0) && keep_if_matching(dso);
}

/* A container often has a copy of one of the host's libraries, at another path. */
static bool open_own_library(struct dso *dso, const char *path)
{
	void *self = dlopen(NULL, RTLD_LAZY);
	Dl_serinfo size, *dirs;
	bool found = false;

	if (!self || dlinfo(self, RTLD_DI_SERINFOSIZE, &size))
		return false;
	dirs = memcpy(xmalloc(size.dls_size + sizeof(size)), &size, sizeof(size));
	if (dlinfo(self, RTLD_DI_SERINFO, dirs))
		dirs->dls_cnt = 0;
	for (unsigned int i = 0; i < dirs->dls_cnt && !found; i++) {
		char *own = xasprintf("%s/%s", dirs->dls_serpath[i].dls_name, basename(path));

		found = open_path(dso, NULL, own);
		free(own);
	}
	free(dirs);
	return found;
}

/* perf record copies each file that its samples have into a cache, under this @name. */
static bool open_in_perf_cache(struct dso *dso, const char *name)
{
	char *path = xasprintf("%s/.debug/.build-id/%.2s/%s/%s", getenv("HOME") ?: "",
			       dso->build_id, dso->build_id + 2, name);
	bool found = dso->id.build_id_size && open_path(dso, NULL, path);

	free(path);
	return found;
}

/* Looks for the same build elsewhere: in perf's cache, among our libraries, on a server. */
static bool open_by_build_id(struct dso *dso, const char *path)
{
	const char *problem = dso->problem;
	bool found = dso->id.build_id_size &&
		     (open_in_perf_cache(dso, "elf") || open_own_library(dso, path) ||
		      dso_download(dso));

	dso->problem = problem;
	return found;
}

/* The kernel marks shared memory as a deleted file too. A JIT compiler may run code there. */
static bool is_shared_memory(const char *path)
{
	return path_is_anonymous(path) || !strncmp(path, "/memfd:", 7) ||
	       !strncmp(path, "/SYSV", 5);
}

bool dso_find_file(struct dso *dso)
{
	const char *path = dso->id.path;
	bool deleted = path_is_deleted(path), found;
	char *plain;

	if (!strcmp(path, "[vdso]")) {
		found = open_vdso(dso) || open_in_perf_cache(dso, "vdso");
		dso->problem =
			"of that kernel or process is not at hand, so its frames get no names";
		return found;
	}
	if (path[0] != '/')
		return false;
	dso->problem = deleted ? REPLACED :
		       "was not found as an ELF file, so its frames get no names";
	plain = xstrndup(path, strlen(path) - (deleted ? strlen(DELETED_SUFFIX) : 0));
	/* A deleted file may have been installed again. */
	found = (dso->id.pid && open_executable(dso)) ||
		((!deleted || dso->id.build_id_size) && open_by_path(dso, plain)) ||
		(dso->id.pid && open_mapped_file(dso)) || open_by_build_id(dso, plain);
	if (is_shared_memory(path))
		dso->problem = NULL;
	free(plain);
	return found;
}
