// SPDX-License-Identifier: GPL-2.0
/* /proc/<pid>/lbr_stack. See Documentation/ABI/testing/procfs-lbr_stack. */

#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "internal.h"
#include "lbr_stack.h"

struct lbr_stack_file {
	struct mm_struct		*mm;		/* the task's at open, or NULL */
	bool				may_see_kernel;	/* true of the opener */
	struct mutex			lock;		/* serialises reads; protects the rest */
	struct lbr_stack_snapshot	*snapshot;
	char				state;
	char				path_buf[PATH_MAX];
};

/*
 * Holds off exec, so that the task's credentials and its record belong together.
 * exec waits for mmap_lock with this lock held, and stuck tasks are what we are
 * asked about, so do not wait.
 */
int proc_lbr_lock(struct task_struct *task)
{
	if (!down_read_trylock(&task->signal->exec_update_lock))
		return -EAGAIN;

	if (!ptrace_may_access(task, PTRACE_MODE_ATTACH_FSCREDS)) {
		proc_lbr_unlock(task);
		return -EACCES;
	}

	return 0;
}

void proc_lbr_unlock(struct task_struct *task)
{
	up_read(&task->signal->exec_update_lock);
}

static void lbr_show_flags(struct seq_file *m, unsigned long flags)
{
	const char *separator = "";
	unsigned int bit;

	seq_puts(m, flags ? "flags:\t" : "flags:\t-");
	for_each_set_bit(bit, &flags, BITS_PER_LONG) {
		seq_printf(m, "%s%s", separator, lbr_stack_flag_name(bit));
		separator = ",";
	}
	seq_putc(m, '\n');
}

static void lbr_show_header(struct seq_file *m, struct lbr_stack_file *file)
{
	struct lbr_stack_header *header = &file->snapshot->header;

	seq_printf(m, "status:\t%s\nmode:\t%s\nsource:\t%s\nstate:\t%c\n",
		   lbr_stack_status_name(header->status), lbr_stack_mode_name(header->mode),
		   lbr_stack_source_name(header->source), file->state);

	if (header->status == LBR_STACK_STATUS_OK) {
		seq_printf(m, "cpu:\t%u\ntime_ns:\t%llu\nseq:\t%llu\n",
			   header->cpu, header->time_ns, header->seq);
		seq_printf(m, "sp:\t0x%016llx\nip:\t0x%016llx ", header->sp, header->ip);
		proc_lbr_show_location(m, file->mm, header->ip, file->path_buf);
		seq_putc(m, '\n');
	}

	if (header->mode == LBR_STACK_MODE_BTS)
		seq_printf(m, "branches:\t%llu\n", header->branches);

	seq_printf(m, "entries:\t%u\n", header->nr_entries);
	lbr_show_flags(m, header->flags);

	if (header->status == LBR_STACK_STATUS_OK && header->mode == LBR_STACK_MODE_CALL_STACK)
		seq_printf(m, "proven:\t%u\n", header->nr_proven);

	for (u32 i = 0; header->flags & LBR_STACK_FLAG_GAP && i < header->nr_entries; i++) {
		if (file->snapshot->entries[i].flags & LBR_STACK_ENTRY_GAP)
			seq_printf(m, "gap_after:\t%u\n", i);
	}
}

static void lbr_show_entry(struct seq_file *m, struct lbr_stack_file *file,
			   struct lbr_stack_entry *entry)
{
	static const char * const kinds[] = {
		[LBR_STACK_KIND_UNKNOWN]	= "-",
		[LBR_STACK_KIND_CALL]		= "call",
		[LBR_STACK_KIND_SIGNAL]		= "signal",
	};

	seq_printf(m, "#%td 0x%016llx -> 0x%016llx %s ", entry - file->snapshot->entries,
		   entry->from, entry->to, kinds[entry->kind]);
	proc_lbr_show_location(m, file->mm, entry->from, file->path_buf);
	seq_putc(m, '\n');
}

static void *lbr_seq_start(struct seq_file *m, loff_t *pos)
{
	struct lbr_stack_snapshot *snapshot = ((struct lbr_stack_file *)m->private)->snapshot;

	if (!snapshot || *pos > snapshot->header.nr_entries)
		return NULL;

	return *pos ? &snapshot->entries[*pos - 1] : SEQ_START_TOKEN;
}

static void *lbr_seq_next(struct seq_file *m, void *item, loff_t *pos)
{
	++*pos;
	return lbr_seq_start(m, pos);
}

static void lbr_seq_stop(struct seq_file *m, void *item)
{
}

static int lbr_seq_show(struct seq_file *m, void *item)
{
	if (item == SEQ_START_TOKEN)
		lbr_show_header(m, m->private);
	else
		lbr_show_entry(m, m->private, item);
	return 0;
}

