// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/arch.h"
#include "host/proc.h"
#include "source/ptrace/watcher.h"
#include "stack/build.h"
#include "stack/kernel_record.h"
#include "symbols/dso.h"
#include "util/error.h"
#include "util/file.h"

/* Room for the general registers of any architecture. */
#define REGSET_WORDS 64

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

/* Returns the thread's architecture, or NULL. A 32-bit thread has the smaller set. */
static const struct arch *read_regset(pid_t tid, struct iovec *regset)
{
	const struct arch *arch = arch_host();

	if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, regset))
		return NULL;
	return regset->iov_len < arch->regset.count * arch->word_size ? arch->compat : arch;
}

void tracee_hide_ignored_signal(pid_t tid, int signal)
{
	u64 words[REGSET_WORDS];
	struct iovec regset = { words, sizeof(words) };
	const struct arch *arch = read_regset(tid, &regset);

	if (arch && arch->restart_syscall && arch->restart_syscall(words) &&
	    is_ignored(tid, signal))
		ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &regset);
}

static bool read_memory(void *context, u64 address, void *data, size_t size)
{
	const struct thread *thread = context;
	struct iovec local = { data, size }, remote = { (void *)address, size };

	return process_vm_readv(thread->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

int tracee_read(struct thread *thread)
{
	struct address_space space = {};
	u64 words[REGSET_WORDS];
	struct capture capture = {
		.space = &space, .record = &thread->record, .policy = CAPTURE_CRASHED,
		.arch = read_regset(thread->tid, &(struct iovec){ words, sizeof(words) }),
		.read = read_memory, .context = thread,
	};
	int error = record_read(thread->pid, thread->tid, &thread->record);
	char *comm, *maps;

	if (error)
		return pr_err("cannot read the history of thread %d: %s", thread->tid,
			      strerror(-error));
	comm = file_read_line("/proc/%d/comm", thread->tid);
	maps = file_read(NULL, "/proc/%d/maps", thread->tid);
	snprintf(thread->comm, sizeof(thread->comm), "%s", comm ?: "");
	space_parse_maps(&space, thread->pid, maps ?: "");
	if (capture.arch)
		arch_load_registers(capture.arch, &capture.arch->regset, words, &capture.registers);
	record_resolve(&thread->record, &space);
	thread->stack = stack_build(&capture);
	space_clear(&space);
	free(maps);
	free(comm);
	return 0;
}
