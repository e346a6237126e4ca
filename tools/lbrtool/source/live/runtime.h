/* SPDX-License-Identifier: GPL-2.0 */
/* What a live process's language runtime knows of its threads and tasks. */
#ifndef LBRTOOL_SOURCE_LIVE_RUNTIME_H
#define LBRTOOL_SOURCE_LIVE_RUNTIME_H

#include "source/live/process.h"

/*
 * Adds the runtime's frames, the thread's name and the holder of its lock to a thread
 * that has its native stack and its wait. Returns whether it read the process's memory;
 * if so, the result is good only if the thread has not run since its probe.
 */
bool thread_read_runtime(struct live_thread *thread);
/* Call it before probing threads: what was read earlier may predate their waits. */
void process_forget_runtime(struct live_process *process);
/* Call it after the last thread. Confirms the waits for locks, and adds the tasks if asked. */
void process_finish_runtime(struct live_process *process, bool list_tasks);

#endif /* LBRTOOL_SOURCE_LIVE_RUNTIME_H */
