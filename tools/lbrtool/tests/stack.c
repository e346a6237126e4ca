// SPDX-License-Identifier: GPL-2.0
/* The stack type, and what stack_build() adds to any stack. */
#include <string.h>

#include "stack/build.h"
#include "stack/runtime/runtime.h"
#include "tests/unit.h"
#include "view/view.h"

static const struct address_space nothing_mapped;

static struct stack build_from_record(u32 flags)
{
	struct frame calls[] = { { .address = 0x10 }, { .address = 0x20, .kind = FRAME_CALL } };
	struct frame in_kernel = {
		.domain = FRAME_KERNEL,
			  .name = kernel_name_id("poll"),
	};

	return stack_build(&(struct capture){
		&nothing_mapped, .kernel = &(struct stack){ &in_kernel, .nr_frames = 1 },
		.record = &(struct record){
			LBR_STACK_MODE_CALL_STACK, .calls = { calls, 2, flags, ORIGIN_LBR },
		},
	});
}

TEST(a_record_without_memory_is_unverified)
{
	struct stack stack = build_from_record(LBR_STACK_FLAG_PARTIAL);

	ck_assert_uint_eq(stack.flags, LBR_STACK_FLAG_PARTIAL | STACK_FLAG_UNVERIFIED);
	ck_assert_uint_eq(stack_kernel_part(&stack).nr_frames, 1);
	ck_assert_uint_eq(stack_user_part(&stack).nr_frames, 2);
	stack_clear(&stack);
}

TEST(runtime_frames_stand_among_the_native_ones)
{
	struct thread thread = { };
	char text[2048] = "";
	struct report report = {
		fmemopen(text, sizeof(text), "w"),
			.snapshot = &(struct snapshot){ &thread, .nr_threads = 1 },
	};

	thread.stack = build_from_record(0);
	stack_insert(&thread.stack, 2, runtime_frame("toy", "handle", "app.toy", 7));
	view_threads_text(&report);
	view_threads_json(&report);
	fclose(report.out);
	ck_assert_msg(strstr(text, "(toy)  app.toy:7\n    #1 "), "%s", text);
	ck_assert_msg(strstr(text,
			     "\"runtime_frames\":[{\"runtime\":\"toy\",\"function\":\"handle\""),
		      "%s", text);
	thread_clear(&thread);
}

TEST(packing_loses_nothing)
{
	struct stack stack = { .flags = ~0U, .source = ORIGIN_BPF }, copy;
	struct packed_stack *packed;
	unsigned int seed = 1;

	for (int i = 0; i < 500; i++)
		stack_add(&stack, (struct frame){
			.address = (u64)rand_r(&seed) << 33, .target = rand_r(&seed), .name = i,
			.domain = i % 3, .kind = i % 4, .origin = i / 4 % 4, .gap_follows = i % 5,
		});
	packed = stack_pack(&stack);
	copy = stack_unpack(packed);
	ck_assert(copy.flags == stack.flags && copy.source == stack.source);
	ck_assert_uint_eq(copy.nr_frames, stack.nr_frames);
	ck_assert_mem_eq(copy.frames, stack.frames, stack.nr_frames * sizeof(*stack.frames));
	free(packed);
	stack_clear(&copy);
	stack_clear(&stack);
}
