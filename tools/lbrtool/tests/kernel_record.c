// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stack/kernel_record.h"
#include "symbols/dso.h"
#include "tests/unit.h"
#include "util/alloc.h"

#define HEADER_SIZE	72
#define ENTRY_SIZE	24
#define MODE_AT		8
#define FLAGS_AT	12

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

static pid_t tid;

static void expect_version_1(const void *note, size_t size)
{
	struct record record = {};

	ck_assert_pstr_eq(record_parse(note, size, &record, &tid), NULL);
	ck_assert_int_eq(tid, 1234);
	ck_assert_int_eq(record.mode, LBR_STACK_MODE_BTS);
	ck_assert_uint_eq(record.calls.flags, LBR_STACK_FLAG_FROZEN);
	ck_assert_uint_eq(record.time_ns, 1000000000);
	ck_assert_uint_eq(record.sp, 0x7ffd4c1a2e58);
	ck_assert_uint_eq(record.branches_seen, 5000);
	ck_assert_uint_eq(record.calls.nr_frames, 1);
	ck_assert_uint_eq(record.calls.frames[0].address, 0x401030);
	ck_assert_uint_eq(record.nr_branches, 2);
	ck_assert_uint_eq(record.branches[0].from.address, 0x4011a9);
	ck_assert_uint_eq(record.branches[1].to.address, 0x401190);
	ck_assert(record.branches[0].after_gap && !record.branches[1].after_gap);
	record_clear(&record);
}

TEST(version_1_opens)
{
	expect_version_1(version_1, sizeof(version_1));
}

TEST(call_stack_entries_become_frames)
{
	u8 *note = xmemdup(version_1, sizeof(version_1));
	struct record record = {};

	note[MODE_AT] = LBR_STACK_MODE_CALL_STACK;
	ck_assert_pstr_eq(record_parse(note, sizeof(version_1), &record, &tid), NULL);
	ck_assert_uint_eq(record.nr_branches, 0);
	ck_assert_uint_eq(record.calls.nr_frames, 3);
	ck_assert_int_eq(record.calls.frames[1].kind, FRAME_SIGNAL);
	ck_assert_int_eq(record.calls.frames[2].kind, FRAME_CALL);
	ck_assert_uint_eq(record.calls.frames[2].target, 0x401190);
	ck_assert(record.calls.flags & LBR_STACK_FLAG_GAP);
	ck_assert(record.calls.frames[1].gap_follows);
	record_clear(&record);
	free(note);
}

TEST(a_flag_of_a_newer_kernel_makes_the_stack_unverified)
{
	u8 *note = xmemdup(version_1, sizeof(version_1));
	struct record record = {};

	note[FLAGS_AT + 1] = 0x80;
	ck_assert_pstr_eq(record_parse(note, sizeof(version_1), &record, &tid), NULL);
	ck_assert_uint_eq(record.calls.flags, LBR_STACK_FLAG_FROZEN | STACK_FLAG_UNVERIFIED);
	record_clear(&record);
	free(note);
}

TEST(grown_structures_are_stepped_over)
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
	char *problem = record_parse(note, size, &record, &tid);

	ck_assert_msg(problem && strstr(problem, words), "'%s' for '%s'", problem ?: "", words);
	ck_assert(!record.calls.frames && !record.branches);
	free(problem);
	free(note);
}

TEST(each_damage_is_named)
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

TEST(every_shortened_note_is_refused)
{
	for (size_t size = 0; size < sizeof(version_1); size++)
		expect_refusal(version_1, size, "bytes");
}

#define HEAD(mode) \
	"status:\tok\nmode:\t" mode "\nsource:\tintel-lbr\nstate:\tS\ncpu:\t1\n" \
	"time_ns:\t5183920113\nseq:\t17\nsp:\t0x00007ffd4c1a2e58\n" \
	"ip:\t0x00007f3a1c2f829d /lib/libc.so.6+0xf829d\n"

static const char call_stack[] = HEAD("call-stack")
	"entries:\t3\nflags:\ttruncated,gap\ngap_after:\t1\nnew_key:\tanything at all\n"
	"#0 0x000055d0c8e011a9 -> 0x000055d0c8e01030 call /a+b\\040c\\012\\040(deleted)+0x11a9\n"
	"#1 0x000055d0c8e011f2 -> 0x000055d0c8e01190 signal new-column [vdso]+0x1f2\n"
	"#2 0x00007f3a1c22724a -> 0x000055d0c8e011e0 call -\n";

