// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/proc.h"
#include "symbols/root.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/hashmap.h"

/* Equal views have the same file at the same path. */
struct file_view {
	u64 mount_namespace;
	u64 mount;		/* unlike a namespace's number, not reused while the root is held */
	u64 device;
	u64 inode;
};

static struct hashmap roots_by_view, roots_by_pid;

static bool read_view(const char *process, struct file_view *view)
{
	struct stat namespace;
	struct statx root;
	char path[64];

	snprintf(path, sizeof(path), "%s/root", process);
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &root))
		return false;
	snprintf(path, sizeof(path), "%s/ns/mnt", process);
	if (stat(path, &namespace))
		return false;
	*view = (struct file_view){
		namespace.st_ino, root.stx_mnt_id,
		(u64)root.stx_dev_major << 32 | root.stx_dev_minor, root.stx_ino,
	};
	return true;
}

static struct root *hold_root(const char *process, bool foreign_mounts)
{
	struct root root = { .foreign_mounts = foreign_mounts };
	char link[64], prefix[PATH_MAX] = "";

	proc_raise_file_limit();
	snprintf(link, sizeof(link), "%s/root", process);
	if (readlink(link, prefix, sizeof(prefix) - 1) < 0)
		return NULL;
	root.fd = open(link, O_PATH | O_CLOEXEC);
	if (root.fd < 0)
		return NULL;
	root.prefix = xstrdup(strcmp(prefix, "/") ? prefix : "");
	return xmemdup(&root, sizeof(root));
}

static struct root *find_root(pid_t pid)
{
	struct file_view view, own;
	struct root *root;
	char process[32];

	snprintf(process, sizeof(process), "/proc/%d", pid);
	if (!read_view(process, &view) || !read_view("/proc/self", &own) ||
	    !memcmp(&view, &own, sizeof(own)))
		return NULL;
	root = hashmap_get(&roots_by_view, &view, sizeof(view)) ?:
	       hold_root(process, view.mount_namespace != own.mount_namespace);
	if (root)
		hashmap_insert(&roots_by_view, &view, sizeof(view))->value = root;
	return root;
}

const struct root *root_of(pid_t pid)
{
	size_t known = roots_by_pid.count;
	struct hashmap_entry *entry;

	if (!pid)
		return NULL;
	entry = hashmap_insert(&roots_by_pid, &pid, sizeof(pid));
	if (roots_by_pid.count > known)
		entry->value = find_root(pid);
	return entry->value;
}

void root_forget(pid_t pid)
{
	hashmap_remove(&roots_by_pid, &pid, sizeof(pid));
}

const struct root *root_next(size_t *cursor)
{
	const struct hashmap_entry *entry = hashmap_next(&roots_by_view, cursor);

	return entry ? entry->value : NULL;
}

static void free_root(void *value)
{
	struct root *root = value;

	close(root->fd);
	free(root->prefix);
	free(root);
}

void root_free_all(void)
{
	hashmap_clear(&roots_by_pid, NULL);
	hashmap_clear(&roots_by_view, free_root);
}

/* A kernel that has the call finds fault with these arguments. Keeps errno. */
static bool kernel_has_openat2(void)
{
	int before = errno;
	bool has = syscall(SYS_openat2, -1, NULL, NULL, 0) < 0 && errno == EINVAL;

	errno = before;
	return has;
}

int root_find(const struct root *root, const char *path, int flags)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags, .resolve = RESOLVE_IN_ROOT };
	int fd;

	if (!root)
		return open(path, (int)how.flags);
	fd = (int)syscall(SYS_openat2, root->fd, path, &how, sizeof(how));
	/* The kernel is older than 5.6, or gave up on ".." because of a rename somewhere. */
	if (fd < 0 && (errno == EAGAIN || !kernel_has_openat2()))
		fd = openat(root->fd, path + strspn(path, "/"), (int)how.flags);
	return fd;
}

int reopen_regular_file(int path_fd)
{
	struct stat status;
	int fd = -1;

	if (path_fd < 0)
		return -1;
	/* A recording can name any path, and merely opening a device has effects. */
	if (!fstat(path_fd, &status) && S_ISREG(status.st_mode))
		fd = file_open(O_RDONLY | O_NONBLOCK, "/proc/self/fd/%d", path_fd);
	else
		errno = EINVAL;
	close(path_fd);
	return fd;
}

int root_open_file(const struct root *root, const char *path)
{
	return reopen_regular_file(root_find(root, path, 0));
}

const char *root_inner_path(const struct root *root, const char *path)
{
	size_t length = strlen(root->prefix);

	return !strncmp(path, root->prefix, length) && path[length] == '/' ? path + length : NULL;
}
