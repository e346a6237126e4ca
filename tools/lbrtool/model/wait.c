// SPDX-License-Identifier: GPL-2.0
#include "model/wait.h"
#include "util/alloc.h"

bool wait_add_holder(struct wait *wait, struct holder holder)
{
	if (wait->nr_holders >= MAX_HOLDERS) {
		wait->has_other_wakers = true;
		free(holder.comm);
		return false;
	}
	*array_add(wait->holders, wait->nr_holders) = holder;
	return true;
}

void wait_drop_holders(struct wait *wait)
{
	for (size_t i = 0; i < wait->nr_holders; i++)
		free(wait->holders[i].comm);
	free(wait->holders);
	wait->holders = NULL;
	wait->nr_holders = 0;
}

void wait_free(struct wait *wait)
{
	if (!wait)
		return;
	wait_drop_holders(wait);
	free(wait->syscall);
	free(wait->resource.path);
	free(wait->resource.variable);
	free(wait->resource.descriptors.all);
	free(wait);
}

void descriptor_free(void *value)
{
	struct descriptor *descriptor = value;

	free(descriptor->target);
	free(descriptor->protocol);
	free(descriptor->local);
	free(descriptor->remote);
	free(descriptor->watched.all);
	free(descriptor);
}
