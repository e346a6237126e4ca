// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/arming.h"
#include "host/features.h"
#include "host/proc.h"
#include "model/record.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"

#define CGROUP_FILE		"perf_event.lbr_mode"
#define THREAD_MODE_FILE	"/proc/%d/task/%d/lbr_mode"

bool is_arming_mode(const char *word)
{
	for (unsigned int mode = LBR_STACK_MODE_CALL_STACK; mode_name(mode); mode++)
		if (!strcmp(word, mode_name(mode)))
			return true;
	return false;
}

static char *explain(int error, const char *mode, bool is_task)
{
	const struct machine *machine = machine_get();
	bool denied = error == -EACCES || error == -EPERM;

	if (feature_lack(FEATURE_KERNEL) || (error == -EOPNOTSUPP && !machine->cpu_has_lbr))
		return xasprintf("%s; 'lbrtool show' works without it",
				 feature_lack(FEATURE_KERNEL) ?: feature_lack(FEATURE_CALL_STACKS));
	/* The first of the modes is "off". */
	if (error == -EOPNOTSUPP)
		return xasprintf("this CPU has no %s mode; give --mode one of:%s", mode,
				 strchrnul(machine->available_modes ?: "", ' '));
	if (denied && !is_task)
		return xstrdup("permission denied; use sudo");
	if (denied && feature_lack(FEATURE_ARMING))
		return xstrdup(feature_lack(FEATURE_ARMING));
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
	char *reason;

	if (!error)
		return 0;
	reason = explain(error, arming->mode, is_task);
	pr_err("cannot %s %s: %s", is_arming_mode(arming->mode) ? "arm" : "disarm", what, reason);
	free(reason);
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

int arm_cgroup(const char *path, const struct arming *arming)
{
	int fd = target_open_cgroup(path), error;

	if (fd < 0)
		return -1;
	error = file_write(arming->mode, "/proc/self/fd/%d/" CGROUP_FILE, fd);
	close(fd);
	if (error == -ENOENT && !feature_lack(FEATURE_KERNEL))
		return pr_err("cgroup %s has no " CGROUP_FILE ": %s", path,
			      "use --all for the root, and keep perf_event out of cgroup v1");
	return report(error, path, arming, false);
}

/* Reads only the head of the file: a history can be long. */
char *thread_armed_mode(pid_t pid, pid_t tid)
{
	int fd = file_open(O_RDONLY, "/proc/%d/task/%d/lbr_stack", pid, tid);
	const char *mode, *state;
	char head[128] = "";

	if (fd < 0)
		return NULL;
	if (read(fd, head, sizeof(head) - 1) < 0)
		head[0] = '\0';
	close(fd);
	mode = status_field(head, "mode");
	state = status_field(head, "status");
	if (!*mode || !strncmp(mode, "off\n", 4) || !strncmp(state, "kernel-thread\n", 14) ||
	    !strncmp(state, "exited\n", 7))
		return NULL;
	return xstrndup(mode, strcspn(mode, "\n"));
}

/* Frees @line. */
static bool line_is(char *line, const char *word)
{
	bool same = line && !strcmp(line, word);

	free(line);
	return same;
}

/* Whether the cgroup, its ancestors and the system all have no mode. The root has no file. */
static bool cgroup_is_unset(int cgroup_fd)
{
	char *directory = xasprintf("/proc/self/fd/%d", cgroup_fd), *word, *parent;
	bool unset = line_is(file_read_line(LBR_SYSFS "/mode"), "off");

	while (unset && (word = file_read_line("%s/" CGROUP_FILE, directory))) {
		unset = line_is(word, "default");
		parent = xasprintf("%s/..", directory);
		free(directory);
		directory = parent;
	}
	free(directory);
	return unset;
}

static bool swap_mode(const char *path, const char *old, const char *new)
{
	return line_is(file_read_line("%s", path), old) && !file_write(new, "%s", path);
}

bool thread_is_unset(pid_t pid, pid_t tid)
{
	char *mode = thread_armed_mode(pid, tid);
	bool is_armed = mode;

	free(mode);
	return !is_armed && line_is(file_read_line(THREAD_MODE_FILE, pid, tid), "default");
}

bool thread_swap_mode(pid_t pid, pid_t tid, const char *old, const char *new)
{
	char path[64];

	snprintf(path, sizeof(path), THREAD_MODE_FILE, pid, tid);
	return swap_mode(path, old, new);
}

void arm_group_if_unset(struct temporary_arming *arming, const struct target *target)
{
	bool all = target->kind == TARGET_ALL;
	char *path = all ? xstrdup(LBR_SYSFS "/mode") :
			   xasprintf("/proc/self/fd/%d/" CGROUP_FILE, target->cgroup_fd);

	arming->old_mode = all ? "off" : "default";
	if ((all || cgroup_is_unset(target->cgroup_fd)) &&
	    swap_mode(path, arming->old_mode, "call-stack"))
		arming->path = path;
	else
		free(path);
}

void arming_undo(struct temporary_arming *arming)
{
	if (arming->path && line_is(file_read_line("%s", arming->path), "call-stack") &&
	    file_write(arming->old_mode, "%s", arming->path))
		pr_warn("the tasks are still armed: run 'lbrtool disarm'");
	free(arming->path);
	arming->path = NULL;
}
