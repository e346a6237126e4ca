// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "util/alloc.h"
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

bool parse_byte_count(const char *text, u64 *bytes)
{
	static const char units[] = "KMGT";
	const char *rest = text + strspn(text, "0123456789");
	const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
	unsigned int shift = unit ? 10 * (unit - units + 1) : 0;
	char *digits = xstrndup(text, rest - text);
	bool is_number = parse_number(digits, UINT64_MAX >> shift, bytes);

	free(digits);
	rest += !!unit;
	if (!is_number || (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0))
		return false;
	*bytes <<= shift;
	return true;
}

bool parse_pid(const char *text, pid_t *pid)
{
	u64 value;

	if (!parse_number(text, INT_MAX, &value) || !value)
		return false;
	*pid = (pid_t)value;
	return true;
}
