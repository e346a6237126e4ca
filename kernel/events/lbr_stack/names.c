// SPDX-License-Identifier: GPL-2.0
/* The words that the files show and accept. */

#include <linux/kstrtox.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include "internal.h"

#define MAX_BTS_ENTRIES	SZ_1M

static const char default_name[] = "default";

static const char * const mode_names[] = {
	[LBR_STACK_MODE_OFF]		= "off",
	[LBR_STACK_MODE_CALL_STACK]	= "call-stack",
	[LBR_STACK_MODE_BRANCHES]	= "branches",
	[LBR_STACK_MODE_BTS]		= "bts",
};

const char *lbr_stack_mode_name(int mode)
{
	return mode == LBR_STACK_DEFAULT ? default_name : mode_names[mode];
}

const char *lbr_stack_source_name(enum lbr_stack_source source)
{
	static const char * const names[] = {
		[LBR_STACK_SOURCE_NONE]			= "none",
		[LBR_STACK_SOURCE_INTEL_LBR]		= "intel-lbr",
		[LBR_STACK_SOURCE_INTEL_ARCH_LBR]	= "intel-arch-lbr",
		[LBR_STACK_SOURCE_AMD_LBR_V2]		= "amd-lbr-v2",
	};

	return names[source];
}

const char *lbr_stack_status_name(enum lbr_stack_status status)
{
	static const char * const names[] = {
		[LBR_STACK_STATUS_OK]			= "ok",
		[LBR_STACK_STATUS_OFF]			= "off",
		[LBR_STACK_STATUS_UNSUPPORTED]		= "unsupported",
		[LBR_STACK_STATUS_PENDING]		= "pending",
		[LBR_STACK_STATUS_BUSY]			= "busy",
		[LBR_STACK_STATUS_NO_MEMORY]		= "no-memory",
		[LBR_STACK_STATUS_KERNEL_THREAD]	= "kernel-thread",
		[LBR_STACK_STATUS_EXITED]		= "exited",
	};

	return names[status];
}

const char *lbr_stack_flag_name(unsigned int bit)
{
	static const char * const names[] = {
		"truncated", "gap", "partial", "stale", "frozen", "unproven"
	};

	return names[bit];
}

int lbr_stack_parse_mode(const char *word, int *mode)
{
	if (sysfs_streq(word, default_name)) {
		*mode = LBR_STACK_DEFAULT;
		return 0;
	}

	*mode = sysfs_match_string(mode_names, word);
	if (*mode < 0)
		return -EINVAL;

	return *mode == LBR_STACK_MODE_OFF || lbr_stack_hw.recorders[*mode] ? 0 : -EOPNOTSUPP;
}

int lbr_stack_parse_number(const char *word, u32 min, u32 max, u32 *value)
{
	int err = kstrtou32(word, 10, value);

	if (err)
		return err;

	return *value < min || *value > max ? -ERANGE : 0;
}

int lbr_stack_parse_bts_entries(const char *word, int *entries)
{
	u32 value;
	int err;

	if (sysfs_streq(word, default_name)) {
		*entries = LBR_STACK_DEFAULT;
		return 0;
	}

	err = lbr_stack_parse_number(word, 0, MAX_BTS_ENTRIES, &value);
	if (!err)
		*entries = value;
	return err;
}
