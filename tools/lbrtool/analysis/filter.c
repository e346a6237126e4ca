// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <string.h>

#include "analysis/filter.h"
#include "model/block.h"
#include "symbols/dso.h"

bool filter_is_set(const struct filter *filter)
{
	return filter->comm || filter->ids.count || filter->function;
}

bool filter_passes_comm(const struct filter *filter, const char *comm)
{
	/* The kernel cuts a long name short, and the user need not know where. */
	return !filter->comm || !strncmp(filter->comm, comm, BLOCK_COMM_SIZE - 1) ||
	       !fnmatch(filter->comm, comm, 0);
}

bool filter_passes_ids(const struct filter *filter, pid_t pid, pid_t tid)
{
	for (size_t i = 0; i < filter->ids.count; i++)
		if (filter->ids.pids[i] == pid || filter->ids.pids[i] == tid)
			return true;
	return !filter->ids.count;
}

static bool matches(const struct filter *filter, const char *name)
{
	return !regexec(filter->function, name, 0, NULL, 0);
}

bool filter_passes_sites(const struct filter *filter, const struct site_list *sites)
{
	for (size_t i = 0; filter->function && i < sites->depth; i++)
		if (sites->sites[i]->function && matches(filter, sites->sites[i]->label))
			return true;
	return !filter->function;
}

static bool frame_matches(const struct filter *filter, const struct frame *frame)
{
	const struct symbol *symbol = frame_symbol(frame);
	const char *name = symbol ? symbol->name : frame_name_of(frame->name)->function;

	return name && matches(filter, name);
}

static bool passes_functions(const struct filter *filter, const struct thread *thread)
{
	const struct record *record = &thread->record;

	if (!filter->function)
		return true;
	for (size_t i = 0; i < thread->stack.nr_frames; i++)
		if (frame_matches(filter, &thread->stack.frames[i]))
			return true;
	for (size_t i = 0; i < record->nr_branches; i++)
		if (frame_matches(filter, &record->branches[i].from) ||
		    frame_matches(filter, &record->branches[i].to))
			return true;
	return false;
}

void filter_snapshot(const struct filter *filter, struct snapshot *snapshot)
{
	size_t kept = 0;

	for (size_t i = 0; i < snapshot->nr_threads; i++) {
		struct thread *thread = &snapshot->threads[i];

		if (filter_passes_ids(filter, thread->pid, thread->tid) &&
		    filter_passes_comm(filter, thread->comm) && passes_functions(filter, thread))
			snapshot->threads[kept++] = *thread;
		else
			thread_clear(thread);
	}
	snapshot->nr_threads = kept;
}
