// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/lbr_stack/bts_kernel */

#include <linux/kobject.h>
#include <linux/sysfs.h>

#include "internal.h"

static ssize_t bts_kernel_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(lbr_stack_config.bts_kernel));
}

static ssize_t bts_kernel_store(struct kobject *kobj, struct kobj_attribute *attr,
				const char *buf, size_t count)
{
	bool on;

	if (kstrtobool(buf, &on))
		return -EINVAL;

	WRITE_ONCE(lbr_stack_config.bts_kernel, on);
	return count;
}

static struct kobj_attribute bts_kernel_attr = __ATTR_RW(bts_kernel);

static int __init lbr_stack_bts_kernel_init(void)
{
	return lbr_stack_kobj ? sysfs_create_file(lbr_stack_kobj, &bts_kernel_attr.attr) : -ENOENT;
}
device_initcall(lbr_stack_bts_kernel_init);
