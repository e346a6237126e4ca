/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_SOURCE_LIVE_PROBE_H
#define LBRTOOL_SOURCE_LIVE_PROBE_H

#include <sys/types.h>

#include "arch/arch.h"
#include "host/proc.h"

/* Reads what /proc has on threads, in the killable child. */

enum probe_part {
	PROBE_LBR	= BIT(0),
	PROBE_STATE	= BIT(1),	/* stat, syscall and stack; they wait during an exec */
	PROBE_MEMORY	= BIT(2),	/* the stack's memory; it waits for mmap_lock */
	PROBE_CLOCK	= BIT(3),	/* a CPU's clock; it waits for a turn on that CPU */
};

struct probe_blob {
	u32 offset;		/* from the probe; the bytes end in a NUL */
	s32 size;		/* or -errno */
};

/* One thread, followed in memory by its blobs. */
struct probe {
	u32 total_size;
	pid_t tid;
	bool gone;
	bool is_kernel_thread;
	bool is_exiting;	/* so its memory may be gone, and its files belong to root */
	bool is_32bit;		/* judged by its addresses: nothing in /proc says so */
	char state;
	char comm[64];
	u32 cpu;
	u64 time_ns;		/* when it was probed */
	u64 idle_ns;		/* since it last ran; 0 if unknown */
	u64 runs;		/* see thread_runs() */

	int registers_error;	/* -EBUSY if it would not stand still */
	long syscall;		/* negative outside of one */
	u64 args[SYSCALL_NR_ARGS];
	u64 sp, ip;

	struct probe_blob lbr;
	struct probe_blob kernel_stack;
	struct probe_blob wchan;
	struct probe_blob stack;	/* the first bytes from sp on */
};

static inline const struct arch *probe_arch(const struct probe *probe)
{
	return probe->is_32bit && arch_host()->compat ? arch_host()->compat : arch_host();
}

static inline const char *probe_data(const struct probe *probe, struct probe_blob blob)
{
	return blob.size < 0 ? NULL : (const char *)probe + blob.offset;
}

/*
 * Probes one or more of @tids, from the first on, and returns how many. The
 * caller frees @probes, where they lie back to back. A part that does not answer
 * in time is taken out of @parts.
 */
size_t probe_threads(pid_t pid, const pid_t *tids, size_t nr_tids, unsigned int *parts,
		     struct probe **probes);
/* The text of a maps file, for the caller to free; or NULL and errno. */
char *probe_maps(pid_t tid);
/* The start of the command line, joined by spaces, in the same way. */
char *probe_command(pid_t tid);

/* schedule.c */

/* Goes up each time that the thread gets a CPU. 0 if it is gone. Never waits. */
u64 thread_runs(pid_t pid, pid_t tid);
/* The same from the text of a schedstat file, or 0 if the kernel does not count. */
u64 schedstat_runs(const char *text);
/* The time since a blocked thread last ran on @cpu, or 0. For the child: it changes CPU. */
u64 thread_idle_ns(const char *sched_text, u32 cpu);

#endif /* LBRTOOL_SOURCE_LIVE_PROBE_H */
