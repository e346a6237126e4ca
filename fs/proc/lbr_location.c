// SPDX-License-Identifier: GPL-2.0
/* The file and offset behind a user address, found without waiting for the task. */

#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>
#include <linux/string_helpers.h>

#include "lbr_stack.h"

struct location {
	struct file	*file;		/* a reference */
	const char	*name;		/* of a special mapping, such as the vDSO */
	u64		offset;
};

static void lbr_describe_vma(struct vm_area_struct *vma, unsigned long addr, void *arg)
{
	struct location *location = arg;

	location->offset = addr - vma->vm_start;

	if (vma->vm_file) {
		location->file = get_file(vma->vm_file);
		location->offset += (u64)vma->vm_pgoff << PAGE_SHIFT;
	} else if (vma->vm_ops && vma->vm_ops->name) {
		location->name = vma->vm_ops->name(vma);
	}
}

/* @path_buf holds PATH_MAX bytes. */
void proc_lbr_show_location(struct seq_file *m, struct mm_struct *mm, unsigned long addr,
			    char *path_buf)
{
	struct location location = { };

	if (mm && mmget_not_zero(mm)) {
		lbr_stack_with_vma(mm, addr, lbr_describe_vma, &location);
		/* Tearing down the mm of a task that exits meanwhile could block. */
		mmput_async(mm);
	}

	if (location.file)
		location.name = d_path(file_user_path(location.file), path_buf, PATH_MAX);

	if (IS_ERR_OR_NULL(location.name)) {
		seq_putc(m, '-');
	} else {
		/* The task chose this name: it must stay one column of one line. */
		seq_escape_str(m, location.name, ESCAPE_OCTAL | ESCAPE_NAP | ESCAPE_APPEND, " \\");
		seq_printf(m, "+0x%llx", location.offset);
	}

	if (location.file)
		fput(location.file);
}
