/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBRTOOL_UTIL_NUMBER_H
#define LBRTOOL_UTIL_NUMBER_H

#include <sys/types.h>

#include "util/base.h"

/* A decimal number with nothing around it, at most @max. */
bool parse_number(const char *text, u64 max, u64 *value);
/* The same, in bytes, or with K, M, G or T in powers of 1,024. A B or iB may follow. */
bool parse_byte_count(const char *text, u64 *bytes);
bool parse_pid(const char *text, pid_t *pid);

#endif /* LBRTOOL_UTIL_NUMBER_H */
