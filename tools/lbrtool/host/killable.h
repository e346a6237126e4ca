/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_KILLABLE_H
#define LBRTOOL_HOST_KILLABLE_H

#include <sys/types.h>

#include "util/base.h"

/*
 * Reading a task's memory or maps waits for its mmap_lock, and some /proc files
 * wait for its exec. Only SIGKILL ends those waits, so they are made by a child
 * process, which is replaced when it gets stuck.
 */

#define KILLABLE_BUFFER_SIZE (16UL << 20)

/* The only memory that a job shares with its caller. Each job may overwrite it. */
void *killable_buffer(void);

/*
 * Runs @job on the buffer, in the child. Returns its result, or -ETIMEDOUT if
 * it went for the whole timeout without calling killable_progress().
 */
int killable_run(int (*job)(void *buffer));
void killable_progress(void);
void killable_set_timeout(u64 ns);
/* Call it after a fork: the child and the buffer are the parent's. */
void killable_disown(void);
/* The child, or 0. */
pid_t killable_pid(void);

/* Opens for reading a regular file that a job left open, and closes the job's descriptor. */
int killable_take_fd(int job_fd);

/* For jobs: reads the memory of a thread's process. Returns a count or -errno. */
ssize_t memory_pread(int *mem_fd, pid_t tid, void *data, size_t size, u64 address);
/* The same from outside a job. Leaves alone all but the last MiB of the buffer. */
ssize_t killable_read_memory(pid_t tid, void *data, size_t size, u64 address);
/*
 * Runs @job on a copy of @data, which then comes back, and leaves as much alone. For BPF and
 * perf: they wait for RCU, which a starved thread can hold up. A job that has failed, with
 * a result below 0, is not run again.
 */
int killable_call(int (*job)(void *data), void *data, size_t size);

#endif /* LBRTOOL_HOST_KILLABLE_H */