static size_t parse(const char *text, struct record *record)
{
	record_clear(record);
	return record_parse_text(text, strlen(text), 0, record);
}

TEST(reads_a_call_stack)
{
	struct record record = { };

	ck_assert_uint_eq(parse(call_stack, &record), 0);
	ck_assert_int_eq(record.calls.source, ORIGIN_LBR);
	ck_assert_uint_eq(record.time_ns, 5183920113);
	ck_assert_uint_eq(record.sp, 0x7ffd4c1a2e58);
	ck_assert_uint_eq(record.calls.flags, LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_GAP);
	ck_assert_uint_eq(stack_unbroken_frames(&record.calls), 3);
	ck_assert_uint_eq(record.calls.nr_frames, 4);
	ck_assert_int_eq(record.calls.frames[0].kind, FRAME_IP);
	ck_assert_uint_eq(record.calls.frames[0].offset, 0xf829d);
	ck_assert_int_eq(record.calls.frames[1].kind, FRAME_CALL);
	ck_assert_uint_eq(record.calls.frames[1].target, 0x55d0c8e01030);
	ck_assert_str_eq(dso_path(record.calls.frames[1].dso), "/a+b c\n (deleted)");
	ck_assert_int_eq(record.calls.frames[2].kind, FRAME_SIGNAL);
	ck_assert_str_eq(dso_path(record.calls.frames[2].dso), "[vdso]");
	ck_assert_ptr_null(record.calls.frames[3].dso);
	record_clear(&record);
}

TEST(reads_the_other_forms)
{
	struct record record = { };

	ck_assert_uint_eq(parse(HEAD("bts") "branches:\t99\n#0 0x10 -> 0x20 - -\n", &record), 0);
	ck_assert(record.calls.nr_frames == 1 && record.nr_branches == 1 &&
		  record.branches_seen == 99);
	ck_assert_uint_eq(record.branches[0].to.address, 0x20);

	ck_assert_uint_eq(parse("status:\tpending\nentries:\t0\nflags:\t-\n", &record), 0);
	ck_assert(record.status == LBR_STACK_STATUS_PENDING && !record.calls.nr_frames &&
		  !record.calls.flags);

	ck_assert_uint_eq(parse(HEAD("call-stack") "flags:\tnew-warning\n", &record), 0);
	ck_assert_uint_eq(record.calls.flags, STACK_FLAG_UNVERIFIED);
	record_clear(&record);
}

TEST(names_the_bad_line)
{
	static const char * const bad[] = {
		"#1 0x1 -> 0x2 call -\n", "#0 0x1 -> 0x2 call\n", "#0 1 -> 0x2 call -\n",
		"#0 0x1 => 0x2 call -\n", "#0 0x1 -> 0x2 call /a\n", "#0 0x1 -> 0x2 call -",
		"#0 0x1 -> 0x2 call /a\\0+0x1\n", "#0 0x1 -> 0x2 call /a\\000+0x1\n",
		"#0 0x10000000000000000 -> 0x2 call -\n", "time_ns:\t-1\n", "no key\n",
	};
	struct record record = { };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		char *text = xasprintf(HEAD("call-stack") "%s", bad[i]);

		ck_assert_msg(parse(text, &record) == 10, "took %s", bad[i]);
		free(text);
	}
	ck_assert_uint_eq(parse("", &record), 1);
}

TEST(survives_damage)
{
	unsigned int seed = 1, accepted = 0;

	for (int round = 0; round < 20000; round++) {
		size_t size = sizeof(call_stack) - 1 - (round % 2 ? rand_r(&seed) % 200 : 0);
		char *text = xmemdup(call_stack, size);
		struct record record = { };

		for (int i = 0; i <= round % 3; i++)
			text[rand_r(&seed) % size] = call_stack[rand_r(&seed) % sizeof(call_stack)];
		if (!record_parse_text(text, size, 0, &record)) {
			accepted++;
			if (record.calls.nr_frames > 4)
				ck_abort_msg("a bad record in round %d", round);
		}
		record_clear(&record);
		free(text);
	}
	ck_assert_uint_gt(accepted, 100);
	dso_free_all();
}
