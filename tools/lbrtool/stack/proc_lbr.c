// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "stack/proc_lbr.h"
#include "symbols/space.h"
#include "util/file.h"

/* The kernel locates only where a branch came from; it went to code that others came from. */
static void locate_branch_targets(struct record *record)
{
	struct address_space space = { .pid = record->pid };

	space_map_frame(&space, &record->frames[0]);
	for (size_t i = 0; i < record->nr_branches; i++)
		space_map_frame(&space, &record->branches[i].from);
	for (size_t i = 0; i < record->nr_branches; i++)
		space_resolve(&space, &record->branches[i].to);
	space_clear(&space);
}

int proc_lbr_read(struct record *record)
{
	size_t size, bad_line;
	char *text = file_read(&size, "/proc/%d/task/%d/lbr_stack", record->pid, record->tid);

	if (!text)
		return -errno;
	bad_line = proc_lbr_parse(text, size, record);
	free(text);
	/* Empty if the task called exec after we opened the file. */
	if (bad_line)
		return size ? -EBADMSG : -EAGAIN;
	if (record->nr_branches)
		locate_branch_targets(record);
	return 0;
}
