/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Judging a puppet's capture. The puppet_shows_*() functions run what is queued
 * and read the capture; when they say no, they have printed why.
 */
#ifndef LBR_SELFTEST_VERDICT_H
#define LBR_SELFTEST_VERDICT_H

#include "puppet.h"

/*
 * What is wrong with the capture last read, or NULL. Flags excuse missing
 * frames, but never a wrong one.
 */
const char *puppet_fault(const struct puppet *puppet);
/* Prints the seed, and the true stack beside the capture. Returns false. */
bool puppet_complain(const struct puppet *puppet, const char *fault);

/* Right as far as it goes, and flagged unless it is whole. */
bool puppet_shows_true_stack(struct puppet *puppet);
/* Right and whole, with no flag. */
bool puppet_shows_whole_stack(struct puppet *puppet);
/* The same here, and after each return on the way out. */
bool puppet_stays_whole(struct puppet *puppet);
/* Right, with at least @frames entries and one of @flags. */
bool puppet_shows_flagged_stack(struct puppet *puppet, unsigned int flags, int frames);

#endif
