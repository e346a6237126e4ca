/* SPDX-License-Identifier: GPL-2.0 */
/* The names of kernel functions. */
#ifndef LBRTOOL_SYMBOLS_KSYMS_H
#define LBRTOOL_SYMBOLS_KSYMS_H

#include "symbols/dso.h"

struct ksym {
	u64 address;
	u32 size;
	char *name;
};

/* All zeroes is an empty table. */
struct ksyms {
	struct ksym *symbols;
	size_t count;
	bool unsorted;
	/* Asked about an address that the table lacks. May be NULL. */
	const struct ksym *(*fallback)(void *context, u64 address);
	void *context;
};

void ksyms_add(struct ksyms *ksyms, u64 address, u32 size, const char *name);
/* Adds the functions in /proc/kallsyms, at address 0 if theirs are hidden. */
void ksyms_load_running(struct ksyms *ksyms);
/* NULL if no function holds the address. Valid until the next addition. */
const struct ksym *ksyms_find(struct ksyms *ksyms, u64 address);
/* The same for a kernel frame. @ksyms may be NULL. */
const struct ksym *ksyms_find_frame(struct ksyms *ksyms, const struct frame *frame);
/* Finds a function by name, even if the compiler has added a suffix such as ".isra.0". */
const struct ksym *ksyms_find_clone(const struct ksyms *ksyms, const char *name);
/* 0 if there is no such function. */
u64 ksyms_address(const struct ksyms *ksyms, const char *name);
void ksyms_free(struct ksyms *ksyms);

/* Returns its size, or 0 if the running kernel does not tell. */
size_t running_kernel_build_id(u8 id[BUILD_ID_MAX]);

#endif /* LBRTOOL_SYMBOLS_KSYMS_H */
