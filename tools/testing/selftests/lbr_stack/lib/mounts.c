// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "mounts.h"
#include "tasks.h"

static char *make_directory(const char *parent)
{
	char *path = strdup(text("%s/lbr_stack.XXXXXX", parent));

	if (!path || !mkdtemp(path))
		die("cannot make a directory in %s: %m", parent);
	cleanup_remove(path);
	return path;
}

const char *mount_private(const char *type)
{
	char *path = make_directory("/tmp");

	if (mount(type, path, type, 0, NULL)) {
		if (errno != ENODEV)
			die("cannot mount %s: %m", type);
		free(path);
		return NULL;
	}
	cleanup_unmount(path);
	return path;
}

const char *install_copy(const char *source, const char *name, mode_t mode)
{
	static const char *directory;
	char *path;
	int from, to;

	if (!directory)
		directory = mount_private("tmpfs");
	if (!directory)
		die("this test needs CONFIG_TMPFS");
	path = strdup(text("%s/%s", directory, name));
	if (!path)
		die("no memory");
	from = open(sibling_file(source), O_RDONLY);
	to = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
	if (sendfile(to, from, NULL, INT_MAX) <= 0 || fchmod(to, mode))
		die("cannot copy %s: %m", source);
	close(from);
	close(to);
	return path;
}

static const char *cgroup_root(void)
{
	static const char *root;

	if (!root)
		root = mount_private("cgroup2");
	return root;
}

const char *cgroup_create(const char *parent)
{
	return cgroup_root() ? make_directory(parent ?: cgroup_root()) : NULL;
}

const char *cgroup_create_memory(void)
{
	const char *control;

	if (!cgroup_root())
		return NULL;
	control = text("%s/cgroup.subtree_control", cgroup_root());
	if (!strstr(file_read(control), "memory")) {
		if (file_write(control, "+memory"))
			return NULL;
		cleanup_write(control, "-memory");
	}
	return cgroup_create(NULL);
}

void cgroup_join(const char *cgroup, pid_t pid)
{
	file_set(text("%s/cgroup.procs", cgroup), text("%d", pid));
}

void cgroup_delegate(const char *cgroup)
{
	if (chmod(cgroup, 0755) || chown(text("%s/cgroup.procs", cgroup), NOBODY, NOBODY) ||
	    chown(text("%s/perf_event.lbr_mode", cgroup), NOBODY, NOBODY))
		die("cannot delegate %s: %m", cgroup);
}

bool slab_faults_prepare(void)
{
	static const char *const settings[][2] = {
		{ "task-filter", "Y" },
		{ "ignore-gfp-wait", "N" },
		{ "verbose", "0" },
		{ "times", "0x7fffffff" },
		{ "probability", "100" },
	};
	static const char *debugfs;

	debugfs = mount_private("debugfs");
	if (!debugfs || !file_exists(text("%s/failslab", debugfs)))
		return false;
	for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++)
		setting_set(text("%s/failslab/%s", debugfs, settings[i][0]), settings[i][1]);
	return true;
}

int write_without_memory(const char *path, const char *value)
{
	int failing = open(text("/proc/%d/make-it-fail", gettid()), O_WRONLY);
	int fd = open(path, O_WRONLY);
	int err = fd < 0 ? -errno : 0;

	if (write(failing, "1", 1) != 1)
		die("cannot inject failures: %m");
	if (!err && write(fd, value, strlen(value)) < 0)
		err = -errno;
	if (write(failing, "0", 1) != 1)
		die("cannot stop the injected failures: %m");
	close(fd);
	close(failing);
	return err;
}
