/* SPDX-License-Identifier: GPL-2.0 */
/* A record as one of the tracing routes delivered it, and whether it is true. */
#ifndef LBR_SELFTEST_SEEN_H
#define LBR_SELFTEST_SEEN_H

#include "../lib/puppet.h"

#define MAX_SEEN 256

struct seen {
	pid_t tid;
	int nr;
	int proven;	/* in a sample: the entries that have a branch type */
	uint64_t lacks;	/* in a sample: the flags in the entry that ends a short stack */
	uint64_t from[MAX_SEEN];	/* newest first */
	uint64_t to[MAX_SEEN];
};

void seen_add(struct seen *seen, uint64_t from, uint64_t to);

/* These print what is wrong. Are these just the puppet's @nr innermost frames? */
bool seen_is_innermost(const struct seen *seen, const struct puppet *puppet, int nr);
bool seen_is_whole_stack(const struct seen *seen, const struct puppet *puppet);
bool seen_is_capture(const struct seen *seen, const struct capture *capture);

#endif
