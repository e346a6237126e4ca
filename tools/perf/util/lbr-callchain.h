/* SPDX-License-Identifier: GPL-2.0 */
/* The depth and the two ends of a call chain that is made of a branch stack. */
#ifndef __PERF_LBR_CALLCHAIN_H
#define __PERF_LBR_CALLCHAIN_H

#include <stdbool.h>

#include <linux/types.h>

struct branch_entry;
struct callchain_cursor;
struct evlist;
struct perf_sample;
struct thread;

void lbr_callchain__config(struct evlist *evlist);
u64 lbr_callchain__leaf(struct perf_sample *sample);
bool lbr_callchain__is_mark(const struct branch_entry *entry);
int lbr_callchain__add_mark(struct thread *thread, struct callchain_cursor *cursor,
			    const struct branch_entry *entry);

#endif /* __PERF_LBR_CALLCHAIN_H */
