// SPDX-License-Identifier: GPL-2.0
/* Moving a trace to a ring of another size, while its task goes on adding to it. */

#include <linux/sched.h>

#include "internal.h"

/* So many entries at most are copied with interrupts off. */
#define MAX_LAST_STRETCH	4096
#define MAX_ROUNDS		8

/* The bulk of the work, with interrupts on. */
void lbr_stack_start_resize(struct lbr_stack_record *new, struct lbr_stack_record *old)
{
	struct lbr_stack_header header;

	for (int round = 0; round < MAX_ROUNDS; round++) {
		while (!lbr_stack_copy(old, &header, new->entries, new->capacity, true))
			cond_resched();

		new->nr = header.nr_entries;
		new->pushed = header.branches;
		if (READ_ONCE(old->reserved) - (unsigned long)new->pushed <= MAX_LAST_STRETCH / 2)
			break;
	}
}

/* As the writer of @old. */
void lbr_stack_finish_resize(struct lbr_stack_record *new, struct lbr_stack_record *old)
{
	u64 missed = old->pushed - new->pushed;
	u32 nr = min_t(u64, missed, min3(old->nr, new->capacity, (u32)MAX_LAST_STRETCH));

	/* What was copied before does not connect to these. */
	if (nr < missed)
		new->nr = 0;

	while (nr--)
		lbr_stack_push(new, lbr_stack_entry(old, nr)->from, lbr_stack_entry(old, nr)->to);

	/* Nor does what the old ring has lost meanwhile. */
	new->nr = min(new->nr, old->nr);
	new->pushed = old->pushed;
	new->reserved = old->pushed;
	new->status = old->status;
	new->stale = old->stale;
	new->frozen = READ_ONCE(old->frozen);
	new->since_ns = old->since_ns;
	new->cpu = old->cpu;
	new->time_ns = old->time_ns;
	new->ip = old->ip;
	new->sp = old->sp;
}
