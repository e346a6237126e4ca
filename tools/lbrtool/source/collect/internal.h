/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the recorder share. */
#ifndef LBRTOOL_SOURCE_COLLECT_INTERNAL_H
#define LBRTOOL_SOURCE_COLLECT_INTERNAL_H

#include "source/collect/recorder.h"
#include "source/collect/rings.h"
#include "symbols/ksyms.h"
#include "util/hashmap.h"

struct sideband {
	struct rings rings;
	u64 read_until;
	bool keep_all;		/* the target is not a family of processes */
	/* The pids whose mappings the sink has, each with the nr_gaps of that time, plus one. */
	struct hashmap known;
	size_t sweep_at;	/* so many known pids make it forget those that have ended */
	uintptr_t nr_gaps;	/* how often events were missed */
};

struct sleepers {
	struct hashmap by_tid;
	bool searching;		/* then by_tid also has, as NULL, the threads that have run */
	bool missed_switches;
};

struct changes {
	u64 checked_ns;
	ino_t *cpu_lives;	/* by CPU: differs each time that it is online; 0 if it is not */
	int nr_cpus;
	char *cgroup_path;
	struct hashmap family;	/* by pid, if the collector loses setuid programs */
	struct pid_list dropped;	/* those of the family that have no events now */
};

struct long_blocks {
	struct hashmap files;		/* dso -> whether it holds a runtime with its own frames */
	struct hashmap processes;	/* the pids that have such a file */
	struct hashmap threads;		/* theirs, by tid */
	u64 next_look_ns;
};

struct recorder {
	const struct collector_options *options;
	const struct collector_ops *ops;
	void *collector;
	struct block_sink *sink;
	int epoll_fd;
	pid_t self;
	struct pid_list first_processes;	/* those of the target at the start */
	struct sideband sideband;
	struct sleepers sleepers;
	struct changes changes;
	struct long_blocks long_blocks;
	struct python_frames *python;	/* NULL until a process has a runtime */
	struct ksyms ksyms;
	struct recorder_totals totals;
	struct block_sink *viewer;	/* during a glance or a peek */
	u64 viewer_min_ns;
	u64 end_ns;			/* UINT64_MAX until the recording ends */
};

/* recorder.c: these give the sink what the options want, and what lies within the recording. */
void recorder_pass_block(struct recorder *recorder, const struct block *found);
void recorder_show_open_block(struct recorder *recorder, const struct block *found);
void recorder_pass_event(struct recorder *recorder, const struct task_event *found);

/* changes.c: notices where events have stopped coming, opens them again, and counts the gap. */
void changes_open(struct recorder *recorder);
void changes_note_event(struct recorder *recorder, const struct task_event *event);
/* The CPUs and the cgroup. Call it before a drain, which must know of a gap. */
void changes_follow_machine(struct recorder *recorder);
void changes_follow_family(struct recorder *recorder);
void changes_close(struct changes *changes);

/* long_blocks.c: the frames of language runtimes, for threads that stay blocked. */
void long_blocks_note_event(struct recorder *recorder, const struct task_event *event);
void long_blocks_look(struct recorder *recorder);
/* The block's stack with those frames, for the caller to free; or NULL. */
struct packed_stack *long_blocks_complete(struct long_blocks *watch, const struct block *block);
/* Drops what was read for this block, which has ended. */
void long_blocks_forget(struct long_blocks *watch, const struct block *block);
void long_blocks_free(struct long_blocks *watch);

/* python_frames.c: those of Python, for blocks of any length. Each takes a NULL @python. */
void python_frames_add_process(struct recorder *recorder, pid_t pid);
void python_frames_forget_process(struct python_frames *python, pid_t pid);
void python_frames_read(struct python_frames *python);
/* The stack of a block that has its space, with those frames, for the caller to free; or NULL. */
struct packed_stack *python_frames_complete(struct python_frames *python,
					    const struct block *block);
void python_frames_free(struct python_frames *python);

/* sideband.c: the names and mappings of the target's tasks. */
int sideband_open(struct recorder *recorder);
/* Passes on the changes up to a time. */
void sideband_advance(struct recorder *recorder, u64 time_ns);
/* Passes on what /proc says of a process, unless events with no gap have described it. */
void sideband_describe(struct recorder *recorder, pid_t pid, u64 time_ns);
int sideband_follow(struct sideband *sideband, const struct change *change);
void sideband_close(struct sideband *sideband);

/* sleepers.c: the threads that were blocked before the collector could see them leave. */
/* Their blocks count from @since_ns, when the collector began to see the process. */
void sleepers_find(struct recorder *recorder, pid_t pid, u64 since_ns);
/* The collector has a block of this thread. */
void sleepers_forget(struct sleepers *sleepers, const struct block *block);
/* Shows them as open blocks. Without @check, it does not ask /proc whether they have run. */
void sleepers_peek(struct recorder *recorder, u64 now_ns, bool check);
void sleepers_finish(struct recorder *recorder, u64 end_ns);
void sleepers_free(struct sleepers *sleepers);

#endif /* LBRTOOL_SOURCE_COLLECT_INTERNAL_H */
