/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_LBR_STACK_TYPES_H
#define _LINUX_LBR_STACK_TYPES_H

#include <linux/types.h>

struct lbr_stack_record;

/*
 * What was asked for one task. Children inherit it. @mode and @bts_entries hold
 * the value plus one, so that zero can mean "follow the default". Each has a flag
 * that says whether its writer may lock memory without limit.
 *
 * Those are written under task_lock(), and read without a lock. A @mode that arms
 * the task holds the hooks on. @no_memory is written along with the task's record.
 */
struct lbr_stack_settings {
	u32	bts_entries;
	u8	mode;
	bool	bts_entries_unlimited;
	bool	mode_unlimited;
	bool	no_memory;
};

#endif /* _LINUX_LBR_STACK_TYPES_H */
