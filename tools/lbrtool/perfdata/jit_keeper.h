/* SPDX-License-Identifier: GPL-2.0 */
/* The part of the name keeper that follows JIT maps as they grow. All zeroes is a new one. */
#ifndef LBRTOOL_PERFDATA_JIT_KEEPER_H
#define LBRTOOL_PERFDATA_JIT_KEEPER_H

#include "model/block.h"
#include "perfdata/writer.h"
#include "util/hashmap.h"

struct jit_keeper {
	struct hashmap current;		/* pid -> struct jit_process */
	struct jit_process **former;	/* whose pid runs another program now, or nothing */
	size_t nr_former;
	u64 polled_ns;
};

void jit_keeper_add_task(struct jit_keeper *keeper, const struct task_event *event);
/* A stack has this address, which is in no file. */
void jit_keeper_add_address(struct jit_keeper *keeper, pid_t pid, u64 address);
void jit_keeper_poll(struct jit_keeper *keeper);
/* Writes the lines that cover those addresses, and frees everything. */
void jit_keeper_finish(struct jit_keeper *keeper, struct perfdata_writer *writer);

#endif /* LBRTOOL_PERFDATA_JIT_KEEPER_H */
