/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_SELFTEST_LABEL_H
#define LBR_SELFTEST_LABEL_H

#include <stdint.h>

/* The address of a label in this file's inline assembly. */
#define label_address(label) ({					\
	uint64_t address;					\
								\
	asm("lea " label "(%%rip), %0" : "=r"(address));	\
	address;						\
})

#endif
