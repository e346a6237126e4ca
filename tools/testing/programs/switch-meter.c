// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the guest's instructions per context switch, once that has settled. It
 * reads the total that lbrvm-counters shows, since starting a program for each
 * reading would itself cost as much as a thousand switches.
 */
#include <cpuid.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../lbrvm/model/pmu/totals.h"

#define STRETCH_SWITCHES	4000
#define MAX_STRETCHES		15
#define MAX_STRETCH_SECONDS	120
/* The figure has settled once three readings in a row are this close. */
#define SETTLED_PERCENT		2

static long long read_total(void)
{
	unsigned int low, signature, unused, high;

	__cpuid_count(PMU_TOTALS_LEAF, TOTAL_INSTRUCTIONS, low, signature, unused, high);
	if (signature != PMU_TOTALS_LEAF || !(low | high))
		errx(1, "run this in lbrvm, with --cpu skylake,count-instructions=on");
	return (long long)high << 32 | low;
}

static long long switches(void)
{
	FILE *stat = fopen("/proc/stat", "re");
	char line[4096];

	while (stat && fgets(line, sizeof(line), stat)) {
		if (!strncmp(line, "ctxt ", 5)) {
			fclose(stat);
			return strtoll(line + 5, NULL, 10);
		}
	}
	errx(1, "no ctxt in /proc/stat");
}

static long long stretch(void)
{
	long long first_switch = switches(), first_instruction = read_total();

	for (int second = 0; second < MAX_STRETCH_SECONDS; second++) {
		long long count;

		sleep(1);
		count = switches() - first_switch;
		if (count >= STRETCH_SWITCHES)
			return (read_total() - first_instruction) / count;
	}
	errx(1, "nothing is switching");
}

static int by_value(const void *a, const void *b)
{
	return (*(const long long *)a > *(const long long *)b) -
	       (*(const long long *)a < *(const long long *)b);
}

int main(void)
{
	long long recent[3] = { }, sorted[3];

	for (int i = 0; i < MAX_STRETCHES; i++) {
		recent[i % 3] = stretch();
		memcpy(sorted, recent, sizeof(sorted));
		qsort(sorted, 3, sizeof(*sorted), by_value);
		if (sorted[2] * 100 <= sorted[0] * (100 + SETTLED_PERCENT))
			break;
		if (i == MAX_STRETCHES - 1)
			warnx("not settled: from %lld to %lld", sorted[0], sorted[2]);
	}
	printf("%lld\n", sorted[1]);
	return 0;
}
