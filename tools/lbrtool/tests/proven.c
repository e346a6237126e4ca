// SPDX-License-Identifier: GPL-2.0
/* Calls that the kernel has proven, in each form that it gives them. */
#include <string.h>

#include "perfdata/callchain.h"
#include "stack/build.h"
#include "stack/kernel_record.h"
#include "tests/switch_file.h"
#include "tests/unit.h"
#include "util/alloc.h"

NAMED_FUNCTION(serve)
NAMED_FUNCTION(parse)
NAMED_FUNCTION(skipped)

#define IN(function)		(AT(function) + INSIDE)
#define CALL(caller, callee)	{ IN(caller), AT(callee), .type = PERF_BR_CALL }
#define MARK(flags)		{ .to = (flags) }
#define NO_CALLS		{ IN(parse), .to = IN(parse) }

static u32 flaws_of(struct stack stack, size_t nr_frames)
{
	u32 flaws = stack.flags & (STACK_FLAGS_FLAWED | STACK_FLAGS_OLD);

	ck_assert_uint_eq(stack.nr_frames, nr_frames);
	stack_clear(&stack);
	return flaws;
}

static struct stack from_sample(u32 type, const struct perf_branch_entry *entries, size_t nr)
{
	const struct perfdata_event event = {
		.attr = {
			.type = type, .sample_type = PERF_SAMPLE_BRANCH_STACK,
			.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK,
		},
	};
	const struct perfdata_sample sample = {
		&event, .callchain = (u64[]){ PERF_CONTEXT_USER, IN(parse) }, .nr_callchain = 2,
		.branches = entries, .nr_branches = nr,
	};
	struct address_space space = own_space();
	struct packed_stack *packed = NULL;
	struct stack stack;

	callchain_pack_sample(&sample, &packed);
	stack = stack_build(&(struct capture){ &space, .recorded = packed });
	space_clear(&space);
	free(packed);
	return stack;
}

#define SWITCH(...) ({								\
	const struct perf_branch_entry entries[] = { __VA_ARGS__ };		\
	from_sample(PERF_TYPE_TRACEPOINT, entries, ARRAY_SIZE(entries));	\
})

TEST(a_sample_with_no_mark_is_whole_wherever_it_ends)
{
	ck_assert_uint_eq(flaws_of(SWITCH(CALL(serve, parse)), 2), 0);
}

TEST(the_mark_gives_the_flags_and_is_no_frame)
{
	const u32 truncated = LBR_STACK_FLAG_TRUNCATED, partial = LBR_STACK_FLAG_PARTIAL;

	ck_assert_uint_eq(flaws_of(SWITCH(CALL(serve, parse), MARK(truncated)), 2), truncated);
	ck_assert_uint_eq(flaws_of(SWITCH(CALL(serve, parse), MARK(partial)), 2), partial);
	ck_assert_uint_eq(flaws_of(SWITCH(NO_CALLS, MARK(partial)), 1), partial);
	/* A reason that only a newer kernel knows. */
	ck_assert_uint_eq(flaws_of(SWITCH(CALL(serve, parse), MARK(BIT(9))), 2), truncated);
}

/* Recursion through a tail call looks like the remains of a longjmp. */
TEST(only_unproven_samples_are_guessed_at)
{
	struct perf_branch_entry calls[] = { CALL(parse, skipped), CALL(_start, parse) };

	ck_assert_uint_eq(flaws_of(from_sample(PERF_TYPE_TRACEPOINT, calls, 2), 3), 0);
	ck_assert_uint_eq(flaws_of(from_sample(PERF_TYPE_HARDWARE, calls, 2), 3),
			  STACK_FLAG_UNVERIFIED);
	calls[0].type = PERF_BR_UNKNOWN;
	calls[1].type = PERF_BR_UNKNOWN;
	ck_assert_uint_eq(flaws_of(from_sample(PERF_TYPE_TRACEPOINT, calls, 2), 3),
			  STACK_FLAG_UNVERIFIED);
}

TEST(a_sample_has_signals_and_calls_with_no_target)
{
	struct stack stack = SWITCH({ AT(serve), AT(parse), .type = PERF_BR_IRQ },
				    { IN(_start), 0, .type = PERF_BR_IND_CALL });

	ck_assert_int_eq(stack.frames[1].kind, FRAME_SIGNAL);
	ck_assert_int_eq(stack.frames[2].kind, FRAME_CALL);
	ck_assert_uint_eq(flaws_of(stack, 3), 0);
}

/* With no memory to check it against. */
static u32 flaws_of_record(struct record *record)
{
	static const struct address_space nothing_mapped;
	struct stack stack = stack_build(&(struct capture){ &nothing_mapped, .record = record });

	record_clear(record);
	return flaws_of(stack, 3);
}

static u32 flaws_of_note(u32 flags, u32 nr_proven)
{
	const struct {
		struct lbr_stack_header header;
		struct lbr_stack_entry entries[2];
	} note = {
		{
			LBR_STACK_VERSION, sizeof(note.header), sizeof(*note.entries),
			.mode = LBR_STACK_MODE_CALL_STACK, .flags = flags, .nr_entries = 2,
			.tid = 1, .nr_proven = nr_proven, .ip = 0x10,
		},
		{ { .from = 0x20 }, { .from = 0x30 } },
	};
	struct record record = { };

	ck_assert_pstr_eq(record_parse(&note, sizeof(note), &record, NULL), NULL);
	return flaws_of_record(&record);
}

TEST(a_note_is_unverified_unless_all_of_it_is_proven)
{
	ck_assert_uint_eq(flaws_of_note(0, 2), 0);
	ck_assert_uint_eq(flaws_of_note(LBR_STACK_FLAG_STALE, 2), LBR_STACK_FLAG_STALE);
	ck_assert_uint_eq(flaws_of_note(LBR_STACK_FLAG_UNPROVEN, 1), STACK_FLAG_UNVERIFIED);
	ck_assert_uint_eq(flaws_of_note(0, 0), STACK_FLAG_UNVERIFIED);
	ck_assert_uint_eq(flaws_of_note(0, 3), STACK_FLAG_UNVERIFIED);
	ck_assert_uint_eq(flaws_of_note(BIT(9), 2), STACK_FLAG_UNVERIFIED);
}

static u32 flaws_of_text(const char *keys)
{
	char *text = xasprintf("status:\tok\nmode:\tcall-stack\nip:\t0x10 -\n%s%s", keys,
			       "#0 0x20 -> 0x0 call -\n#1 0x30 -> 0x18 call -\n");
	struct record record = { };

	ck_assert_uint_eq(record_parse_text(text, strlen(text), 0, &record), 0);
	free(text);
	return flaws_of_record(&record);
}

TEST(so_is_the_text_of_proc)
{
	ck_assert_uint_eq(flaws_of_text("flags:\t-\nproven:\t2\n"), 0);
	ck_assert_uint_eq(flaws_of_text("flags:\tpartial\nproven:\t2\n"), LBR_STACK_FLAG_PARTIAL);
	ck_assert_uint_eq(flaws_of_text("flags:\tunproven\nproven:\t1\n"), STACK_FLAG_UNVERIFIED);
	ck_assert_uint_eq(flaws_of_text("flags:\t-\n"), STACK_FLAG_UNVERIFIED);
}
