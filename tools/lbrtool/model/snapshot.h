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
	bool sampled;		/* it was running, and the stack is that of a perf sample */
	struct record record;
	struct wait *wait;	/* or NULL */
	char *note;		/* why something is missing, or NULL */
	size_t process_index;	/* in the snapshot's processes, if it has any */
	bool asked_about;	/* false if it was read only because a wait led to it */
	bool is_folded;		/* a view for people should only count it */
};

/* What identifies a live process. Each string is NULL if it is unknown. */
struct process {
	pid_t pid;
	pid_t inner_pid;	/* in its own pid namespace */
	char *command;		/* its arguments, joined by spaces */
	char *cgroup;
	bool is_whole;		/* all of its threads were read */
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
	struct process *processes;	/* only of live threads whose waits were read */
	size_t nr_processes;
	struct deadlock **deadlocks;
	size_t nr_deadlocks;
};

/* Frees what the thread owns, and zeroes it. */
void thread_clear(struct thread *thread);
void snapshot_clear(struct snapshot *snapshot);
/* NULL if the snapshot lists no processes. */
const struct process *snapshot_process_of(const struct snapshot *snapshot,
					  const struct thread *thread);
/* Whether the name of one of the thread's kernel frames contains this text. */
bool thread_is_in_kernel(const struct thread *thread, const char *part_of_name);

/* The thread's wait, or an empty one. */
static inline const struct wait *wait_of(const struct thread *thread)
{
	static const struct wait nothing;

	return thread->wait ?: &nothing;
}

static inline bool thread_has_exited(const struct thread *thread)
{
	return thread->state == 'Z' || thread->state == 'X';
}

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
