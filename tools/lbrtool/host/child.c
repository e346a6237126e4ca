// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/child.h"
#include "util/error.h"

#define EXIT_CANNOT_EXEC 127

static __noreturn void wait_then_exec(int channel, char **argv, bool stdout_to_stderr)
{
	int error;

	if (read(channel, &error, 1) == 1) {
		if (stdout_to_stderr)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(argv[0], argv);
		error = errno;
		send(channel, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(EXIT_CANNOT_EXEC);
}

int child_prepare(struct child *child, char **argv, bool stdout_to_stderr)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return pr_err("cannot start %s: %s", argv[0], strerror(errno));
	pid = fork();
	if (pid < 0)
		pr_err("cannot start %s: %s", argv[0], strerror(errno));
	if (pid <= 0)
		close(ends[0]);
	if (!pid)
		wait_then_exec(ends[1], argv, stdout_to_stderr);
	close(ends[1]);
	if (pid > 0)
		*child = (struct child){ .pid = pid, .name = argv[0], .channel = ends[0] };
	return pid > 0 ? 0 : -1;
}

int child_release(struct child *child)
{
	int error = 0;

	if (!child->pid)
		return 0;
	if (send(child->channel, "", 1, MSG_NOSIGNAL) < 0 ||
	    read(child->channel, &error, sizeof(error)) < 0)
		error = errno;
	close(child->channel);
	child->released = true;
	return error ? pr_err("cannot run %s: %s", child->name, strerror(error)) : 0;
}

bool child_has_ended(struct child *child)
{
	int status;

	if (!child->pid || waitpid(child->pid, &status, WNOHANG) != child->pid)
		return false;
	child->pid = 0;
	if (WIFSIGNALED(status))
		pr_warn("%s was ended by a signal: %s", child->name, strsignal(WTERMSIG(status)));
	else if (WEXITSTATUS(status))
		pr_warn("%s exited with status %d", child->name, WEXITSTATUS(status));
	return true;
}

void child_dismiss(struct child *child)
{
	if (child->pid && !child->released)
		close(child->channel);
	if (child->pid)
		kill(child->pid, SIGTERM);
}