static const struct seq_operations lbr_seq_operations = {
	.start	= lbr_seq_start,
	.next	= lbr_seq_next,
	.stop	= lbr_seq_stop,
	.show	= lbr_seq_show,
};

/* A kernel thread only borrows its mm. */
static struct mm_struct *own_mm(struct task_struct *task)
{
	return task->flags & PF_KTHREAD ? NULL : READ_ONCE(task->mm);
}

static int lbr_take_snapshot(struct lbr_stack_file *file, struct task_struct *task)
{
	struct lbr_stack_snapshot *snapshot;

	/* First, so that a read needs the memory of one snapshot only. */
	lbr_stack_free_snapshot(file->snapshot);
	file->snapshot = NULL;
	snapshot = lbr_stack_snapshot(task, true);
	if (IS_ERR(snapshot))
		return PTR_ERR(snapshot);

	/* Afterwards: a task sets its state first, and is captured second. */
	file->state = task_state_to_char(task);

	if (snapshot->header.mode == LBR_STACK_MODE_BTS &&
	    (!file->may_see_kernel || perf_allow_kernel()))
		lbr_stack_hide_kernel(snapshot);

	file->snapshot = snapshot;
	return 0;
}

/*
 * A process passes its own ptrace check, even after it has opened this file and
 * run a setuid program with it as input. Hence the test of the mm.
 */
static bool has_execed(struct lbr_stack_file *file, struct task_struct *task)
{
	struct mm_struct *mm = own_mm(task);

	return mm && mm != file->mm;
}

/* Returns 1 if there is something to read. */
static int lbr_prepare_read(struct lbr_stack_file *file, struct task_struct *task,
			    bool from_start)
{
	int ret = proc_lbr_lock(task);

	if (ret)
		return has_execed(file, task) ? 0 : ret;

	if (has_execed(file, task))
		ret = 0;
	else if (from_start || !file->snapshot)
		ret = lbr_take_snapshot(file, task) ?: 1;
	else
		ret = 1;

	proc_lbr_unlock(task);
	return ret;
}

static bool has_unread_text(struct seq_file *m)
{
	struct lbr_stack_snapshot *snapshot = ((struct lbr_stack_file *)m->private)->snapshot;

	return snapshot && (m->count || m->index <= snapshot->header.nr_entries);
}

static ssize_t proc_lbr_read(struct file *filp, char __user *buf, size_t count, loff_t *pos)
{
	struct lbr_stack_file *file = ((struct seq_file *)filp->private_data)->private;
	struct task_struct *task __free(put_task) = get_proc_task(file_inode(filp));
	ssize_t ret;

	if (!task)
		return -ESRCH;

	if (mutex_lock_killable(&file->lock))
		return -EINTR;

	ret = lbr_prepare_read(file, task, !*pos);
	if (ret > 0)
		ret = seq_read(filp, buf, count, pos);
	else if (!ret && *pos && has_unread_text(filp->private_data))
		ret = -ESRCH;	/* a capture that exec has cut must not look whole */

	mutex_unlock(&file->lock);
	return ret;
}

/* seq_lseek() walks the snapshot. */
static loff_t lbr_stack_llseek(struct file *filp, loff_t offset, int whence)
{
	struct lbr_stack_file *file = ((struct seq_file *)filp->private_data)->private;

	guard(mutex)(&file->lock);
	return seq_lseek(filp, offset, whence);
}

static int lbr_stack_open(struct inode *inode, struct file *filp)
{
	struct task_struct *task __free(put_task) = get_proc_task(inode);
	struct lbr_stack_file *file;
	int err;

	if (!task)
		return -ESRCH;

	err = proc_lbr_lock(task);
	if (err)
		return err;

	file = __seq_open_private(filp, &lbr_seq_operations, sizeof(*file));
	if (file) {
		mutex_init(&file->lock);
		file->may_see_kernel = !perf_allow_kernel();

		task_lock(task);
		file->mm = own_mm(task);
		if (file->mm)
			mmgrab(file->mm);
		task_unlock(task);
	}

	proc_lbr_unlock(task);
	return file ? 0 : -ENOMEM;
}

static int lbr_stack_release(struct inode *inode, struct file *filp)
{
	struct lbr_stack_file *file = ((struct seq_file *)filp->private_data)->private;

	if (file->mm)
		mmdrop(file->mm);
	lbr_stack_free_snapshot(file->snapshot);
	return seq_release_private(inode, filp);
}

const struct file_operations proc_lbr_stack_operations = {
	.open		= lbr_stack_open,
	.read		= proc_lbr_read,
	.llseek		= lbr_stack_llseek,
	.release	= lbr_stack_release,
};
