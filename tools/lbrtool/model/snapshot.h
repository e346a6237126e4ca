/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_MODEL_SNAPSHOT_H
#define LBRTOOL_MODEL_SNAPSHOT_H

#include "model/record.h"

/* For one thread; it is also the size of the kernel's largest ring. */
#define HISTORY_MAX_BRANCHES BIT(20)

/* The signal that ended a process. */
struct crash {
	int signal;		/* 0 if there was none */
	pid_t tid;
	bool has_address;
	u64 address;		/* of the fault */
};

/* How some threads got where they are, whichever hardware saw it. All zeroes is empty. */
struct history {
	const char *source;	/* "core", "lbr", "bts" or "pt" */
	struct crash crash;
	struct record *records;
	size_t nr_records;
};

/* The records may move. */
struct record *history_add_record(struct history *history);
void history_clear(struct history *history);

/* Takes the fields of a siginfo, and keeps @address only if the signal came from a fault. */
void crash_set_signal(struct crash *crash, int signal, int code, u64 address);
/* "SIGSEGV", or "signal 40". The caller frees it. */
char *crash_signal_name(const struct crash *crash);
/* The crash, if it was this thread's; else NULL. */
const struct crash *history_crash_of(const struct history *history, const struct record *record);
/* The branch whose target could not be run, or NULL if the thread died of something else. */
const struct branch *crash_wild_branch(const struct crash *crash, const struct record *record);
/* Whether the thread died of fetching an instruction. */
bool crash_is_at_ip(const struct crash *crash, const struct record *record);

/* What the source said, else what the instruction in the file says. */
enum branch_kind branch_classify(const struct branch *branch);

static inline bool is_kernel_address(u64 address)
{
	return address >> 56 == 0xff;
}

#endif /* LBRTOOL_MODEL_SNAPSHOT_H */
