// SPDX-License-Identifier: GPL-2.0
/* A runtime's frames in a recording. */
#include "perfdata/recording.h"
#include "stack/runtime/runtime.h"
#include "tests/report_fixture.h"
#include "util/alloc.h"

/* Records one block with this stack, which it clears. */
static const char *report_stack(struct stack *stack, const char *format)
{
	struct block block = {
		.pid = 10, .tid = 10, .comm = "app", .state = 'S', .count = 1, .end_ns = 2 * MS,
		.length_ns = MS, .stack = stack_pack(stack),
	};
	int fd = new_file();
	struct perfdata_writer *writer = writer_new(fd, false);

	recording_add_event(writer);
	recording_put_loss(writer, 0, MS);
	recording_put_block(writer, &block);
	recording_put_loss(writer, 0, 2 * MS);
	ck_assert_int_eq(writer_close(writer), 0);
	free((void *)block.stack);
	stack_clear(stack);
	return report(fd, format)->out;
}

static struct stack mixed_stack(void)
{
	struct stack stack = { .flags = STACK_FLAG_CHECKED, .source = ORIGIN_UNWIND };

	stack_add(&stack, (struct frame){ 0x1000, .origin = ORIGIN_UNWIND });
	stack_add(&stack, runtime_frame("toy", "8 letter", "app.toy", 7));
	stack_add(&stack, runtime_frame("toy", "builtin", NULL, 0));
	stack_add(&stack, (struct frame){ 0x2000, .kind = FRAME_RETURN, .origin = ORIGIN_UNWIND });
	stack_add(&stack, runtime_frame("toy", "outermost", "app.toy", 1));
	return stack;
}

TEST(they_come_back_in_their_places)
{
	struct stack stack = mixed_stack();

	assert_has(report_stack(&stack, "folded"), "app;outermost;0x2000;builtin;8 letter;0x1000 ");
	stack = mixed_stack();
	assert_has(report_stack(&stack, "json"),
		   "\"source_file\":\"app.toy\",\"line\":7,\"runtime\":\"toy\"");
}

TEST(a_stack_that_outgrows_a_sample_loses_its_outer_frames)
{
	char name[REMOTE_MAX_TEXT] = "";
	struct stack stack = mixed_stack();
	const char *out;

	memset(name, 'x', sizeof(name) - 1);
	while (stack.nr_frames < RUNTIME_MAX_FRAMES)
		stack_add(&stack, runtime_frame("toy", name, name, 1));
	out = report_stack(&stack, "json");
	assert_has(out, "\"truncated\"");
	assert_has(out, "\"outermost\"");
}
