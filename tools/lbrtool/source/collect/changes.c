// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel ends perf events without a word: a CPU's when it goes offline, a cgroup's when it
 * is removed, and a task's when it execs a setuid program. This notices, has them opened again,
 * and tells the user of the gap in between.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/collect/internal.h"
#include "util/alloc.h"
#include "util/duration.h"
#include "util/file.h"

#define CHECK_NS	(50 * NSEC_PER_MSEC)
#define CPU_DIRECTORY	"/sys/devices/system/cpu/cpu%d"

/*
 * A process of the target. When the kernel takes its events away, perf reports an exit,
 * between the exec and the new program's first mapping.
 */
struct member {
	enum { MEMBER_RUNS, MEMBER_EXECS, MEMBER_EXITED_IN_EXEC } stage;
	u64 unseen_until_ns;	/* it had no events to pass on to a child before this time */
};

/* The kernel makes a CPU's topology directory anew each time that the CPU comes online. */
static ino_t cpu_life(int cpu)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), CPU_DIRECTORY "/topology", cpu);
	return stat(path, &status) ? 0 : status.st_ino;
}

/* The read waits for a CPU that is still starting. */
static bool is_online(int cpu)
{
	char *line = file_read_line(CPU_DIRECTORY "/online", cpu);
	bool online = line && !strcmp(line, "1");

	free(line);
	return online;
}

static struct member *add_member(struct changes *changes, pid_t pid)
{
	struct member *member = hashmap_get_or_new(&changes->family, &pid, sizeof(pid),
						   sizeof(*member));

	*member = (struct member){ };
	return member;
}

static void drop_member(struct changes *changes, struct member *member, pid_t pid)
{
	member->unseen_until_ns = UINT64_MAX;
	pid_list_add(&changes->dropped, pid);
}

void changes_open(struct recorder *recorder)
{
	const struct target *target = &recorder->options->target;
	struct changes *changes = &recorder->changes;
	char link[32];

	changes->nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	changes->cpu_lives = xcalloc(changes->nr_cpus, sizeof(*changes->cpu_lives));
	for (int cpu = 0; cpu < changes->nr_cpus; cpu++)
		changes->cpu_lives[cpu] = cpu_life(cpu);
	if (target->kind == TARGET_CGROUP) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", target->cgroup_fd);
		changes->cgroup_path = realpath(link, NULL);
	}
	for (size_t i = 0; target_is_family(target) && i < target->processes.count; i++)
		add_member(changes, target->processes.pids[i]);
}

static void note_new_process(struct changes *changes, const struct task_event *fork)
{
	const struct member *parent = hashmap_get(&changes->family, &fork->parent_pid,
						  sizeof(fork->parent_pid));
	struct member *child;

	if (!parent) {
		free(hashmap_remove(&changes->family, &fork->pid, sizeof(fork->pid)));
		return;
	}
	child = add_member(changes, fork->pid);
	if (fork->time_ns < parent->unseen_until_ns)
		drop_member(changes, child, fork->pid);
}

static void note_stage(struct changes *changes, struct member *member,
		       const struct task_event *event)
{
	if (event->kind == TASK_MAP && member->stage == MEMBER_EXITED_IN_EXEC)
		drop_member(changes, member, event->pid);
	if (event->kind == TASK_EXEC)
		member->stage = MEMBER_EXECS;
	else if (event->kind == TASK_EXIT && member->stage == MEMBER_EXECS)
		member->stage = MEMBER_EXITED_IN_EXEC;
	else
		member->stage = MEMBER_RUNS;
}

void changes_note_event(struct recorder *recorder, const struct task_event *event)
{
	struct changes *changes = &recorder->changes;
	struct member *member = hashmap_get(&changes->family, &event->pid, sizeof(event->pid));

	if (!recorder->ops->loses_setuid)
		return;
	if (event->kind == TASK_FORK && event->pid == event->tid)
		note_new_process(changes, event);
	else if (member)
		note_stage(changes, member, event);
}

static void count_gap(struct recorder *recorder, int error, const char *what)
{
	recorder_add_loss(recorder, what, 1);
	if (error)
		recorder_add_loss(recorder, error == -EMFILE ?
				  "of the gaps lasted to the end; raise ulimit -n" :
				  "of the gaps lasted to the end", 1);
}

static void follow_cpu(struct recorder *recorder, int cpu)
{
	const struct change change = { CHANGE_CPU, cpu };
	ino_t *known = &recorder->changes.cpu_lives[cpu], life = cpu_life(cpu);
	int error;

	if (!life || life == *known || !is_online(cpu))
		return;
	*known = life;
	error = sideband_follow(&recorder->sideband, &change);
	count_gap(recorder, recorder->ops->follow(recorder->collector, &change) ?: error,
		  "gap(s) in the recording: a CPU came online");
}

/* A service manager removes a service's cgroup and makes it again at each restart. */
static void follow_cgroup(struct recorder *recorder)
{
	const struct target *target = &recorder->options->target;
	struct pid_list processes;
	int fd, error;
	u64 since_ns;

	if (!faccessat(target->cgroup_fd, "cgroup.procs", F_OK, 0))
		return;
	fd = file_open(O_RDONLY | O_DIRECTORY, "%s", recorder->changes.cgroup_path);
	if (fd < 0)
		return;
	dup3(fd, target->cgroup_fd, O_CLOEXEC);
	close(fd);
	error = recorder->ops->follow(recorder->collector,
				      &(struct change){ .kind = CHANGE_CGROUP });
	since_ns = monotonic_ns();
	count_gap(recorder, error, "gap(s) in the recording: the cgroup was made anew");
	processes = target_processes(target);
	for (size_t i = 0; !error && i < processes.count; i++)
		sleepers_find(recorder, processes.pids[i], since_ns);
	free(processes.pids);
}

void changes_follow_machine(struct recorder *recorder)
{
	struct changes *changes = &recorder->changes;

	if (monotonic_ns() - changes->checked_ns < CHECK_NS)
		return;
	changes->checked_ns = monotonic_ns();
	for (int cpu = 0; cpu < changes->nr_cpus; cpu++)
		follow_cpu(recorder, cpu);
	if (changes->cgroup_path)
		follow_cgroup(recorder);
}

void changes_follow_family(struct recorder *recorder)
{
	struct changes *changes = &recorder->changes;
	struct pid_list dropped = changes->dropped;

	changes->dropped = (struct pid_list){ };
	for (size_t i = 0; i < dropped.count; i++) {
		pid_t pid = dropped.pids[i];
		struct member *member = hashmap_get(&changes->family, &pid, sizeof(pid));
		int error;

		/* The pid may have gone to a stranger. */
		if (!member)
			continue;
		error = recorder->ops->follow(recorder->collector,
					      &(struct change){ CHANGE_PROCESS, pid });
		member->unseen_until_ns = monotonic_ns();
		count_gap(recorder, error,
			  "gap(s) in the recording: a setuid program or its child began unseen");
		if (!error)
			sleepers_find(recorder, pid, member->unseen_until_ns);
	}
	free(dropped.pids);
}

void changes_close(struct changes *changes)
{
	hashmap_clear(&changes->family, free);
	free(changes->dropped.pids);
	free(changes->cpu_lives);
	free(changes->cgroup_path);
}
