// SPDX-License-Identifier: GPL-2.0
/* Which PMUs count an event, on made-up copies of sysfs. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/perf_event.h"
#include "tests/unit.h"

static struct perf_event_attr plan[MAX_CORE_KINDS];

struct pmu {
	const char *name, *type;
};

static const struct pmu plain[] = { { "cpu", "4" }, { "software", "1" }, { } };
static const struct pmu hybrid[] = {
	{ "cpu_core", "4" }, { "cpu_atom", "10" }, { "cstate_core", "12" }, { "software", "1" }, { }
};

static const struct pmu three_kinds[] = {
	{ "cpu_core", "4" }, { "cpu_atom", "10" }, { "cpu_lowpower", "11" }, { }
};

static size_t plan_on(const struct pmu *pmus, u32 type, u64 config)
{
	const struct perf_event_attr attr = { .type = type, .config = config, .sample_period = 7 };
	char devices[] = "/tmp/lbrtool-pmus.XXXXXX", path[64];
	size_t count;

	ck_assert(mkdtemp(devices) && !chdir(devices));
	for (const struct pmu *pmu = pmus; pmu->name; pmu++) {
		FILE *file;

		snprintf(path, sizeof(path), "%s/type", pmu->name);
		ck_assert_int_eq(mkdir(pmu->name, 0700), 0);
		file = fopen(path, "we");
		ck_assert(file && fprintf(file, "%s\n", pmu->type) > 0 && !fclose(file));
	}
	count = core_events_plan(devices, &attr, plan);
	for (const struct pmu *pmu = pmus; pmu->name; pmu++) {
		snprintf(path, sizeof(path), "%s/type", pmu->name);
		ck_assert(!unlink(path) && !rmdir(pmu->name));
	}
	ck_assert_int_eq(rmdir(devices), 0);
	return count;
}

static void expect(size_t index, u32 type, u64 config)
{
	ck_assert_uint_eq(plan[index].type, type);
	ck_assert_uint_eq(plan[index].config, config);
	ck_assert_uint_eq(plan[index].sample_period, 7);
}

TEST(one_kind_of_core_takes_the_event_as_it_is)
{
	ck_assert_uint_eq(plan_on(plain, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS), 1);
	expect(0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
}

TEST(a_named_event_has_the_pmu_in_its_config)
{
	ck_assert_uint_eq(plan_on(hybrid, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS), 2);
	expect(0, PERF_TYPE_HARDWARE, 0xa00000001);
	expect(1, PERF_TYPE_HARDWARE, 0x400000001);
	ck_assert_uint_eq(plan_on(three_kinds, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES), 3);
	expect(2, PERF_TYPE_HARDWARE, 0xb00000000);
}

TEST(a_raw_event_has_the_pmu_as_its_type)
{
	ck_assert_uint_eq(plan_on(hybrid, PERF_TYPE_RAW, 0xc4), 2);
	expect(0, 10, 0xc4);
	expect(1, 4, 0xc4);
}

TEST(a_software_event_counts_on_every_core_already)
{
	ck_assert_uint_eq(plan_on(hybrid, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS), 1);
	expect(0, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
}
