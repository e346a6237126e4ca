// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "host/proc.h"
#include "source/ptrace/tracee.h"
#include "stack/finish.h"
#include "stack/proc_lbr.h"
#include "util/error.h"
#include "util/file.h"
#include "view/history.h"

/* The kernel's: restart the call, unless a handler runs first. */
#define ERESTARTNOHAND	514
#define USER64_CS	0x33

static bool in_signal_set(const char *status, const char *key, int signal)
{
	return strtoull(status_field(status, key), NULL, 16) & BIT(signal - 1);
}

static bool is_ignored(pid_t tid, int signal)
{
	bool by_default = signal == SIGCHLD || signal == SIGWINCH || signal == SIGURG;
	char *status = file_read(NULL, "/proc/%d/status", tid);
	bool ignored = status && (in_signal_set(status, "SigIgn", signal) ||
				  (by_default && !in_signal_set(status, "SigCgt", signal)));

	free(status);
	return ignored;
}

void tracee_hide_ignored_signal(pid_t tid, int signal)
{
	struct user_regs_struct regs;

	/* An interrupted close() or connect() has had its effect, and must not be repeated. */
	if (ptrace(PTRACE_GETREGS, tid, 0, &regs) || regs.cs != USER64_CS ||
	    (s64)regs.orig_rax < 0 || (s64)regs.rax != -EINTR || regs.orig_rax == SYS_close ||
	    regs.orig_rax == SYS_connect || !is_ignored(tid, signal))
		return;
	regs.rax = -ERESTARTNOHAND;
	ptrace(PTRACE_SETREGS, tid, 0, &regs);
}

static void read_frame_pointer(pid_t tid, struct unwind_regs *known)
{
	struct user_regs_struct regs;

	if (!ptrace(PTRACE_GETREGS, tid, 0, &regs))
		unwind_set_reg(known, UNWIND_BP, regs.rbp);
}

static bool read_memory(void *context, u64 address, void *data, size_t size)
{
	const struct record *record = context;
	struct iovec local = { data, size }, remote = { (void *)address, size };

	return process_vm_readv(record->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static void finish_record(struct record *record)
{
	struct address_space space = {};
	struct unwind_target target = { .space = &space, .read = read_memory, .context = record };
	char *comm = file_read_line("/proc/%d/comm", record->tid);
	char *maps = file_read(NULL, "/proc/%d/maps", record->tid);

	snprintf(record->comm, sizeof(record->comm), "%s", comm ?: "");
	space_parse_maps(&space, record->pid, maps ?: "");
	read_frame_pointer(record->tid, &target.regs);
	history_finish_record(record, &target);
	space_clear(&space);
	free(maps);
	free(comm);
}

void tracee_print_history(pid_t pid, pid_t tid, const struct crash *crash)
{
	struct history history = {};
	struct history_view view = {
		.history = &history, .top = HISTORY_BRIEF, .source_lines = true,
	};
	struct record *record = history_add_record(&history);
	int error;

	record->pid = pid;
	record->tid = tid;
	if (crash)
		history.crash = *crash;
	error = proc_lbr_read(record);
	if (error) {
		pr_err("cannot read the history of thread %d: %s", tid, strerror(-error));
	} else {
		finish_record(record);
		view_history_text(stderr, &view);
	}
	fflush(stderr);
	history_clear(&history);
}
