// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/duration.h"

#define MINUTE	60UL
#define HOUR	(60 * MINUTE)
#define DAY	(24 * HOUR)

static const struct unit {
	const char *name;
	u64 ns;
} units[] = {
	{ "us", NSEC_PER_USEC }, { "ms", NSEC_PER_MSEC }, { "s", NSEC_PER_SEC },
	{ "ns", 1 }, { "", NSEC_PER_SEC },
	{ "m", MINUTE * NSEC_PER_SEC }, { "h", HOUR * NSEC_PER_SEC },
};

/* Prints three significant digits, in the smallest of us, ms and s that they fit. */
static void format_short(struct duration_text *out, u64 ns)
{
	const struct unit *unit = units;
	double value;

	while ((value = (double)ns / (double)unit->ns) >= 999.5)
		unit++;
	snprintf(out->text, sizeof(out->text), "%.*f %s", (value < 99.95) + (value < 9.995),
		 value, unit->name);
}

struct duration_text duration_format(u64 ns)
{
	unsigned long seconds = ns / NSEC_PER_SEC;
	struct duration_text out;

	if (ns < NSEC_PER_USEC)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " ns", ns);
	else if (seconds < MINUTE)
		format_short(&out, ns);
	else if (seconds < HOUR)
		snprintf(out.text, sizeof(out.text), "%lum %02lus", seconds / MINUTE,
			 seconds % MINUTE);
	else if (seconds < DAY)
		snprintf(out.text, sizeof(out.text), "%luh %02lum", seconds / HOUR,
			 seconds % HOUR / MINUTE);
	else
		snprintf(out.text, sizeof(out.text), "%lud %02luh", seconds / DAY,
			 seconds % DAY / HOUR);
	return out;
}

bool duration_parse(const char *text, u64 *ns)
{
	double value;
	char *suffix;

	if (!isdigit((u8)text[0]) && text[0] != '.')
		return false;
	value = strtod(text, &suffix);
	for (size_t i = 0; i < ARRAY_SIZE(units) && suffix != text; i++) {
		if (strcmp(suffix, units[i].name) != 0)
			continue;
		value = value * (double)units[i].ns + 0.5;
		if (value >= (double)INT64_MAX)
			return false;
		*ns = (u64)value;
		return true;
	}
	return false;
}

u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void sleep_ns(u64 ns)
{
	nanosleep(&(struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC }, NULL);
}
