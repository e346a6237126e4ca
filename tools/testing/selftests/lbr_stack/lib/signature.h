/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A signature is one of many copies of a small routine, which takes a few branches and
 * naps. Each task runs only the copy that its thread ID selects. So an address in any
 * other copy has come from another task.
 */
#ifndef LBR_SELFTEST_SIGNATURE_H
#define LBR_SELFTEST_SIGNATURE_H

#define NR_SIGNATURES	256
#define SIGNATURE_SIZE	64

#ifndef __ASSEMBLER__

#include <stdint.h>
#include <time.h>

extern const char signatures[NR_SIGNATURES][SIGNATURE_SIZE];

static inline void run_signature(unsigned int number, long nap_ns)
{
	void (*routine)(const struct timespec *nap) = (void *)signatures[number % NR_SIGNATURES];

	routine(&(struct timespec){ .tv_nsec = nap_ns });
}

/* Which signature holds @address, or -1. */
static inline int signature_at(uint64_t address)
{
	uint64_t offset = address - (uintptr_t)signatures;

	return offset < sizeof(signatures) ? (int)(offset / SIGNATURE_SIZE) : -1;
}

#endif

#endif
