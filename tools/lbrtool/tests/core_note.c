// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stack/kernel_record.h"
#include "tests/unit.h"
#include "util/alloc.h"

#define HEADER_SIZE	72
#define ENTRY_SIZE	24
#define MODE_AT		8

/* A note as version 1 wrote it. Cores are kept for years: never change these bytes. */
static const u8 version_1[] = {
	/* version, header size, entry size, source, mode bts, status, flags frozen */
	0x01, 0x00, 0x48, 0x00, 0x18, 0x00, 0x01, 0x00, 0x03, 0x00, 0x00, 0x00, 0x10, 0, 0, 0,
	/* entries, tid, cpu, reserved */
	0x02, 0, 0, 0, 0xd2, 0x04, 0, 0, 0x01, 0, 0, 0, 0, 0, 0, 0,
	/* time, seq */
	0x00, 0xca, 0x9a, 0x3b, 0, 0, 0, 0, 0x11, 0, 0, 0, 0, 0, 0, 0,
	/* ip, sp */
	0x30, 0x10, 0x40, 0, 0, 0, 0, 0, 0x58, 0x2e, 0x1a, 0x4c, 0xfd, 0x7f, 0, 0,
	/* branches */
	0x88, 0x13, 0, 0, 0, 0, 0, 0,
	/* from, to, kind signal, flags gap */
	0xa9, 0x11, 0x40, 0, 0, 0, 0, 0, 0x30, 0x10, 0x40, 0, 0, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0,
	/* from, to, kind call, flags */
	0xf2, 0x11, 0x40, 0, 0, 0, 0, 0, 0x90, 0x11, 0x40, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0,
};

static void expect_version_1(const void *note, size_t size)
{
	struct record record = {};

	ck_assert_pstr_eq(note_parse(note, size, &record), NULL);
	ck_assert_int_eq(record.tid, 1234);
	ck_assert_int_eq(record.mode, LBR_STACK_MODE_BTS);
	ck_assert_uint_eq(record.flags, LBR_STACK_FLAG_FROZEN);
	ck_assert_uint_eq(record.cpu, 1);
	ck_assert_uint_eq(record.time_ns, 1000000000);
	ck_assert_uint_eq(record.seq, 17);
	ck_assert_uint_eq(record.sp, 0x7ffd4c1a2e58);
	ck_assert_uint_eq(record.branches_seen, 5000);
	ck_assert_uint_eq(record.nr_frames, 1);
	ck_assert_uint_eq(record.frames[0].address, 0x401030);
	ck_assert_uint_eq(record.nr_branches, 2);
	ck_assert_uint_eq(record.branches[0].from.address, 0x4011a9);
	ck_assert_uint_eq(record.branches[1].to.address, 0x401190);
	ck_assert(record.branches[0].after_gap && !record.branches[1].after_gap);
	record_clear(&record);
}

START_TEST(version_1_opens)
{
	expect_version_1(version_1, sizeof(version_1));
}

START_TEST(call_stack_entries_become_frames)
{
	u8 *note = xmemdup(version_1, sizeof(version_1));
	struct record record = {};

	note[MODE_AT] = LBR_STACK_MODE_CALL_STACK;
	ck_assert_pstr_eq(note_parse(note, sizeof(version_1), &record), NULL);
	ck_assert_uint_eq(record.nr_branches, 0);
	ck_assert_uint_eq(record.nr_frames, 3);
	ck_assert_int_eq(record.frames[1].kind, FRAME_SIGNAL);
	ck_assert_int_eq(record.frames[2].kind, FRAME_CALL);
	ck_assert_uint_eq(record.frames[2].target, 0x401190);
	ck_assert(record.flags & LBR_STACK_FLAG_GAP);
	ck_assert_uint_eq(record.gap_after, 1);
	record_clear(&record);
	free(note);
}

START_TEST(grown_structures_are_stepped_over)
{
	u8 note[HEADER_SIZE + 9 + 2 * (ENTRY_SIZE + 5)];

	memset(note, 0xff, sizeof(note));
	memcpy(note, version_1, HEADER_SIZE);
	note[2] += 9;
	note[4] += 5;
	for (size_t i = 0; i < 2; i++)
		memcpy(note + note[2] + i * note[4], version_1 + HEADER_SIZE + i * ENTRY_SIZE,
		       ENTRY_SIZE);
	expect_version_1(note, sizeof(note));
}

static void expect_refusal(const void *data, size_t size, const char *words)
{
	u8 *note = xmemdup(data, size);
	struct record record = {};
	char *problem = note_parse(note, size, &record);

	ck_assert_msg(problem && strstr(problem, words), "'%s' for '%s'", problem ?: "", words);
	ck_assert(!record.frames && !record.branches);
	free(problem);
	free(note);
}

START_TEST(each_damage_is_named)
{
	static const struct {
		size_t at;
		u8 value;
		const char *words;
	} cases[] = {
		{ 0, 0, "version is 0" }, { 0, 2, "has version 2" },
		{ 2, 8, "header claims 8" }, { 3, 1, "header claims 328" },
		{ 4, 0, "entries claim 0" }, { 4, 32, "2 entries of 32" },
		{ MODE_AT, 9, "mode, 9" }, { MODE_AT, 0, "mode off" },
		{ 10, 99, "status, 99" }, { 10, 4, "status busy" },
		{ 16, 1, "claims 1 entries" }, { 19, 0xff, "the limit is" },
		{ 23, 0x80, "thread id" },
	};
	u8 note[sizeof(version_1)];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		memcpy(note, version_1, sizeof(note));
		note[cases[i].at] = cases[i].value;
		expect_refusal(note, sizeof(note), cases[i].words);
	}
}

START_TEST(every_shortened_note_is_refused)
{
	for (size_t size = 0; size < sizeof(version_1); size++)
		expect_refusal(version_1, size, "bytes");
}

int main(void)
{
	const TTest *tests[] = {
		version_1_opens, call_stack_entries_become_frames,
		grown_structures_are_stepped_over, each_damage_is_named,
		every_shortened_note_is_refused,
	};

	return run_tests("core_note", tests, ARRAY_SIZE(tests));
}
