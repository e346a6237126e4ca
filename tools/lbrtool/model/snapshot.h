/* SPDX-License-Identifier: GPL-2.0 */
/* A snapshot is some threads at one moment: live, in a core dump, or at the end of a trace. */
#ifndef LBRTOOL_MODEL_SNAPSHOT_H
#define LBRTOOL_MODEL_SNAPSHOT_H

#include "model/record.h"
#include "model/task.h"
#include "model/wait.h"

/* One thread at one moment. It owns what it points to. */
struct thread {
	pid_t pid;
	pid_t tid;
	char comm[64];
	char *name;		/* what its language runtime calls it, or NULL */
	char state;		/* as in ps: R, S, D, ...; 0 if unknown */
	u32 cpu;
	u64 blocked_ns;		/* 0 if unknown */
	struct stack stack;	/* from stack_build() */
	struct record record;
	struct wait *wait;	/* or NULL */
	char *note;		/* why something is missing, or NULL */
};

/* The signal that ended a process. */
struct crash {
	int signal;		/* 0 if there was none */
	pid_t tid;
	bool has_address;
	u64 address;		/* of the fault */
};

/* All zeroes is empty. */
struct snapshot {
	struct thread *threads;
	size_t nr_threads;
	struct runtime_tasks tasks;
	const char *source;	/* of a history: "core", "lbr", "bts" or "pt" */
	struct crash crash;
	struct descriptor **descriptors;	/* those that the waits point to */
	size_t nr_descriptors;
};

/* Frees what the thread owns, and zeroes it. */
void thread_clear(struct thread *thread);
void snapshot_clear(struct snapshot *snapshot);
/* The thread that died of the crash, or NULL. */
const struct thread *snapshot_crashed_thread(const struct snapshot *snapshot);

/* Takes the fields of a siginfo, and keeps @address only if the signal came from a fault. */
void crash_set_signal(struct crash *crash, int signal, int code, u64 address);
/* "SIGSEGV", or "signal 40". The caller frees it. */
char *crash_signal_name(const struct crash *crash);
/* Whether the thread died of fetching an instruction. */
bool crash_is_at_ip(const struct crash *crash, const struct record *record);
/* The branch whose target could not be run, or NULL if the thread died of something else. */
const struct branch *crash_wild_branch(const struct crash *crash, const struct record *record);

#endif /* LBRTOOL_MODEL_SNAPSHOT_H */
