/* SPDX-License-Identifier: GPL-2.0 */
/* File systems of the test's own, and what it does through them. The teardown removes it all. */
#ifndef LBR_SELFTEST_MOUNTS_H
#define LBR_SELFTEST_MOUNTS_H

#include <stdbool.h>
#include <sys/types.h>

/* The mount point, or NULL if the kernel lacks @type. */
const char *mount_private(const char *type);
/* Copies a file from beside the test into a tmpfs, and returns the new path. */
const char *install_copy(const char *source, const char *name, mode_t mode);

/* A new cgroup, under the root if @parent is NULL. NULL if there is no cgroup v2. */
const char *cgroup_create(const char *parent);
/* A new cgroup with the memory controller, or NULL. */
const char *cgroup_create_memory(void);
void cgroup_join(const char *cgroup, pid_t pid);
/* Lets user NOBODY move tasks there, and set its mode. */
void cgroup_delegate(const char *cgroup);

/* False if the kernel cannot inject failures into slab allocations. */
bool slab_faults_prepare(void);
/* Makes all of the calling thread's slab allocations fail during one write. */
int write_without_memory(const char *path, const char *value);

#endif
