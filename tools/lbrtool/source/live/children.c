// SPDX-License-Identifier: GPL-2.0
/* The children that a thread waits for. */
#include <string.h>
#include <sys/wait.h>

#include "source/live/process.h"
#include "util/alloc.h"
#include "util/file.h"

#define ANY_CHILD	(-1)
#define CHILD_GROUP	0

static void add_children_of(struct pid_list *children, pid_t pid, pid_t tid)
{
	char *text = file_read(NULL, "/proc/%d/task/%d/children", pid, tid), *at = text;
	pid_t child;

	while (at && (child = (pid_t)strtol(at, &at, 10)))
		*array_add(children->pids, children->count) = child;
	free(text);
}

/* A thread may wait for the children of any thread of its process. */
static const struct pid_list *children_of(struct live_process *process)
{
	for (size_t i = 0; !process->children_read && i < process->nr_tids; i++)
		add_children_of(&process->children, process->pid, process->tids[i]);
	process->children_read = true;
	return &process->children;
}

static void add_child(struct wait *wait, pid_t child, enum tie tie, bool likely)
{
	wait_add_process(wait, (struct holder){
		child, .role = HOLDER_CHILD, .tie = tie, .likely = likely,
	});
}

static void add_all_children(struct live_process *process, struct wait *wait, bool likely)
{
	const struct pid_list *children = children_of(process);

	for (size_t i = 0; i < children->count && i <= MAX_HOLDERS; i++)
		add_child(wait, children->pids[i], TIE_INPUT, likely);
	wait->has_other_wakers |= likely;
}

/* The child that has this id in the pid namespace of its parent; or 0. */
static pid_t find_child(struct live_process *process, pid_t id)
{
	const struct pid_list *children;
	size_t level = proc_pid_level(process->pid);

	if (!level)
		return id;
	children = children_of(process);
	for (size_t i = 0; i < children->count; i++)
		if (proc_id_at_level(children->pids[i], level) == id)
			return children->pids[i];
	return 0;
}

pid_t pidfd_process(pid_t tid, int fd)
{
	char *info = file_read(NULL, "/proc/%d/fdinfo/%d", tid, fd);
	pid_t pid = (pid_t)strtol(status_field(info, "Pid"), NULL, 10);

	free(info);
	return pid > 0 ? pid : 0;
}

/* The one child that the call names, or ANY_CHILD, or CHILD_GROUP. */
static pid_t named_child(struct live_thread *thread, const struct wait *wait)
{
	int id = (int)wait->args[0];

	if (!strcmp(wait->syscall, "waitid")) {
		if (wait->args[0] == P_PIDFD)
			return pidfd_process(thread->probe->tid, (int)wait->args[1]);
		id = wait->args[0] == P_PID ? (int)wait->args[1] :
		     wait->args[0] == P_ALL ? ANY_CHILD : CHILD_GROUP;
	}
	if (id > 0)
		return find_child(thread->process, id);
	return id == ANY_CHILD ? ANY_CHILD : CHILD_GROUP;
}

void describe_children(struct live_thread *thread, struct wait *wait)
{
	pid_t child = named_child(thread, wait);

	wait->resource.kind = RESOURCE_CHILD;
	if (child > 0)
		add_child(wait, child, TIE_INPUT, false);
	else
		add_all_children(thread->process, wait, child == CHILD_GROUP);
	if (wait->nr_holders == 1 && (child > 0 || thread->process->nr_tids == 1))
		wait->resource.id = wait->holders->id;
}

/* The parent sleeps until its newest child calls exec or exits. */
void describe_vfork(struct live_thread *thread, struct wait *wait)
{
	struct pid_list own = { };

	if (strcmp(wait->syscall, "vfork") != 0 && !thread_is_in_kernel(thread->result, "vfork") &&
	    !thread_is_in_kernel(thread->result, "kernel_clone"))
		return;
	add_children_of(&own, thread->process->pid, thread->probe->tid);
	wait->resource.kind = RESOURCE_CHILD;
	if (own.count) {
		wait->resource.id = own.pids[own.count - 1];
		add_child(wait, wait->resource.id, TIE_OWED, strcmp(wait->syscall, "vfork") != 0);
	}
	free(own.pids);
}

void guess_children(struct live_thread *thread, struct wait *wait)
{
	if (thread->process->options->follow_waits && thread->probe->tid == thread->process->pid)
		add_all_children(thread->process, wait, true);
}
