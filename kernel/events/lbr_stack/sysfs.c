// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/lbr_stack/ */

#include <linux/kobject.h>
#include <linux/sysfs.h>

#include "internal.h"

#define MIN_FRAMES	32
#define MAX_FRAMES	1024

struct kobject *lbr_stack_kobj __ro_after_init;

#define LBR_ATTR_RO(name)	static struct kobj_attribute name##_attr = __ATTR_RO(name)
#define LBR_ATTR_RW(name)	static struct kobj_attribute name##_attr = __ATTR_RW(name)

static ssize_t mode_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", lbr_stack_mode_name(READ_ONCE(lbr_stack_config.mode)));
}

static ssize_t mode_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			  size_t count)
{
	int mode, err = lbr_stack_parse_mode(buf, &mode);

	if (err)
		return err;
	if (mode == LBR_STACK_DEFAULT)
		return -EINVAL;

	return lbr_stack_set_system_mode(mode) ?: count;
}
LBR_ATTR_RW(mode);

static ssize_t override_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(lbr_stack_config.override));
}

static ssize_t override_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			      size_t count)
{
	bool on;

	if (kstrtobool(buf, &on))
		return -EINVAL;

	WRITE_ONCE(lbr_stack_config.override, on);
	return lbr_stack_update_all() ?: count;
}
LBR_ATTR_RW(override);

static ssize_t source_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", lbr_stack_source_name(lbr_stack_hw.source));
}
LBR_ATTR_RO(source);

static ssize_t depth_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", lbr_stack_hw.depth);
}
LBR_ATTR_RO(depth);

static ssize_t available_modes_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	int len = sysfs_emit(buf, "%s", lbr_stack_mode_name(LBR_STACK_MODE_OFF));

	for (int mode = 0; mode < LBR_STACK_NR_MODES; mode++) {
		if (lbr_stack_hw.recorders[mode])
			len += sysfs_emit_at(buf, len, " %s", lbr_stack_mode_name(mode));
	}

	return len + sysfs_emit_at(buf, len, "\n");
}
LBR_ATTR_RO(available_modes);

static ssize_t max_frames_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(lbr_stack_config.max_frames));
}

static ssize_t max_frames_store(struct kobject *kobj, struct kobj_attribute *attr,
				const char *buf, size_t count)
{
	u32 frames;
	int err = lbr_stack_parse_number(buf, MIN_FRAMES, MAX_FRAMES, &frames);

	if (err)
		return err;

	WRITE_ONCE(lbr_stack_config.max_frames, frames);
	return count;
}
LBR_ATTR_RW(max_frames);

static const char * const switch_paths[] = { [false] = "full", [true] = "fast" };

static ssize_t switch_path_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", switch_paths[READ_ONCE(lbr_stack_config.fast_path)]);
}

static ssize_t switch_path_store(struct kobject *kobj, struct kobj_attribute *attr,
				 const char *buf, size_t count)
{
	int fast = sysfs_match_string(switch_paths, buf);

	if (fast < 0)
		return fast;
	if (fast && !lbr_stack_hw.fast_calls)
		return -EOPNOTSUPP;

	WRITE_ONCE(lbr_stack_config.fast_path, fast);
	return count;
}
LBR_ATTR_RW(switch_path);

static ssize_t bts_entries_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(lbr_stack_config.bts_entries));
}

static ssize_t bts_entries_store(struct kobject *kobj, struct kobj_attribute *attr,
				 const char *buf, size_t count)
{
	int entries, err = lbr_stack_parse_bts_entries(buf, &entries);

	if (err)
		return err;
	if (entries == LBR_STACK_DEFAULT)
		return -EINVAL;

	return lbr_stack_set_system_bts_entries(entries) ?: count;
}
LBR_ATTR_RW(bts_entries);

static struct attribute *setting_attrs[] = {
	&mode_attr.attr,
	&override_attr.attr,
	&source_attr.attr,
	&depth_attr.attr,
	&available_modes_attr.attr,
	&max_frames_attr.attr,
	&switch_path_attr.attr,
	&bts_entries_attr.attr,
	NULL
};

#define LBR_STAT(name, value)								\
static ssize_t name##_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf) \
{											\
	return sysfs_emit(buf, "%llu\n", (u64)(value));					\
}											\
LBR_ATTR_RO(name)

LBR_STAT(captures, lbr_stack_stat(LBR_STACK_STAT_CAPTURES));
LBR_STAT(restores, lbr_stack_stat(LBR_STACK_STAT_RESTORES));
LBR_STAT(skipped_restores, lbr_stack_stat(LBR_STACK_STAT_SKIPPED_RESTORES));
LBR_STAT(laps, lbr_stack_stat(LBR_STACK_STAT_LAPS));
LBR_STAT(busy_ns, lbr_stack_stat(LBR_STACK_STAT_BUSY_NS));
LBR_STAT(records, atomic_long_read(&lbr_stack_nr_records));
LBR_STAT(record_bytes, atomic_long_read(&lbr_stack_bytes));

static struct attribute *stat_attrs[] = {
	&captures_attr.attr,
	&restores_attr.attr,
	&skipped_restores_attr.attr,
	&laps_attr.attr,
	&busy_ns_attr.attr,
	&records_attr.attr,
	&record_bytes_attr.attr,
	NULL
};

static const struct attribute_group setting_group = { .attrs = setting_attrs };
static const struct attribute_group stat_group = { .name = "stats", .attrs = stat_attrs };
static const struct attribute_group *groups[] = { &setting_group, &stat_group, NULL };

int __init lbr_stack_sysfs_init(void)
{
	struct kobject *kobj = kobject_create_and_add("lbr_stack", kernel_kobj);
	int err;

	if (!kobj)
		return -ENOMEM;

	err = sysfs_create_groups(kobj, groups);
	if (err)
		kobject_put(kobj);
	else
		lbr_stack_kobj = kobj;
	return err;
}
