// SPDX-License-Identifier: GPL-2.0
/* lbrtool top in a terminal. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/top.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"

struct terminal_session {
	struct top *top;
	struct top_screen screen;
	pid_t why;		/* runs beside us, so that the buffers are read meanwhile */
	int why_output;
};

/* Messages would garble the screen, so they wait in a file until it is closed. */
static int real_stderr = -1;

static char *read_memfd(int fd)
{
	return file_read(NULL, "/proc/self/fd/%d", fd) ?: xstrdup("");
}

static void release_messages(void)
{
	char *messages;

	if (real_stderr < 0)
		return;
	messages = read_memfd(STDERR_FILENO);
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	real_stderr = -1;
	fputs(messages, stderr);
	free(messages);
}

static int hold_messages(void)
{
	int file = memfd_create("messages", MFD_CLOEXEC);

	real_stderr = file < 0 ? -1 : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (real_stderr < 0)
		return pr_err("cannot hold messages back: %s", strerror(errno));
	atexit(release_messages);
	dup2(file, STDERR_FILENO);
	close(file);
	return 0;
}

static bool has_messages(void)
{
	struct stat file;

	return !fstat(STDERR_FILENO, &file) && file.st_size;
}

static void end_why(struct terminal_session *session)
{
	if (!session->why)
		return;
	kill(session->why, SIGKILL);
	waitpid(session->why, NULL, 0);
	close(session->why_output);
	session->why = 0;
}

/* It asks about the row's heaviest thread among those that are still waiting. */
static void start_why(struct terminal_session *session)
{
	const struct row *row = top_screen_selection(&session->screen);
	posix_spawn_file_actions_t actions;
	pid_t tid = row->stays[0]->tid;
	char id[16];
	int error;

	for (size_t i = row->nr_stays; i--;)
		tid = row->stays[i]->figures.nr_waiting ? row->stays[i]->tid : tid;
	snprintf(id, sizeof(id), "%d", tid);
	end_why(session);
	session->why_output = memfd_create("why", MFD_CLOEXEC);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, session->why_output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, session->why_output, STDERR_FILENO);
	error = posix_spawn(&session->why, "/proc/self/exe", &actions, NULL,
			    (char *[]){ "lbrtool", "why", id, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error)
		close(session->why_output);
	top_screen_show_page(&session->screen,
			     error ? xasprintf("cannot run lbrtool why: %s", strerror(error)) :
				     xasprintf("Following the wait of thread %d", tid));
}

/* Returns whether the page has changed. */
static bool take_why(struct terminal_session *session)
{
	if (!session->why || !waitpid(session->why, NULL, WNOHANG))
		return false;
	top_screen_show_page(&session->screen, read_memfd(session->why_output));
	close(session->why_output);
	session->why = 0;
	return true;
}

/* Returns whether there were any. */
static bool handle_keys(struct terminal_session *session)
{
	enum top_request request;
	bool had_key = false;

	while (!follow_must_stop && (request = top_screen_key(&session->screen))) {
		had_key = true;
		if (request == TOP_REGROUP)
			top_regroup(session->top);
		else if (request == TOP_WHY)
			start_why(session);
		else if (request == TOP_MESSAGES && has_messages())
			top_screen_show_page(&session->screen, read_memfd(STDERR_FILENO));
		else if (request == TOP_QUIT)
			follow_must_stop = true;
		if (!session->screen.page)
			end_why(session);
	}
	return had_key;
}

static int run(struct terminal_session *session)
{
	struct top *top = session->top;
	bool has_changed = true;

	recorder_watch(top->recorder, STDIN_FILENO);
	while (!top_is_over(top)) {
		int round_is_due;

		if (has_changed)
			top_screen_draw(&session->screen, has_messages());
		round_is_due = top_collect(top);
		if (round_is_due < 0)
			return -1;
		/* Keys come first, so that they act on the rows that the user has seen. */
		has_changed = handle_keys(session);
		has_changed |= take_why(session) || round_is_due;
		if (round_is_due)
			top_end_round(top, !session->screen.paused && !session->screen.page);
	}
	return 0;
}

/* The command must neither take our keys nor write on our screen. */
static int prepare_without_terminal(struct top *top)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC), saved[STDERR_FILENO], result;

	for (int fd = 0; fd < STDERR_FILENO; fd++) {
		saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		dup2(nothing, fd);
	}
	result = follow_prepare(&top->follow, &top->child, false);
	for (int fd = 0; fd < STDERR_FILENO; fd++) {
		dup2(saved[fd], fd);
		close(saved[fd]);
	}
	close(nothing);
	return result;
}

static void note_quit(int number __maybe_unused)
{
	follow_must_stop = true;
}

int top_run_interactive(struct top *top)
{
	struct terminal_session session = { top, .screen.view = &top->view };
	int result = hold_messages() ?: prepare_without_terminal(top);

	signal(SIGQUIT, note_quit);
	snprintf(session.screen.filter, sizeof(session.screen.filter), "%s",
		 top->view.choice.filter ?: "");
	result = result ?: top_start(top) ?: top_screen_open() ?: run(&session);
	end_why(&session);
	top_screen_close();
	release_messages();
	free(session.screen.page);
	if (!result && top->target_is_gone)
		pr_hint("the target has ended");
	return result;
}
