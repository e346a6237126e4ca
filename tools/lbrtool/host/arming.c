// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/arming.h"
#include "host/features.h"
#include "host/perf_event.h"
#include "host/proc.h"
#include "model/record.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"

#define CGROUP_FILE		"perf_event.lbr_mode"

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

const char *temporary_arming_begin(struct temporary_arming *arming)
{
	/* Any tracepoint would do, since the events are never enabled. This one is rare. */
	char *format = sched_tracepoint_format("sched_process_exec", &arming->tracepoint);
	const char *why = format ? NULL : tracepoint_explain(errno);

	free(format);
	return why;
}

static void add_event(struct temporary_arming *arming, pid_t tid, int cpu)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = arming->tracepoint,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = BRANCH_USER_CALLS,
		.disabled = 1,
		.inherit = tid > 0,
	};
	int fd = perf_event_open(&attr, tid, cpu, 0);

	if (fd >= 0)
		*array_add(arming->fds, arming->nr_fds) = fd;
}

void temporary_arming_add(struct temporary_arming *arming, pid_t tid)
{
	add_event(arming, tid, -1);
}

/* An event on any one CPU arms every task. */
void temporary_arming_add_all(struct temporary_arming *arming)
{
	add_event(arming, -1, sched_getcpu());
}

void temporary_arming_end(struct temporary_arming *arming)
{
	for (size_t i = 0; i < arming->nr_fds; i++)
		close(arming->fds[i]);
	free(arming->fds);
	*arming = (struct temporary_arming){ };
}
