// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "host/arming.h"
#include "host/machine.h"
#include "host/proc.h"
#include "model/record.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"

#define CGROUP_FILE "perf_event.lbr_mode"

bool is_arming_mode(const char *word)
{
	for (unsigned int mode = LBR_STACK_MODE_CALL_STACK; mode_name(mode); mode++)
		if (!strcmp(word, mode_name(mode)))
			return true;
	return false;
}

static char *explain(int error, const struct machine *machine, const char *mode, bool is_task)
{
	bool denied = error == -EACCES || error == -EPERM;

	if (!machine->has_lbr_stack)
		return xstrdup("this kernel lacks CONFIG_LBR_STACK; 'lbrtool show' works anyway");
	if (error == -EOPNOTSUPP && !machine->cpu_has_lbr)
		return xstrdup("this CPU has no branch records; 'lbrtool show' works without them");
	if (error == -EOPNOTSUPP)
		return xasprintf("this CPU has no %s mode; give --mode one of: %s", mode,
				 strchrnul(machine->available_modes ?: "", ' ') +
				 !!strchr(machine->available_modes ?: "", ' '));
	if (denied && !is_task)
		return xstrdup("permission denied; use sudo");
	if (denied && !machine->may_profile && machine->paranoid > PARANOID_ALLOWS_ARMING)
		return xasprintf("kernel.perf_event_paranoid is %d; use sudo, or: %s=%d",
				 machine->paranoid, "sudo sysctl kernel.perf_event_paranoid",
				 PARANOID_ALLOWS_ARMING);
	if (denied)
		return xasprintf("no ptrace access; %s", machine_ptrace_advice(machine));
	if (is_task && (error == -ENOENT || error == -ESRCH))
		return xstrdup("no such process");
	if (error == -ERANGE)
		return xstrdup("the ring size must be from 0 to 1048576");
	return xstrdup(strerror(-error));
}

static int report(int error, const char *what, const struct arming *arming, bool is_task)
{
	struct machine machine;
	char *reason;

	if (!error)
		return 0;
	machine_read(&machine);
	reason = explain(error, &machine, arming->mode, is_task);
	pr_err("cannot %s %s: %s", is_arming_mode(arming->mode) ? "arm" : "disarm", what, reason);
	free(reason);
	machine_clear(&machine);
	return -1;
}

int arm_task(pid_t id, const struct arming *arming)
{
	char directory[64], what[32];
	int error = 0;

	if (proc_pid_of(id) == id)
		snprintf(directory, sizeof(directory), "/proc/%d", id);
	else
		snprintf(directory, sizeof(directory), "/proc/%d/task/%d", id, id);
	snprintf(what, sizeof(what), "process %d", id);
	if (arming->ring_size)
		error = file_write(arming->ring_size, "%s/lbr_bts_entries", directory);
	error = error ?: file_write(arming->mode, "%s/lbr_mode", directory);
	return report(error, id == getpid() ? "the command" : what, arming, true);
}

int arm_system(const struct arming *arming)
{
	int error = arming->ring_size ? file_write(arming->ring_size, LBR_SYSFS "/bts_entries") : 0;

	error = error ?: file_write(arming->mode, LBR_SYSFS "/mode");
	return report(error, "all processes", arming, false);
}

static bool is_cgroup(const char *path)
{
	struct statfs filesystem;

	return !statfs(path, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC;
}

char *cgroup_directory(const char *path)
{
	const struct mntent *mount;
	char *directory = NULL;
	FILE *mounts;

	/* An unset variable in a script must not mean the whole machine. */
	if (!*path)
		return NULL;
	if (is_cgroup(path))
		return xstrdup(path);
	mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return NULL;
	while (!directory && (mount = getmntent(mounts))) {
		if (strcmp(mount->mnt_type, "cgroup2") != 0)
			continue;
		directory = xasprintf("%s/%s", mount->mnt_dir, path + (*path == '/'));
		if (!is_cgroup(directory)) {
			free(directory);
			directory = NULL;
		}
	}
	endmntent(mounts);
	return directory;
}

int arm_cgroup(const char *path, const struct arming *arming)
{
	char *directory = cgroup_directory(path);
	int error;

	if (!directory)
		return pr_err("no cgroup '%s': give a directory of the cgroup v2 tree, %s", path,
			      "or the name in /proc/PID/cgroup");
	error = file_write(arming->mode, "%s/" CGROUP_FILE, directory);
	free(directory);
	if (error == -ENOENT && !access(LBR_SYSFS, F_OK))
		return pr_err("cgroup %s has no " CGROUP_FILE ": %s", path,
			      "use --all for the root, and keep perf_event out of cgroup v1");
	return report(error, path, arming, false);
}
