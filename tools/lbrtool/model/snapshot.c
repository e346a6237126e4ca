// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <string.h>

#include "model/snapshot.h"
#include "symbols/dso.h"
#include "util/alloc.h"

struct record *history_add_record(struct history *history)
{
	history->records = array_grow(history->records, history->nr_records,
				      sizeof(*history->records));
	return &history->records[history->nr_records++];
}

void history_clear(struct history *history)
{
	for (size_t i = 0; i < history->nr_records; i++)
		record_clear(&history->records[i]);
	free(history->records);
	memset(history, 0, sizeof(*history));
}

void crash_set_signal(struct crash *crash, int signal, int code, u64 address)
{
	bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
			signal == SIGFPE || signal == SIGTRAP;

	crash->signal = signal;
	/* kill() has a code below 1. A general protection fault has SI_KERNEL, and no address. */
	crash->has_address = is_fault && code > 0 && code != SI_KERNEL;
	crash->address = crash->has_address ? address : 0;
}

char *crash_signal_name(const struct crash *crash)
{
	const char *name = sigabbrev_np(crash->signal);

	return name ? xasprintf("SIG%s", name) : xasprintf("signal %d", crash->signal);
}

const struct crash *history_crash_of(const struct history *history, const struct record *record)
{
	return history->crash.signal && history->crash.tid == record->tid ? &history->crash : NULL;
}

bool crash_is_at_ip(const struct crash *crash, const struct record *record)
{
	return crash->signal == SIGSEGV && crash->has_address && record->nr_frames &&
	       crash->address == record->frames[0].address;
}

const struct branch *crash_wild_branch(const struct crash *crash, const struct record *record)
{
	if (!crash_is_at_ip(crash, record))
		return NULL;
	for (size_t i = 0; i < record->nr_branches; i++) {
		const struct branch *branch = &record->branches[i];

		if (branch->to.address == crash->address)
			return branch;
		/* The fault itself may have been recorded, as a branch into the kernel. */
		if (!is_kernel_address(branch->to.address))
			break;
	}
	return NULL;
}

enum branch_kind branch_classify(const struct branch *branch)
{
	struct instruction insn;

	if (branch->kind != BRANCH_UNKNOWN)
		return branch->kind;
	if (!dso_decode_branch(branch->from.dso, branch->from.offset, &insn))
		return BRANCH_UNKNOWN;
	/* An interrupt can strike at a branch instruction, which has then not run. */
	if (insn.kind != BRANCH_SYSCALL && is_kernel_address(branch->to.address))
		return BRANCH_UNKNOWN;
	return insn.kind;
}
