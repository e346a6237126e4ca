/* SPDX-License-Identifier: GPL-2.0 */
/* What the views of lbrtool show and lbrtool why share. */
#ifndef LBRTOOL_VIEW_THREADS_H
#define LBRTOOL_VIEW_THREADS_H

#include "util/hashmap.h"
#include "view/parts.h"

/* stack.c: as view_stack_text(), but a build id is printed only if @files lacks its file. */
void view_stack_text_once(FILE *out, const struct stack *stack, bool source_lines,
			  struct hashmap *files);

/* wait.c: the caller frees each. */
/* "read on fd 3 (pipe:[8812]), timeout 5.00 s". The wait must have a system call. */
char *wait_in_words(const struct wait *wait);
/* "fd 3 (pipe:[8812])" */
char *descriptor_in_words(const struct descriptor *descriptor);
const char *holder_role_name(enum holder_role role);

/* threads_text.c */
/* "4097 (left)" */
void view_thread_name(FILE *out, const struct thread *thread);
/* Its innermost function outside the C library, for the caller to free; or NULL. */
char *thread_own_function(const struct thread *thread);
/* Its kernel frames, its note, its stack and its history. */
void view_thread_stacks(const struct report *report, const struct thread *thread,
			struct hashmap *files);

/* threads_summary.c */
/* The deadlocks, the number of threads of each kind, and the process if there is only one. */
void view_threads_summary(FILE *out, const struct snapshot *snapshot);
/* Its command line, cgroup and id in its container. */
void view_process_text(FILE *out, const struct process *process);
/* A few lines that count the threads that are marked as folded. */
void view_folded_threads(FILE *out, const struct snapshot *snapshot);

/* threads_json.c: the members of a thread's object; with @with_stacks, its frames too. */
void view_thread_json(struct json *json, const struct thread *thread, bool with_stacks,
		      bool source_lines);

/* wait_json.c */
/* The object "wait". */
void view_wait_json(struct json *json, const struct wait *wait);
void view_descriptor_json(struct json *json, const char *key, const struct descriptor *descriptor);
/* The members "command", "cgroup" and "container_pid", where they are known. */
void view_process_json(struct json *json, const struct process *process);
/* The arrays "processes", "descriptors" and "deadlocks". */
void view_waits_json(struct json *json, const struct snapshot *snapshot);

#endif /* LBRTOOL_VIEW_THREADS_H */
