// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "source/ptrace/watcher.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/file.h"

int watcher_attach(struct watcher *watcher, pid_t pid, const struct watch_options *options)
{
	long flags = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXIT;
	const struct trigger *trigger = &options->trigger;

	*watcher = (struct watcher){ .options = options, .pid = pid };
	if (trigger->count && options->kill_at_trigger)
		flags |= PTRACE_O_EXITKILL;
	if (trigger->count && trigger_open(trigger, pid, &watcher->counters))
		return -1;
	if (!ptrace(PTRACE_SEIZE, pid, 0, flags))
		return 0;
	if (trigger->count) {
		pr_err("--stop-after cannot trace the command: %s; leave the debugger out, and check kernel.yama.ptrace_scope",
		       strerror(errno));
		return -1;
	}
	pr_warn("a crash will not be reported, since the command cannot be traced: %s; --no-crash-report does not try",
		strerror(errno));
	return 0;
}

static bool dumps_core(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS || signal == SIGQUIT ||
	       signal == SIGXCPU || signal == SIGXFSZ;
}

static bool is_trigger(const struct watcher *watcher, pid_t tid, const siginfo_t *info)
{
	char *frozen;
	bool result;

	if (!watcher->options->trigger.count || info->si_signo != TRIGGER_SIGNAL ||
	    info->si_code <= SI_USER)
		return false;
	frozen = file_read_line("/proc/%d/task/%d/lbr_freeze", watcher->pid, tid);
	result = frozen && !strcmp(frozen, "1");
	free(frozen);
	return result;
}

static void report_thread(const struct watcher *watcher, pid_t tid, struct crash crash)
{
	struct snapshot snapshot = { .crash = crash };
	struct thread *thread = array_add(snapshot.threads, snapshot.nr_threads);

	thread->pid = watcher->pid;
	thread->tid = tid;
	if (!tracee_read(thread))
		watcher->options->report(&snapshot);
	fflush(stderr);
	snapshot_clear(&snapshot);
}

static void report_trigger(struct watcher *watcher, pid_t tid)
{
	const struct trigger *trigger = &watcher->options->trigger;

	fprintf(stderr, "Thread %d was stopped after %" PRIu64 " %s", tid, trigger->count,
		trigger->event);
	if (watcher->counters.count > 1)
		fputs(" on one kind of core", stderr);
	fprintf(stderr, " (%" PRIu64 " counted in all threads).\n\n",
		core_events_read(&watcher->counters));
	core_events_close(&watcher->counters);
	watcher->triggered = true;
	report_thread(watcher, tid, (struct crash){ });
}

/* Two threads may reach their count at once. The first is reported. */
static void take_trigger(struct watcher *watcher, pid_t tid)
{
	if (!watcher->triggered)
		report_trigger(watcher, tid);
	if (watcher->options->kill_at_trigger)
		kill(watcher->pid, SIGKILL);
	else
		file_write("0", "/proc/%d/task/%d/lbr_freeze", watcher->pid, tid);
}

/* Returns the signal to deliver. */
static int take_signal(struct watcher *watcher, pid_t tid, int signal)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, tid, 0, &info))
		return signal;
	if (is_trigger(watcher, tid, &info)) {
		take_trigger(watcher, tid);
		return 0;
	}
	watcher->crashes[signal].tid = tid;
	crash_set_signal(&watcher->crashes[signal], signal, info.si_code, (u64)info.si_addr);
	tracee_hide_ignored_signal(tid, signal);
	return signal;
}

/* Reports a crash. The core is dumped by now, so the delay changes nothing for the command. */
static void take_exit(struct watcher *watcher, pid_t tid)
{
	unsigned long status;

	if (watcher->options->crash_report && !ptrace(PTRACE_GETEVENTMSG, tid, 0, &status) &&
	    WIFSIGNALED(status) && dumps_core(WTERMSIG(status)) &&
	    watcher->crashes[WTERMSIG(status)].tid == tid)
		report_thread(watcher, tid, watcher->crashes[WTERMSIG(status)]);
}

static void take_stop(struct watcher *watcher, pid_t tid, int status)
{
	int signal = WSTOPSIG(status);

	switch (status >> 16) {
	case 0:
		ptrace(PTRACE_CONT, tid, 0, (long)take_signal(watcher, tid, signal));
		return;
	case PTRACE_EVENT_EXIT:
		take_exit(watcher, tid);
		break;
	case PTRACE_EVENT_STOP:
		/* Job control: it stays stopped until SIGCONT. */
		if (signal != SIGTRAP) {
			ptrace(PTRACE_LISTEN, tid, 0, 0);
			return;
		}
		/* Some kinds of clone() make a process, which is not ours to watch. */
		if (tgkill(watcher->pid, tid, 0) && errno == ESRCH) {
			ptrace(PTRACE_DETACH, tid, 0, 0);
			return;
		}
		break;
	default:
		break;
	}
	ptrace(PTRACE_CONT, tid, 0, 0);
}

int watcher_run(struct watcher *watcher)
{
	const struct trigger *trigger = &watcher->options->trigger;
	int status = 0;

	for (;;) {
		pid_t tid = waitpid(-1, &status, __WALL);

		if (tid > 0 && WIFSTOPPED(status))
			take_stop(watcher, tid, status);
		else if (tid == watcher->pid || (tid < 0 && errno != EINTR))
			break;
	}
	if (trigger->count && !watcher->triggered)
		pr_warn("the command ended before any of its threads reached %" PRIu64 " %s",
			trigger->count, trigger->event);
	return status;
}
