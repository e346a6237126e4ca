/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_HOST_BPF_H
#define LBRTOOL_HOST_BPF_H

#include <sys/types.h>

#include "util/base.h"

struct bpf_link;
struct bpf_program;

/*
 * Call this before any use of libbpf, which loads small programs to probe the
 * kernel. NULL if BPF may be used; else what is missing, and the fix.
 */
const char *loader_obstacle(void);
/* For a failure that loader_obstacle() did not foresee. @error is negative. */
char *loader_explain(const char *step, int error);
/* Runs an iterator to its end. Returns how much of @output it filled, or -errno. */
ssize_t loader_iterate(struct bpf_link *link, void *output, size_t size);
/*
 * Runs a task iterator for one thread, and returns whether it filled @output. Before Linux 6.1
 * an iterator visits every task, so the program must pick the thread too.
 */
bool loader_ask_thread(const struct bpf_program *iterator, pid_t tid, void *output, size_t size);
bool kernel_has_function(const char *name);

#endif /* LBRTOOL_HOST_BPF_H */
