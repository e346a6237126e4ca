// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "stack/proc_lbr.h"
#include "symbols/dso.h"
#include "tests/unit.h"
#include "util/alloc.h"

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
	return proc_lbr_parse(text, strlen(text), record);
}

START_TEST(reads_a_call_stack)
{
	struct record record = { };

	ck_assert_uint_eq(parse(call_stack, &record), 0);
	ck_assert_int_eq(record.source, ORIGIN_LBR);
	ck_assert_uint_eq(record.time_ns, 5183920113);
	ck_assert_uint_eq(record.sp, 0x7ffd4c1a2e58);
	ck_assert_uint_eq(record.flags, LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_GAP);
	ck_assert_uint_eq(record.gap_after, 2);
	ck_assert_uint_eq(record.nr_frames, 4);
	ck_assert_int_eq(record.frames[0].kind, FRAME_IP);
	ck_assert_uint_eq(record.frames[0].offset, 0xf829d);
	ck_assert_int_eq(record.frames[1].kind, FRAME_CALL);
	ck_assert_uint_eq(record.frames[1].target, 0x55d0c8e01030);
	ck_assert_str_eq(dso_path(record.frames[1].dso), "/a+b c\n (deleted)");
	ck_assert_int_eq(record.frames[2].kind, FRAME_SIGNAL);
	ck_assert_str_eq(dso_path(record.frames[2].dso), "[vdso]");
	ck_assert_ptr_null(record.frames[3].dso);
	record_clear(&record);
}

START_TEST(reads_the_other_forms)
{
	struct record record = { };

	ck_assert_uint_eq(parse(HEAD("bts") "branches:\t99\n#0 0x10 -> 0x20 - -\n", &record), 0);
	ck_assert(record.nr_frames == 1 && record.nr_branches == 1 && record.branches_seen == 99);
	ck_assert_uint_eq(record.branches[0].to.address, 0x20);

	ck_assert_uint_eq(parse("status:\tpending\nentries:\t0\nflags:\t-\n", &record), 0);
	ck_assert(record.status == LBR_STACK_STATUS_PENDING && !record.source && !record.flags);

	ck_assert_uint_eq(parse(HEAD("call-stack") "flags:\tnew-warning\n", &record), 0);
	ck_assert_uint_eq(record.flags, RECORD_FLAG_UNVERIFIED);
	record_clear(&record);
}

START_TEST(names_the_bad_line)
{
	static const char * const bad[] = {
		"#1 0x1 -> 0x2 call -\n", "#0 0x1 -> 0x2 call\n", "#0 1 -> 0x2 call -\n",
		"#0 0x1 => 0x2 call -\n", "#0 0x1 -> 0x2 call /a\n", "#0 0x1 -> 0x2 call -",
		"#0 0x1 -> 0x2 call /a\\0+0x1\n", "#0 0x1 -> 0x2 call /a\\000+0x1\n",
		"#0 0x10000000000000000 -> 0x2 call -\n", "seq:\t-1\n", "no key\n",
	};
	struct record record = { };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		char *text = xasprintf(HEAD("call-stack") "%s", bad[i]);

		ck_assert_msg(parse(text, &record) == 10, "took %s", bad[i]);
		free(text);
	}
	ck_assert_uint_eq(parse("", &record), 1);
}

START_TEST(survives_damage)
{
	unsigned int seed = 1, accepted = 0;

	for (int round = 0; round < 20000; round++) {
		size_t size = sizeof(call_stack) - 1 - (round % 2 ? rand_r(&seed) % 200 : 0);
		char *text = xmemdup(call_stack, size);
		struct record record = { };

		for (int i = 0; i <= round % 3; i++)
			text[rand_r(&seed) % size] = call_stack[rand_r(&seed) % sizeof(call_stack)];
		if (!proc_lbr_parse(text, size, &record)) {
			accepted++;
			if (record.nr_frames > 4 || record.gap_after > record.nr_frames)
				ck_abort_msg("a bad record in round %d", round);
		}
		record_clear(&record);
		free(text);
	}
	ck_assert_uint_gt(accepted, 100);
	dso_free_all();
}

int main(void)
{
	const TTest *tests[] = {
		reads_a_call_stack, reads_the_other_forms, names_the_bad_line, survives_damage,
	};

	return run_tests("proc_lbr", tests, ARRAY_SIZE(tests));
}
