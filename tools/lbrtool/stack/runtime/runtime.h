/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A language runtime, such as CPython, knows a thread's calls by the program's own
 * function names. Its reader finds them in the process's memory, without the
 * process's help, and adds them to the native frames that stack_build() found.
 *
 * A reader trusts that a blocked thread's own data holds still. Its caller checks
 * afterwards that the thread has not run.
 */
#ifndef LBRTOOL_STACK_RUNTIME_RUNTIME_H
#define LBRTOOL_STACK_RUNTIME_RUNTIME_H

#include "model/capture.h"
#include "model/task.h"
#include "stack/runtime/remote.h"

#define RUNTIME_MAX_FRAMES	4096
/* The allowance of reads for one stack, for a list of threads, and for all tasks. */
#define RUNTIME_STACK_READS	(256UL * RUNTIME_MAX_FRAMES)
#define RUNTIME_LIST_READS	(16UL << 20)
#define RUNTIME_TASKS_READS	(64UL << 20)

/* One process. Thread ids are those of its own pid namespace throughout. */
struct runtime_process {
	const struct runtime *runtime;	/* NULL if it has none that can be read */
	char *refusal;			/* why a runtime that it has cannot be read */
	struct remote memory;
	const struct address_space *space;
	struct dso *file;		/* the one that holds the runtime */
	u64 bias;			/* from the file's addresses to the process's */
	u64 epoch;			/* goes up with each runtime_forget() */
	void *reader;			/* the runtime's own state */
};

struct runtime_thread {
	pid_t tid;
	struct registers registers;	/* none are known if it is running */
	u64 futex;			/* the address that it waits on, or 0 */
};

/* A lock of the runtime's own that a thread waits for. */
struct runtime_lock {
	char *words;		/* "the GIL"; the caller frees it */
	u64 address;
	pid_t owner;		/* 0 if unknown */
	u64 handovers;		/* if the runtime counts them */
	bool may_time_out;	/* else any timeout of the system call leads to another try */
};

/* Those after close() may be NULL. */
struct runtime {
	bool is_compiled;	/* a thread has only native frames */
	/* Whether a file holds this runtime. */
	bool (*is_in)(struct dso *file);
	/* Sets process->reader. For a version that it does not know, it sets the refusal. */
	void (*open)(struct runtime_process *process);
	void (*close)(void *reader);
	/* Inserts frames of domain FRAME_RUNTIME among the native ones. */
	void (*add_frames)(struct runtime_process *process, const struct runtime_thread *thread,
			   struct stack *stack);
	/* The caller frees it. NULL if the thread has none. */
	char *(*thread_name)(struct runtime_process *process, pid_t tid);
	bool (*find_lock)(struct runtime_process *process, const struct runtime_thread *thread,
			  struct runtime_lock *lock);
	void (*list_tasks)(struct runtime_process *process, struct runtime_tasks *tasks);
};

extern const struct runtime python_runtime, go_runtime, java_runtime, node_runtime;

/* Ends with NULL. */
extern const struct runtime * const runtimes[];

/* The runtime that a file holds, or NULL. @file may be NULL. */
const struct runtime *runtime_in(struct dso *file);
/* Looks for a runtime in a process of which only memory and space are set. */
void runtime_open(struct runtime_process *process);
void runtime_close(struct runtime_process *process);
/* Call it before reading threads that may have run since the last reads. */
void runtime_forget(struct runtime_process *process);
/* Appends the tasks. One that moved meanwhile is "running". False if some may be missing. */
bool runtime_list_tasks(struct runtime_process *process, struct runtime_tasks *tasks);

/* For the readers. */
/* The address of a variable that the runtime's file exports, or 0. */
u64 runtime_symbol(const struct runtime_process *process, const char *name);
struct frame runtime_frame(const char *runtime, const char *function, const char *source_file,
			   unsigned int line);
/* Inserts @nr frames before the one at @index. */
void runtime_insert(struct stack *stack, size_t index, const struct frame *frames, size_t nr);
/* A capture for the unwinder, whose reads are those of the current walk. */
struct capture runtime_capture(struct runtime_process *process, const struct registers *registers);

#endif /* LBRTOOL_STACK_RUNTIME_RUNTIME_H */
