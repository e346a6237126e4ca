// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "util/number.h"

bool parse_number(const char *text, u64 max, u64 *value)
{
	char *end;

	if (!isdigit((u8)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, 10);
	return !errno && !*end && *value <= max;
}

bool parse_pid(const char *text, pid_t *pid)
{
	u64 value;

	if (!parse_number(text, INT_MAX, &value) || !value)
		return false;
	*pid = (pid_t)value;
	return true;
}
