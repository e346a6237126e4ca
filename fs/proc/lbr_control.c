// SPDX-License-Identifier: GPL-2.0
/* /proc/<pid>/lbr_mode, lbr_freeze and lbr_bts_entries. */

#include <linux/fs.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>

#include "internal.h"
#include "lbr_stack.h"

#define MAX_WORD	32

struct control {
	const char	*name;
	int		(*get)(struct task_struct *task);
	int		(*set)(struct task_struct *task, enum pid_type scope, int value,
			       bool unlimited);
	int		(*parse)(const char *word, int *value);
	bool		is_mode;
};

static int lbr_parse_freeze(const char *word, int *frozen)
{
	static const char * const words[] = { "0", "1" };

	*frozen = sysfs_match_string(words, word);
	return *frozen < 0 ? -EINVAL : 0;
}

static int lbr_set_freeze(struct task_struct *task, enum pid_type scope, int frozen, bool unlimited)
{
	return lbr_stack_set_frozen(task, scope, frozen);
}

static const struct control controls[] = {
	{ "lbr_mode", lbr_stack_own_mode, lbr_stack_set_mode, lbr_stack_parse_mode, true },
	{ "lbr_freeze", lbr_stack_frozen, lbr_set_freeze, lbr_parse_freeze },
	{ "lbr_bts_entries", lbr_stack_own_bts_entries, lbr_stack_set_bts_entries,
	  lbr_stack_parse_bts_entries },
};

static int lbr_check_access(struct task_struct *task)
{
	int err = task ? proc_lbr_lock(task) : -ESRCH;

	if (!err)
		proc_lbr_unlock(task);
	return err;
}

/* Checked at open too, or a setuid program could be tricked into the write. */
static int lbr_control_open(struct inode *inode, struct file *file)
{
	struct task_struct *task __free(put_task) = get_proc_task(inode);

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		if (!strcmp(controls[i].name, file_dentry(file)->d_name.name)) {
			file->private_data = (void *)&controls[i];
			return lbr_check_access(task);
		}
	}

	return -ENOENT;
}

static ssize_t lbr_control_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct task_struct *task __free(put_task) = get_proc_task(file_inode(file));
	const struct control *control = file->private_data;
	int value, len, err = lbr_check_access(task);
	char word[MAX_WORD];

	if (err)
		return err;

	value = control->get(task);
	if (control->is_mode || value == LBR_STACK_DEFAULT)
		len = scnprintf(word, sizeof(word), "%s\n", lbr_stack_mode_name(value));
	else
		len = scnprintf(word, sizeof(word), "%d\n", value);

	return simple_read_from_buffer(buf, count, pos, word, len);
}

static ssize_t lbr_control_write(struct file *file, const char __user *buf, size_t count,
				 enum pid_type scope)
{
	struct task_struct *task __free(put_task) = get_proc_task(file_inode(file));
	const struct control *control = file->private_data;
	char word[MAX_WORD] = { };
	int value, err;

	if (count >= sizeof(word))
		return -EINVAL;
	if (copy_from_user(word, buf, count))
		return -EFAULT;

	/* Held throughout, or the task could run a setuid program between check and change. */
	err = task ? proc_lbr_lock(task) : -ESRCH;
	if (err)
		return err;

	err = control->parse(word, &value);
	if (!err && control->is_mode && value > LBR_STACK_MODE_OFF)
		err = lbr_stack_may_arm(file);
	if (!err)
		err = control->set(task, scope, value, lbr_stack_is_unlimited(file));

	proc_lbr_unlock(task);
	return err ?: count;
}

static ssize_t lbr_tgid_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	return lbr_control_write(file, buf, count, PIDTYPE_TGID);
}

static ssize_t lbr_tid_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	return lbr_control_write(file, buf, count, PIDTYPE_PID);
}

const struct file_operations proc_tgid_lbr_control_operations = {
	.open	= lbr_control_open,
	.read	= lbr_control_read,
	.write	= lbr_tgid_write,
	.llseek	= default_llseek,
};

const struct file_operations proc_tid_lbr_control_operations = {
	.open	= lbr_control_open,
	.read	= lbr_control_read,
	.write	= lbr_tid_write,
	.llseek	= default_llseek,
};
