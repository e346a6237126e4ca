/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel's prover needs, and the kernel's tools/include lacks. */
#ifndef STEPS_KERNEL_SHIM_H
#define STEPS_KERNEL_SHIM_H

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>

#define PAGE_SIZE	4096UL
#define PAGE_MASK	(~(PAGE_SIZE - 1))
#define S16_MIN		INT16_MIN

static inline uint32_t get_unaligned_le32(const void *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

#define abs_diff(a, b)	((unsigned long)labs((long)((a) - (b))))

#endif
