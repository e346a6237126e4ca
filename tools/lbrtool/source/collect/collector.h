/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A collector finds the blocks of the target's threads. The recorder does the
 * rest: mappings, kernel symbols, the threads that were blocked before the
 * collector began, and passing all of it to a sink.
 */
#ifndef LBRTOOL_SOURCE_COLLECT_COLLECTOR_H
#define LBRTOOL_SOURCE_COLLECT_COLLECTOR_H

#include "host/target.h"
#include "model/block.h"

struct recorder;

/* What only some collectors can do. */
enum collector_ability {
	COLLECT_STACK_CHOICE	= BIT(0),
};

/* For a collector that has more than one way to get a stack. */
enum stack_choice {
	STACKS_AUTO,
	STACKS_LBR,
	STACKS_COPY,
};

struct collector_options {
	struct target target;
	/* The recorder applies these two to single blocks as well. */
	unsigned int wait_kinds;	/* BIT(enum wait_kind) */
	u64 min_ns;
	bool wakers;
	bool native_only;		/* do not ask language runtimes */
	bool will_peek;			/* a block needs its stack before it has ended */
	enum stack_choice stacks;
};

/* Something that has ended a collector's view of part of its target. */
struct change {
	enum {
		CHANGE_CPU,	/* a CPU has come online */
		CHANGE_CGROUP,	/* the cgroup was made anew, and the target has the new one */
		CHANGE_PROCESS,	/* a process has no perf events, after a setuid exec */
	} kind;
	int id;			/* the CPU or the pid */
};

/* Whether the target is some processes and their descendants. */
static inline bool target_is_family(const struct target *target)
{
	return target->kind == TARGET_PROCESSES || target->kind == TARGET_COMMAND;
}

struct collector_ops {
	const char *name;	/* the word for --source */
	unsigned int abilities;
	bool loses_setuid;	/* it needs CHANGE_PROCESS */
	/*
	 * Starts collecting and returns its state. If it cannot, it prints
	 * nothing, returns NULL and sets @why to an allocated line with the
	 * cause and the fix.
	 */
	void *(*open)(struct recorder *recorder, const struct collector_options *options,
		      char **why);
	/* Takes up its target again. Returns 0 or -errno. */
	int (*follow)(void *collector, const struct change *change);
	/*
	 * Adds the blocks that have ended. Called ten times a second, and when a
	 * watched descriptor is readable. Sums may be held back for a second.
	 * This and finish() return 0, or -1 after a message.
	 */
	int (*drain)(void *collector);
	/* Adds the sums that are held back. May be NULL. */
	void (*flush)(void *collector);
	/* From now on, gives a process's blocks one by one. NULL if it sums none. */
	void (*stop_summing)(void *collector, pid_t pid);
	/*
	 * Gives each block that is still going on to recorder_add_open_block(), and forgets
	 * none. Returns the moment up to which it knows of every switch.
	 */
	u64 (*peek)(void *collector);
	/* Stops, drains, and adds the threads still blocked: BLOCK_PAST_END, up to @end_ns. */
	int (*finish)(void *collector, u64 end_ns);
	void (*close)(void *collector);
};

/* In order of preference. Ends with NULL. */
extern const struct collector_ops * const collectors[];
extern const struct collector_ops lbr_collector, bpf_collector;

/* The recorder adds the spaces, and the comm of the waker. */
void recorder_add_block(struct recorder *recorder, const struct block *block);
/* The same for a sum, whose blocks may have been at any time, even if it is only one. */
void recorder_add_sum(struct recorder *recorder, const struct block *sum);
/* The same for a block that is still going on, with its length so far. */
void recorder_add_open_block(struct recorder *recorder, const struct block *block);
/* No block from this length on is summed: a timeline shows it, and its frames may be known. */
#define LONG_BLOCK_NS (50 * 1000000ULL)
/* A thread got a CPU, and the collector had not seen it leave one. Repeats do no harm. */
void recorder_first_run(struct recorder *recorder, pid_t tid, u64 time_ns);
/* Some switches went unseen, so a first run may not be the first. */
void recorder_missed_switches(struct recorder *recorder);
/* False for lbrtool itself. */
bool recorder_wants_process(const struct recorder *recorder, pid_t pid);
/* @what is a constant, and follows the number in a warning: "blocks lost: the map was full". */
void recorder_add_loss(struct recorder *recorder, const char *what, u64 count);
/* The running kernel's functions. */
struct ksyms *recorder_kernel_symbols(struct recorder *recorder);
/* A process's mappings at a moment, or NULL. Ask in time order: it cannot go back. */
const struct address_space *recorder_space(struct recorder *recorder, pid_t pid, u64 time_ns);
/* Whether stop_summing() holds for a process, and so for its new threads. */
bool recorder_needs_single_blocks(const struct recorder *recorder, pid_t pid);
/* Call only once open() is sure to succeed. */
void recorder_watch(struct recorder *recorder, int fd);

#endif /* LBRTOOL_SOURCE_COLLECT_COLLECTOR_H */
