// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "source/ptrace/watcher.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"

static pid_t command_pid;

static bool file_gains_privileges(const char *path)
{
	struct stat status;

	return !stat(path, &status) && ((status.st_mode & (S_ISUID | S_ISGID)) ||
					getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Whether the command is setuid or has capabilities. Tracing would silently take those away. */
static bool gains_privileges(const char *command)
{
	char *list, *rest, *directory;
	bool found = false, gains = false;

	if (strchr(command, '/'))
		return file_gains_privileges(command);
	list = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
	for (rest = list; !found && (directory = strsep(&rest, ":"));) {
		char *path = xasprintf("%s/%s", *directory ? directory : ".", command);

		found = !access(path, X_OK);
		gains = found && file_gains_privileges(path);
		free(path);
	}
	free(list);
	return gains;
}

static bool send_number(int socket, int number)
{
	return send(socket, &number, sizeof(number), MSG_NOSIGNAL) == sizeof(number);
}

static bool receive_number(int socket, int *number)
{
	return recv(socket, number, sizeof(*number), MSG_WAITALL) == sizeof(*number);
}

/* The command's side of the handshake. */
static int await_watcher(int socket)
{
	int watcher_pid, result = -1;
	bool answered = receive_number(socket, &watcher_pid);

	if (answered) {
		/* Lets the watcher trace us under Yama. Without Yama it fails harmlessly. */
		prctl(PR_SET_PTRACER, (long)watcher_pid);
		answered = send_number(socket, getpid()) && receive_number(socket, &result);
	}
	close(socket);
	return answered ? result : pr_err("cannot start the process that watches the command");
}

/* Keeps only the counters and standard error. */
static void close_other_files(const struct core_events *counters)
{
	int next = STDERR_FILENO + 1;

	close_range(STDIN_FILENO, STDOUT_FILENO, 0);
	for (size_t i = 0; i < counters->count; i++) {
		if (counters->fds[i] > next)
			close_range(next, counters->fds[i] - 1, 0);
		next = counters->fds[i] + 1;
	}
	close_range(next, ~0U, 0);
}

/* The watcher's side. It then closes the command's files, so that their readers see the end. */
static int attach_and_run(struct watcher *watcher, const struct watch_options *options, int socket)
{
	static char buffer[BUFSIZ];
	int pid, result;

	/* The watcher has inherited the command's mode, and bts would slow it down. */
	file_write("off", "/proc/self/lbr_mode");
	if (!send_number(socket, getpid()) || !receive_number(socket, &pid))
		exit(EXIT_FAILURE);
	result = watcher_attach(watcher, pid, options);
	send_number(socket, result);
	if (result)
		exit(EXIT_FAILURE);
	close_other_files(&watcher->counters);
	setvbuf(stderr, buffer, _IOLBF, sizeof(buffer));
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	return watcher_run(watcher);
}

/* The watcher as an orphan in its own session: it is no child of the command, and gets no ^C. */
static __noreturn void watch_detached(const struct watch_options *options, int socket)
{
	struct watcher watcher;

	if (fork())
		_exit(EXIT_SUCCESS);
	setsid();
	prctl(PR_SET_NAME, "lbrtool-watch");
	attach_and_run(&watcher, options, socket);
	exit(EXIT_SUCCESS);
}

/* Forwards what a process sent. A signal from the terminal has reached the command already. */
static void forward_signal(int signal, siginfo_t *info, void *context __maybe_unused)
{
	if (info->si_code <= SI_USER)
		kill(command_pid, signal);
}

static __noreturn void watch_as_parent(const struct watch_options *options, int socket, pid_t child)
{
	static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	struct sigaction action = {
		.sa_sigaction = forward_signal, .sa_flags = SA_SIGINFO | SA_RESTART,
	};
	struct watcher watcher;
	int status;

	command_pid = child;
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		sigaction(forwarded[i], &action, NULL);
	status = attach_and_run(&watcher, options, socket);
	if (watcher.triggered)
		exit(EXIT_SUCCESS);
	if (WIFEXITED(status))
		exit(WEXITSTATUS(status));
	/* Die of the same signal, but without a core, which would overwrite the command's. */
	prctl(PR_SET_DUMPABLE, 0L);
	signal(WTERMSIG(status), SIG_DFL);
	raise(WTERMSIG(status));
	exit(128 + WTERMSIG(status));
}

int watch_start(const struct watch_options *options, const char *command)
{
	bool as_parent = options->trigger.count && options->kill_at_trigger;
	int sockets[2];
	pid_t child;

	if (!options->trigger.count && !options->crash_report)
		return 0;
	if (geteuid() && gains_privileges(command))
		return options->trigger.count ?
		       pr_err("--stop-after would cost %s its privileges; run lbrtool as root",
			      command) : 0;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return pr_err("cannot make a socket pair: %s", strerror(errno));
	fflush(NULL);
	child = fork();
	if (child < 0)
		return pr_err("cannot fork: %s", strerror(errno));

	if (as_parent == !child) {
		close(sockets[1]);
		if (child)
			waitpid(child, NULL, 0);
		return await_watcher(sockets[0]);
	}
	close(sockets[0]);
	if (as_parent)
		watch_as_parent(options, sockets[1], child);
	watch_detached(options, sockets[1]);
}
